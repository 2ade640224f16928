import { systemClocks } from '../../base/clocks.ts';

/**
 * The wait until the next multiple of a period on the monotonic clock. Periodic work that keeps to this shares its
 * wake-ups, and for an idle process the waking costs more than the work.
 */
export function untilNextMultiple(periodMs: number): number {
  const waitMs = periodMs - (systemClocks.monotonicMs() % periodMs);
  // A timer can fire a little early.
  return Math.ceil(waitMs < periodMs / 10 ? waitMs + periodMs : waitMs);
}
