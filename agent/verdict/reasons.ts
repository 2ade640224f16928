import type { Instant } from '../../base/clocks.ts';
import type { Reason } from '../../base/health.ts';
import { formatDuration, formatStep } from '../../base/text/duration.ts';
import type { Daemon } from './daemon-report.ts';
import { daemonAnswers, followedDaemon, usesKernel } from './evidence.ts';
import type { HoldDown, LastReport, Override, Policy, VerdictState } from './state.ts';

const HOW_TO_INSTALL = 'install and start chrony ("apt install chrony" or "dnf install chrony")';

export function overrideReason({ safe, until }: Override, at: Instant): Reason {
  const message = `an operator declared the clock ${safe ? 'safe' : 'unsafe'}, for ${formatDuration(until - at)} more`;
  return { code: 'override', message };
}

export function holdDownReason(state: VerdictState, holdDown: HoldDown, at: Instant): Reason {
  const { kind, sizeMs } = holdDown;
  const ago = `${formatDuration(at - holdDown.at)} ago`;
  if (kind === 'resume') {
    return { code: 'resumed', message: `the host resumed from ${formatDuration(sizeMs)} of suspend, ${ago}` };
  }
  const event = state.steps.find((record) => record.event.id === holdDown.eventId)?.event;
  const step = formatStep(event?.sizeMs ?? sizeMs);
  const what = !event || event.cause === 'unknown' ? 'the clock was stepped' : `${event.cause} stepped the clock`;
  const when = event?.evidence[0]?.witness === 'saved_state' ? `while the agent was down, found ${ago}` : ago;
  return {
    code: (event?.sizeMs ?? sizeMs) < 0 ? 'step_backward' : 'step_forward',
    message: `${what} ${step}, ${when}`,
  };
}

/** Why there is no current measurement, or why the kernel is standing in for a daemon. */
export function evidenceReasons(state: VerdictState, policy: Policy, at: Instant, current: boolean): Reason[] {
  const { lastReport, links } = state;
  const followed = followedDaemon(state, policy);
  if (followed && lastReport && daemonAnswers(state, policy, at)) {
    return current ? [] : reportReasons(state, lastReport, followed);
  }
  if (followed && links[followed.id]?.status !== 'failing') {
    const { name, id, unreachable } = followed;
    const message = links[id] ? `${name}'s last answer is out of date` : `${name} has not answered yet`;
    return [{ code: unreachable.code, message }];
  }
  return [
    ...policy.daemons.flatMap((daemon) => unreachableReason(state, daemon)),
    ...(current || lastReport ? [] : [reasonWithoutReports(state, policy, at)]),
    ...(state.measurements[0]?.isErrorUnknown ? [BOUND_UNMEASURED] : []),
  ];
}

const BOUND_UNMEASURED: Reason = {
  code: 'bound_unmeasured',
  message: 'the time daemon tells the kernel no error, so the clock has no known bound; --witness would give one',
};

/** A daemon that this host does not use is not missed. */
function unreachableReason({ links, running, lastReport }: VerdictState, { id, name, unreachable }: Daemon): Reason[] {
  const { code, fixIfRunning, fixIfStopped } = unreachable;
  const link = links[id];
  if (link?.status !== 'failing') return [];
  if (running?.includes(name)) return [{ code, message: `${name} runs, but ${link.message}; ${fixIfRunning}` }];
  return lastReport?.daemon === id || link.expected ? [{ code, message: `${link.message}; ${fixIfStopped}` }] : [];
}

function reportReasons(
  { pending }: VerdictState,
  { status, selection, sources }: LastReport,
  { name }: Daemon,
): Reason[] {
  const reasons: Reason[] = [];
  if (status === 'local') {
    reasons.push({ code: 'local_reference', message: `${name} follows its own clock ("local"), not a time source` });
  }
  if (selection === 'disagree') {
    reasons.push({ code: 'sources_disagree', message: `${name}'s sources disagree, and none has a majority` });
  } else if (selection === 'unreachable') {
    const message = sources.length === 0 ? `${name} has no sources` : `none of ${name}'s sources answers`;
    reasons.push({ code: 'sources_lost', message });
  } else if (selection === 'unselectable' && status === 'synchronised' && !pending) {
    reasons.push({ code: 'sources_lost', message: `${name}'s sources answer, but it can select none of them` });
  }
  if (status === 'unsynchronised') {
    reasons.push({ code: 'not_synchronised', message: `${name} is not synchronised` });
  } else if (status === 'no_frequency') {
    const message = `${name} has not yet estimated the clock's frequency, so it gives no error bound`;
    reasons.push({ code: 'not_synchronised', message });
  }
  if (reasons.length === 0 && pending) {
    reasons.push({ code: 'sources_disagree', message: `${name}'s sources disagree with its estimate of the time` });
  }
  return reasons;
}

function reasonWithoutReports(state: VerdictState, policy: Policy, at: Instant): Reason {
  const {
    measurements: [measurement],
    running,
  } = state;
  if (usesKernel(state, policy) && measurement && state.kernel?.discipline?.synchronised) {
    const message = `no daemon has updated the kernel's clock for ${formatDuration(at - measurement.updatedAt)}`;
    return { code: 'sources_lost', message };
  }
  if (measurement?.evidence === 'witness') {
    const message = `no time daemon answers, and the witnesses were last believed ${formatDuration(at - measurement.updatedAt)} ago`;
    return { code: 'sources_lost', message };
  }
  if (!running?.length) return { code: 'no_time_daemon', message: `no time daemon was found; ${HOW_TO_INSTALL}` };
  const names = running.join(' and ');
  const message = usesKernel(state, policy)
    ? `${names} has not marked the kernel's clock as synchronised`
    : `${names} runs, but without its reports or the kernel probe nothing shows that it is synchronised`;
  return { code: 'not_synchronised', message };
}
