import { SMALLEST_STEP_MS } from '../../base/sentinel.ts';
import { carry, errorIn, furthestMs, type Interval, nearestMs, offsetIn } from './interval.ts';
import { carried, rateOf } from './rate.ts';
import type { Moment } from './state.ts';

export interface Bound {
  /** The most that the clock can be wrong by. */
  readonly boundMs: number;
  /** The same, before the witnesses have their say. */
  readonly ownMs: number;
  /** The least that it is wrong by. */
  readonly leastMs: number;
  readonly offsetMs: number;
  /** The part of the offset that the sources are sure of, and that the daemon has not taken up. */
  readonly pendingMs: number | null;
  /** A pause that no measurement has confirmed or ruled out. */
  readonly pausedMs: number;
}

/** It is not widened, or silence would end it. */
export const dissentNow = (moment: Moment, { interval }: { interval: Interval }): Interval =>
  carry(interval, { ppm: rateOf(moment).ppm, skewPpm: 0 }, moment.now.rawMs);

/** The one place where the bound is computed. Null until something has been measured. */
export function boundOf(moment: Moment): Bound | null {
  const { state, now } = moment;
  const worse = (a: Interval | null, b: Interval | null) =>
    a && (!b || furthestMs(a, now) >= furthestMs(b, now)) ? a : b;
  const own = worse(state.agreed && carried(moment, state.agreed), state.unsettled && carried(moment, state.unsettled));
  const worst = worse(own, state.dissent?.isMajority ? dissentNow(moment, state.dissent) : null);
  if (!worst) return null;
  return {
    boundMs: furthestMs(worst, now),
    ownMs: own ? furthestMs(own, now) : 0,
    leastMs: Math.max(0, nearestMs(worst, now)),
    offsetMs: offsetIn(worst, now),
    pendingMs: own && pendingIn(own, moment),
    pausedMs: own?.gainMs ?? 0,
  };
}

function pendingIn(interval: Interval, { state, now }: Moment): number | null {
  if (!state.lastReport) return null;
  const offsetMs = offsetIn(interval, now);
  // The report is up to a poll old, and the clock has been slewed since.
  const takenUpMs = Math.min(Math.max(0, offsetMs), Math.max(Math.min(0, offsetMs), state.lastReport.mark.offsetMs));
  const pendingMs = offsetMs - takenUpMs;
  return Math.abs(pendingMs) > Math.max(errorIn(interval) + interval.gainMs, SMALLEST_STEP_MS) ? pendingMs : null;
}
