import { FREE_DRIFT_PPM, type Instant } from '../../base/clocks.ts';
import { daemonMeasures } from './evidence.ts';
import type { Measurement, Policy, Slewed, VerdictState } from './state.ts';
import { unmeasuredDoubtMs, unmeasuredStepsMs } from './unmeasured.ts';

/** NTP's figure for how far a disciplined oscillator can wander. */
const DRIFT_PPM = 15;
/** NTP's limit for an oscillator's error. A daemon that sets a higher frequency is slewing. */
const WORST_OSCILLATOR_PPM = 500;
const LEARNING_MS = 3600_000;
/** Lock libraries commonly allow 1% for drift, and a daemon that is correcting jitter stays below it. */
export const FAST_SLEW_PPM = 10_000;

/** The steady correction is taken off only where that explains the rate: a daemon that only watches never applied it. */
const beyondSteady = (total: number, steady: number): number =>
  Math.abs(total - steady) < Math.abs(total) ? total - steady : total;

const driftPpm = (measurement: Measurement | undefined): number =>
  measurement?.evidence === 'witness' ? FREE_DRIFT_PPM : DRIFT_PPM;

/**
 * The oscillator's error, for evidence that does not tell it: a slow average of the kernel's frequency, at each update.
 * After a few bad samples that frequency is wild, and if the sources then die, the clock runs away at it.
 */
export function learnSteadyPpm({ kernel, unmeasured, measurements: [last] }: VerdictState, at: Instant): number {
  // While moves are unmeasured, the daemon may be slewing them away.
  if (!last || !kernel?.discipline || unmeasured.length > 0) return last?.steadyPpm ?? 0;
  const ppm = Math.max(-WORST_OSCILLATOR_PPM, Math.min(WORST_OSCILLATOR_PPM, kernel.discipline.frequencyPpm));
  return last.steadyPpm + (ppm - last.steadyPpm) * Math.min(0.25, (at - last.updatedAt) / LEARNING_MS);
}

/** How much faster than true time the clock is being run. */
export function slewRatePpm({ kernel, measurements: [measurement] }: VerdictState): number | null {
  if (kernel && kernel.ratePpm !== null) return beyondSteady(kernel.ratePpm, measurement?.steadyPpm ?? 0);
  return measurement?.slewPpm ?? null;
}

/** How far the clock was slewed forward between two of the probe's counts. */
export function slewedBetweenMs(then: Slewed, last: Slewed, steadyPpm: number): number {
  const totalMs = last.totalMs - then.totalMs;
  const rawMs = last.at - then.at - totalMs;
  return beyondSteady(totalMs, (rawMs * steadyPpm) / 1e6);
}

/** A daemon that dies in mid-slew leaves the kernel slewing, past the true time and on for ever. */
function slewedSinceMs(state: VerdictState, measurement: Measurement, at: Instant): number {
  const rate = Math.abs(slewRatePpm(state) ?? 0) / 1e6;
  const [then, last] = [measurement.slewed, state.kernel?.slewed];
  if (!then || !last) return rate * (at - measurement.readAt);
  return Math.abs(slewedBetweenMs(then, last, measurement.steadyPpm)) + rate * (at - last.at);
}

/**
 * The least that the bound can be, by what was measured: steps that nobody has measured yet come on top.
 * Without a measurement it holds only what is known against the clock.
 */
export function measuredBoundMs(state: VerdictState, policy: Policy, at: Instant): number {
  const {
    measurements: [measurement],
    lastReport,
    pending,
  } = state;
  // Without a frequency estimate the error is a placeholder, but the offset is real.
  const provisionalMs = lastReport?.status === 'no_frequency' ? Math.abs(lastReport.offsetMs) : 0;
  // A restarted daemon has forgotten the measured offset, so its sources show that as pending too.
  const pendingMs = pending ? Math.abs(pending.baseMs) + Math.abs(pending.offsetMs) : 0;
  const offsetMs = Math.max(Math.abs(measurement?.offsetMs ?? 0), provisionalMs, pendingMs);
  let boundMs = Math.max(Math.abs(pending?.offsetMs ?? 0), offsetMs - (state.leap?.slewingMs ?? 0));
  if (measurement) {
    boundMs += measurement.errorMs + ((at - measurement.updatedAt) * driftPpm(measurement)) / 1e6;
    if (!daemonMeasures(state, policy, at)) boundMs += slewedSinceMs(state, measurement, at);
    if (measurement.evidence === 'kernel') boundMs += Math.abs(state.kernel?.discipline?.remainingMs ?? 0);
  }
  return Math.max(boundMs, state.worstBoundMs);
}

/** The bound, before the witnesses have their say. With no measurement, a step may as well have put the clock right. */
export function ownBoundMs(state: VerdictState, policy: Policy, at: Instant): number {
  const unmeasuredMs = Math.abs(unmeasuredStepsMs(state)) + unmeasuredDoubtMs(state);
  return measuredBoundMs(state, policy, at) + (state.measurements.length > 0 ? unmeasuredMs : 0);
}

/** How fast the bound grows if nothing new is heard. */
export function growthPpm(state: VerdictState, policy: Policy, at: Instant): number {
  const extraPpm = daemonMeasures(state, policy, at) ? state.lastReport?.errorGrowthPpm : slewRatePpm(state);
  return driftPpm(state.measurements[0]) + Math.abs(extraPpm ?? 0);
}
