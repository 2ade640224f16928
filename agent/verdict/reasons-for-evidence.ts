// Why there is no current measurement, or why the kernel is standing in for a daemon, in words.
import type { Reason } from '../../base/health.ts';
import { formatDuration } from '../../base/text/duration.ts';
import type { Daemon } from './daemon-report.ts';
import { daemonAnswers, followedDaemon, followedReport, usesKernel } from './evidence.ts';
import type { LastReport, Moment, VerdictState } from './state.ts';

const HOW_TO_INSTALL = 'install and start chrony ("apt install chrony" or "dnf install chrony")';
const BOUND_UNMEASURED: Reason = {
  code: 'bound_unmeasured',
  message: 'the time daemon tells the kernel no error, so the clock has no known bound; --witness would give one',
};

export function evidenceReasons(moment: Moment, current: boolean, pendingMs: number | null): Reason[] {
  const { state, policy } = moment;
  const { lastReport, links } = state;
  const followed = followedDaemon(moment);
  if (followed && lastReport && daemonAnswers(moment)) {
    return current ? [] : reportReasons(state, lastReport, followed, pendingMs !== null);
  }
  if (followed && links[followed.id]?.status !== 'failing') {
    const { name, id, unreachable } = followed;
    const message = links[id] ? `${name}'s last answer is out of date` : `${name} has not answered yet`;
    return [{ code: unreachable.code, message }];
  }
  return [
    ...policy.daemons.flatMap((daemon) => unreachableReason(state, daemon)),
    ...(current || lastReport ? [] : [reasonWithoutReports(moment)]),
    ...(state.evidence === 'kernel' && state.kernelUpdate?.isErrorUnknown ? [BOUND_UNMEASURED] : []),
  ];
}

/** A daemon that this host does not use is not missed. */
function unreachableReason({ links, running, lastReport }: VerdictState, { id, name, unreachable }: Daemon): Reason[] {
  const { code, fixIfRunning, fixIfStopped } = unreachable;
  const link = links[id];
  if (link?.status !== 'failing') return [];
  if (running?.includes(name)) return [{ code, message: `${name} runs, but ${link.message}; ${fixIfRunning}` }];
  return lastReport?.daemon === id || link.expected ? [{ code, message: `${link.message}; ${fixIfStopped}` }] : [];
}

function reportReasons(
  state: VerdictState,
  { status, selection }: LastReport,
  { name }: Daemon,
  isPending: boolean,
): Reason[] {
  const reasons: Reason[] = [];
  if (status === 'local') {
    reasons.push({ code: 'local_reference', message: `${name} follows its own clock ("local"), not a time source` });
  }
  if (selection === 'disagree') {
    reasons.push({ code: 'sources_disagree', message: `${name}'s sources disagree, and none has a majority` });
  } else if (selection === 'unreachable') {
    const message = state.sources.length === 0 ? `${name} has no sources` : `none of ${name}'s sources answers`;
    reasons.push({ code: 'sources_lost', message });
  } else if (selection === 'unselectable' && status === 'synchronised' && !isPending) {
    reasons.push({ code: 'sources_lost', message: `${name}'s sources answer, but it can select none of them` });
  }
  if (status === 'unsynchronised') {
    const caveat = followedReport(state)?.caveat;
    const why = caveat ? `: ${caveat.message}; ${caveat.fix}` : '';
    reasons.push({ code: 'not_synchronised', message: `${name} is not synchronised${why}` });
  } else if (status === 'no_frequency') {
    const message = `${name} has not yet estimated the clock's frequency, so it gives no error bound`;
    reasons.push({ code: 'not_synchronised', message });
  }
  if (reasons.length > 0) return reasons;
  return isPending
    ? [{ code: 'sources_disagree', message: `${name}'s sources disagree with its estimate of the time` }]
    : [{ code: 'not_synchronised', message: `nothing has confirmed ${name}'s time since the agent started` }];
}

function reasonWithoutReports(moment: Moment): Reason {
  const { evidence, updatedAt, kernel, running } = moment.state;
  const age = formatDuration(moment.now.at - (updatedAt ?? 0));
  if (usesKernel(moment) && updatedAt !== null && kernel?.discipline?.synchronised) {
    return { code: 'sources_lost', message: `no daemon has updated the kernel's clock for ${age}` };
  }
  if (evidence === 'witness') {
    return { code: 'sources_lost', message: `no time daemon answers, and the witnesses were last believed ${age} ago` };
  }
  if (!running?.length) return { code: 'no_time_daemon', message: `no time daemon was found; ${HOW_TO_INSTALL}` };
  const names = running.join(' and ');
  const message = usesKernel(moment)
    ? `${names} has not marked the kernel's clock as synchronised`
    : `${names} runs, but without its reports or the kernel probe nothing shows that it is synchronised`;
  return { code: 'not_synchronised', message };
}
