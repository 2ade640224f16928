// The evidence of last resort. A fresh maxerror shows that a daemon is at work, not that the clock is right.
import { FREE_DRIFT_PPM } from '../../base/clocks.ts';
import { boundOf } from './bound.ts';
import { followedDaemon, noDaemonAnswers, usesKernel } from './evidence.ts';
import { errorIn, offsetIn, pin } from './interval.ts';
import { noteLeapStatus } from './leap.ts';
import type { KernelSample } from './observation.ts';
import { carried, DRIFT_PPM, rateOf } from './rate.ts';
import { awaitsFirstRound } from './resampling.ts';
import { change, type Draft, doubt, noticeableMs } from './state.ts';

/** The kernel adds 500 us to maxerror each second, until a daemon sets it anew. */
const KERNEL_GROWTH = 500e-6;
/** The growth comes in whole seconds, and we read between them. */
const GROWTH_GRAIN_MS = 1.1;
/** A daemon that is silent for longer is not just restarting. */
const DAEMON_GONE_MS = 60_000;
const LEARNING_MS = 3600_000;

export function observeKernel(draft: Draft, { ratePpm, discipline }: KernelSample): void {
  const { state, now } = draft;
  const lastErrorMs = state.kernel?.discipline?.maxErrorMs ?? 0;
  state.kernel = { ratePpm, discipline };
  if (!discipline) return;
  const { synchronised, maxErrorMs, isErrorUnknown } = discipline;
  if (synchronised && maxErrorMs < Math.max(GROWTH_GRAIN_MS, lastErrorMs) && mayHaveSuccessor(draft)) {
    state.lastReport = null;
  }
  if (!usesKernel(draft)) return;
  noteLeapStatus(draft, discipline.leap);

  // maxerror stands still in suspend, as the monotonic clock does.
  const last = state.kernelUpdate;
  const expectedMs = last && last.maxErrorMs + (now.monotonicMs - last.monotonicMs) * KERNEL_GROWTH;
  const isUpdate = synchronised && (expectedMs === null || Math.abs(maxErrorMs - expectedMs) > GROWTH_GRAIN_MS);
  if (!isUpdate || (!state.agreed && awaitsFirstRound(draft))) return;
  learnFrequency(draft, discipline.frequencyPpm);
  if (mayReplace(draft)) {
    const agreed = pin(now, 0, maxErrorMs + Math.abs(discipline.remainingMs));
    change(state, { agreed, evidence: 'kernel', outsideMs: 0, rateAnchor: null });
  }
  if (state.evidence !== 'witness') state.updatedAt = now.at;
  state.kernelUpdate = { at: now.at, monotonicMs: now.monotonicMs, maxErrorMs, isErrorUnknown };
}

/** The daemon has gone, and one that cannot be asked keeps the clock. That is taken only from a clock that is good. */
function mayHaveSuccessor(draft: Draft): boolean {
  const { state, policy, now } = draft;
  if (!state.lastReport || now.at - state.lastReport.askedAt < DAEMON_GONE_MS || !noDaemonAnswers(draft)) return false;
  return !followedDaemon(draft)?.hasHelper && (boundOf(draft)?.ownMs ?? 0) <= policy.maxErrorMs;
}

function mayReplace(draft: Draft): boolean {
  const { state, policy, now } = draft;
  const isUnmoved = Math.abs(state.outsideMs) < noticeableMs(policy);
  if (!state.agreed) return isUnmoved;
  const agreed = carried(draft, state.agreed);
  const offsetMs = Math.abs(offsetIn(agreed, now));
  const mayBeRight = isUnmoved || offsetMs < noticeableMs(policy);
  if (state.evidence === 'kernel' || state.evidence === 'none') return mayBeRight;
  // A measurement stands, until it has aged or the daemon has moved the clock away from it. A round can then renew it.
  const isStale = errorIn(agreed) > policy.maxErrorMs / 2 || offsetMs > errorIn(agreed) + noticeableMs(policy);
  if (mayBeRight && isStale) doubt(state);
  return mayBeRight && isStale;
}

/** A slow average: after a few bad samples the frequency is wild, and if the sources then die, the clock runs away at it. */
function learnFrequency(draft: Draft, frequencyPpm: number): void {
  const { state, policy, now } = draft;
  const { ppm } = rateOf(draft);
  // At a first look, the daemon that set it may be long gone, or may have only begun to guess.
  const firstPpm = Math.abs(frequencyPpm) < 500 ? frequencyPpm : 0;
  if (!state.kernelUpdate) state.rate ??= { ppm: firstPpm, skewPpm: Math.max(FREE_DRIFT_PPM, Math.abs(firstPpm)) };
  else if (Math.abs(state.outsideMs) < noticeableMs(policy)) {
    const share = Math.min(0.25, (now.at - state.kernelUpdate.at) / LEARNING_MS);
    state.rate = { ppm: ppm + Math.max(-500, Math.min(500, frequencyPpm - ppm)) * share, skewPpm: DRIFT_PPM };
  }
}
