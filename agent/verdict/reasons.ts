// What speaks against the clock, in words.
import type { Instant } from '../../base/clocks.ts';
import type { ClockEvent, Reason } from '../../base/health.ts';
import { formatDuration, formatOffset, formatStep } from '../../base/text/duration.ts';
import type { Bound } from './bound.ts';
import { followedDaemon, followedReport, usesKernel } from './evidence.ts';
import { FAST_SLEW_PPM, slewRatePpm } from './rate.ts';
import type { HoldDown, Memory, Moment } from './state.ts';
import { dissentOffsetMs } from './witnesses.ts';

export interface Step {
  readonly event: ClockEvent & { readonly sizeMs: number };
  readonly at: Instant;
}

export function overrideReason({ safe, until }: NonNullable<Memory['override']>, at: Instant): Reason {
  const message = `an operator declared the clock ${safe ? 'safe' : 'unsafe'}, for ${formatDuration(until - at)} more`;
  return { code: 'override', message };
}

export function holdDownReason(steps: readonly Step[], holdDown: HoldDown, at: Instant): Reason {
  const ago = `${formatDuration(at - holdDown.at)} ago`;
  if (holdDown.kind === 'resume') {
    return { code: 'resumed', message: `the host resumed from ${formatDuration(holdDown.sizeMs)} of suspend, ${ago}` };
  }
  const event = steps.findLast((step) => step.at === holdDown.at)?.event;
  const { sizeMs } = event ?? holdDown;
  const what = !event || event.cause === 'unknown' ? 'the clock was stepped' : `${event.cause} stepped the clock`;
  const when = event?.evidence[0]?.witness === 'saved_state' ? `while the agent was down, found ${ago}` : ago;
  return { code: sizeMs < 0 ? 'step_backward' : 'step_forward', message: `${what} ${formatStep(sizeMs)}, ${when}` };
}

/** A caller may tolerate a large offset that is being slewed, but never a correction that may come as a step. */
export function distrustReasons(moment: Moment, bound: Bound | null, limitMs: number, allowedMs: number): Reason[] {
  const { state, policy } = moment;
  const reasons: Reason[] = [];
  const { ownMs = 0, pausedMs = 0, pendingMs = null } = bound ?? {};
  const correctionLimitMs = Math.min(limitMs, policy.maxErrorMs);
  const isTooWide = ownMs > allowedMs;

  if (pendingMs !== null && Math.abs(pendingMs) > correctionLimitMs) {
    const message = `the time sources put the clock ${formatOffset(pendingMs)}; ${describeCorrection(moment, pendingMs)}`;
    reasons.push({ code: 'correction_pending', message });
  } else if (
    !isTooWide &&
    Math.max(pausedMs, state.evidence !== 'kernel' ? 0 : Math.abs(state.outsideMs)) > correctionLimitMs &&
    ownMs > correctionLimitMs
  ) {
    reasons.push({
      code: 'correction_pending',
      message: 'the clock has not been measured since it was moved, and may be stepped back',
    });
  }
  if (isTooWide) {
    const message = `the clock may be wrong by ${formatDuration(ownMs)}, over the limit of ${formatDuration(limitMs)}`;
    reasons.push({ code: 'error_bound_exceeded', message });
  }
  if (pausedMs > correctionLimitMs / 2 && reasons.length > 0) {
    const message = `the machine was paused for ${formatDuration(pausedMs)} since its sources were last heard`;
    reasons.unshift({ code: 'paused', message });
  }
  const slewPpm = usesKernel(moment) ? Math.abs(slewRatePpm(moment) ?? 0) : 0;
  if (slewPpm > FAST_SLEW_PPM) {
    const message = `the clock is being slewed by ${(slewPpm / 1e4).toFixed(1)}%, so a large correction is under way`;
    reasons.push({ code: 'fast_slew', message });
  }
  return reasons;
}

function describeCorrection(moment: Moment, offsetMs: number): string {
  const name = followedDaemon(moment)?.name;
  const stepsOverMs = followedReport(moment.state)?.stepsOverMs;
  if (stepsOverMs === undefined) return `${name} is yet to step or slew it`;
  return `${name} will ${Math.abs(offsetMs) > stepsOverMs ? 'step' : 'slew'} it, by its config`;
}

/** Witnesses that only say what the bound says are no news. `isDisputed`: they are what refuses the clock. */
export function dissentReasons(moment: Moment, bound: Bound | null, isDisputed: boolean): Reason[] {
  const { dissent } = moment.state;
  const ownMs = bound?.ownMs ?? 0;
  const offsetMs = dissentOffsetMs(moment, isDisputed && ownMs <= moment.policy.maxErrorMs ? 0 : ownMs);
  if (!dissent || offsetMs === null) return [];
  const { names, isMajority } = dissent;
  const who = names.length > 1 ? `the witnesses ${names.join(' and ')} put` : `the witness ${names[0]} puts`;
  const weight = isMajority ? '' : '; it takes two, and most of those that answer, to refuse it';
  return [{ code: 'witness_disagrees', message: `${who} the clock ${formatOffset(offsetMs)}${weight}` }];
}
