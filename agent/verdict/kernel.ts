// The evidence of last resort. A fresh maxerror shows that a daemon is at work, not that the clock is right.
import { boundOf } from './bound.ts';
import { noDaemonAnswers, usesKernel } from './evidence.ts';
import { errorIn, offsetIn, pin } from './interval.ts';
import { noteLeapStatus } from './leap.ts';
import type { KernelSample } from './observation.ts';
import { carried, DRIFT_PPM, rateOf, toldRate } from './rate.ts';
import { awaitsFirstRound } from './resampling.ts';
import { change, type Draft, type KernelDiscipline, noticeableMs } from './state.ts';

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
  state.rate ??= toldRate(draft, null);
  if (mayReplace(draft)) takeKernelsWord(draft, discipline);
  if (state.evidence !== 'witness') state.updatedAt = now.at;
  state.kernelUpdate = { at: now.at, monotonicMs: now.monotonicMs, maxErrorMs, isErrorUnknown };
}

/** The daemon has gone, and one that cannot be asked keeps the clock. That is taken only from a clock that is good. */
function mayHaveSuccessor(draft: Draft): boolean {
  const { state, policy, now } = draft;
  if (!state.lastReport || now.at - state.lastReport.askedAt < DAEMON_GONE_MS || !noDaemonAnswers(draft)) return false;
  return (boundOf(draft)?.ownMs ?? 0) <= policy.maxErrorMs;
}

function mayReplace(draft: Draft): boolean {
  const { state, policy, now } = draft;
  const isUnmoved = Math.abs(state.outsideMs) < noticeableMs(policy);
  if (!state.agreed) return isUnmoved;
  const agreed = carried(draft, state.agreed);
  const offsetMs = Math.abs(offsetIn(agreed, now));
  if (state.evidence === 'kernel' || state.evidence === 'none') return isUnmoved || offsetMs < noticeableMs(policy);
  // A measurement stands. Only when it has aged, and no round has renewed it, must a healthy host have something else.
  return isUnmoved && errorIn(agreed) > policy.maxErrorMs / 2 && offsetMs <= errorIn(agreed);
}

function takeKernelsWord(draft: Draft, { maxErrorMs, remainingMs, frequencyPpm }: KernelDiscipline): void {
  const { state, now } = draft;
  // A slow average: after a few bad samples the frequency is wild, and if the sources then die, the clock runs away at it.
  const share = Math.min(0.25, (now.at - (state.kernelUpdate?.at ?? now.at)) / LEARNING_MS);
  const { ppm } = rateOf(draft);
  state.rate = { ppm: ppm + Math.max(-500, Math.min(500, frequencyPpm - ppm)) * share, skewPpm: DRIFT_PPM };
  const agreed = pin(now, 0, maxErrorMs + Math.abs(remainingMs));
  change(state, { agreed, evidence: 'kernel', outsideMs: 0, rateAnchor: null });
}
