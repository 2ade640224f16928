// What speaks against the clock, in words.
import type { Reason } from '../../base/health.ts';
import { formatDuration, formatOffset, formatStep } from '../../base/text/duration.ts';
import { FAST_SLEW_PPM, slewRatePpm } from './bound.ts';
import { followedDaemon, followedReport, usesKernel } from './evidence.ts';
import type { Policy, VerdictState } from './state.ts';
import { unmeasuredDoubtMs, unmeasuredStepsMs } from './unmeasured.ts';

/** A caller may tolerate a large offset that is being slewed, but never a correction that may come as a step. */
export function distrustReasons(state: VerdictState, policy: Policy, boundMs: number, limitMs: number): Reason[] {
  const correctionLimitMs = Math.min(limitMs, policy.maxErrorMs);
  const reasons: Reason[] = [];
  const pendingMs = state.pending?.offsetMs ?? 0;
  const steppedMs = state.measurements.length > 0 ? unmeasuredStepsMs(state) : 0;
  const pauses = state.unmeasured.filter(({ isPause }) => isPause);
  const since = 'since its sources were last heard';
  const moved = () => `the clock was moved ${formatStep(steppedMs)} ${since}`;

  if (Math.abs(pendingMs) > correctionLimitMs) {
    const message = `the time sources put the clock ${formatOffset(pendingMs)}; ${describeCorrection(state, policy, pendingMs)}`;
    reasons.push({ code: 'correction_pending', message });
  } else if (Math.abs(steppedMs) > correctionLimitMs && boundMs <= limitMs) {
    reasons.push({ code: 'correction_pending', message: `${moved()}, and may be stepped back again` });
  }
  if (boundMs > limitMs) {
    let message = `the clock may be wrong by ${formatDuration(boundMs)}, over the limit of ${formatDuration(limitMs)}`;
    if (pauses.length === 0 && Math.abs(steppedMs) > limitMs / 2) message += `: ${moved()}`;
    else if (pauses.length === 0 && unmeasuredDoubtMs(state) > limitMs / 2)
      message += ': no source has been heard since the host resumed';
    reasons.push({ code: 'error_bound_exceeded', message });
  }
  if (pauses.length > 0 && reasons.length > 0) {
    const pausedMs = pauses.reduce((sum, { sizeMs }) => sum + sizeMs, 0);
    reasons.unshift({ code: 'paused', message: `the machine was paused for ${formatDuration(pausedMs)} ${since}` });
  }
  const slewPpm = usesKernel(state, policy) ? Math.abs(slewRatePpm(state) ?? 0) : 0;
  if (slewPpm > FAST_SLEW_PPM) {
    const message = `the clock is being slewed by ${(slewPpm / 1e4).toFixed(1)}%, so a large correction is under way`;
    reasons.push({ code: 'fast_slew', message });
  }
  return reasons;
}

function describeCorrection(state: VerdictState, policy: Policy, offsetMs: number): string {
  const name = followedDaemon(state, policy)?.name;
  const stepsOverMs = followedReport(state)?.stepsOverMs;
  if (stepsOverMs === undefined) return `${name} is yet to step or slew it`;
  return `${name} will ${Math.abs(offsetMs) > stepsOverMs ? 'step' : 'slew'} it, by its config`;
}

export function dissentReasons({ dissent }: VerdictState): Reason[] {
  if (!dissent) return [];
  const { names, offsetMs, isMajority } = dissent;
  const who = names.length > 1 ? `the witnesses ${names.join(' and ')} put` : `the witness ${names[0]} puts`;
  const weight = isMajority ? '' : '; it takes two, and most of those that answer, to refuse it';
  return [{ code: 'witness_disagrees', message: `${who} the clock ${formatOffset(offsetMs)}${weight}` }];
}
