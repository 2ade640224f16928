// The oscillator's rate, at which intervals are carried forward.
import type { DaemonReport } from './daemon-report.ts';
import { carry, type Interval, nearestMs, type Rate, widthMs } from './interval.ts';
import type { Moment } from './state.ts';

/** NTP's figure for how far an oscillator wanders once its rate is known. */
export const DRIFT_PPM = 15;
/** NTP's limit for an oscillator's error. */
const UNKNOWN: Rate = { ppm: 0, skewPpm: 500 };
/** For a daemon that gives no skew. It polls this seldom only once its frequency has settled. */
const [SETTLED_POLL_MS, UNSETTLED_PPM] = [256_000, 100];
/** Linux lets the clock be slewed by a tenth at most, which is a ninth of the slowed clock's own time. */
export const FASTEST_SLEW = 1 / 9;
/** Lock libraries commonly allow 1% for drift, and a daemon that is correcting jitter stays below it. */
export const FAST_SLEW_PPM = 10_000;

export const rateOf = ({ state }: Pick<Moment, 'state'>): Rate => state.rate ?? UNKNOWN;

export const carried = (moment: Moment, interval: Interval): Interval =>
  carry(interval, rateOf(moment), moment.now.rawMs);

/** What the daemon makes of the rate. Without the probe, the stand-in for the raw clock is corrected already. */
export function toldRate({ state, now }: Moment, report: DaemonReport): Rate | null {
  if (report.status !== 'synchronised') return null;
  const isSettled = report.update.intervalMs >= SETTLED_POLL_MS;
  const ppm = now.slewedMs === null ? 0 : (report.rate?.ppm ?? state.kernel?.discipline?.frequencyPpm);
  const doubtPpm = now.slewedMs === null ? 0 : (report.frequencyDoubtPpm ?? 0);
  // A large skew is a guess from a few samples, and the true rate is often outside it.
  const skewPpm = Math.max(
    DRIFT_PPM,
    report.rate ? 2 * report.rate.skewPpm - DRIFT_PPM : doubtPpm + (isSettled ? 0 : UNSETTLED_PPM),
  );
  return ppm === undefined || skewPpm > UNKNOWN.skewPpm ? null : { ppm, skewPpm };
}

const agree = (a: Rate, b: Rate): boolean => Math.abs(a.ppm - b.ppm) <= a.skewPpm + b.skewPpm;

function between(earlier: Interval, later: Interval): Rate {
  const perMs = 1e6 / 2 / Math.max(1, later.rawMs - earlier.rawMs);
  const ppm = (later.lowMs + later.highMs - earlier.lowMs - earlier.highMs) * perMs;
  return { ppm, skewPpm: (widthMs(earlier) + widthMs(later)) * perMs };
}

/**
 * Two votes measure the rate, whatever a daemon does to the clock. The daemon knows it more exactly, but not while it
 * chases a fault. A vote that overturns the last is a jump of the sources, unless that goes on at one pace.
 */
export function learnRate(moment: Moment, interval: Interval, overturned: boolean, told: Rate | null): void {
  const { state, now } = moment;
  const [anchor, isOnTime] = [state.rateAnchor, nearestMs(interval, now) <= 0];
  const measured = anchor && between(anchor.interval, interval);
  let rate = rateOf(moment);
  if (measured && (!agree(measured, rate) || measured.skewPpm < rate.skewPpm)) {
    const offPpm = Math.abs(measured.ppm - rate.ppm);
    const goesOn = Math.abs(measured.ppm - (anchor.ppm ?? Infinity)) <= measured.skewPpm + offPpm / 2;
    // No crystal is over 500 ppm out, but a virtual one can be. Something must then be keeping the clock on time.
    const mostPpm = isOnTime ? FAST_SLEW_PPM : overturned && told ? 0 : UNKNOWN.skewPpm + rate.skewPpm;
    const isDaemonsToo = isOnTime && told && told.skewPpm <= UNSETTLED_PPM && agree(measured, told);
    if (offPpm <= mostPpm && (!overturned || goesOn || isDaemonsToo)) {
      rate = { ppm: measured.ppm, skewPpm: Math.max(DRIFT_PPM, measured.skewPpm) };
    }
  }
  const isSteady = told && !overturned && isOnTime && told.skewPpm <= rate.skewPpm;
  if (isSteady && Math.abs(told.ppm - rate.ppm) <= rate.skewPpm) rate = told;
  if (rate !== UNKNOWN) state.rate = rate;
  // An old anchor would hide a change of the rate, and a vague one would tell nothing.
  const isSpent = !measured || measured.skewPpm < DRIFT_PPM / 5 || widthMs(interval) * 4 < widthMs(anchor.interval);
  const ppm = overturned ? (measured?.ppm ?? null) : null;
  state.rateAnchor = { interval: isSpent || overturned ? interval : anchor.interval, ppm };
}

/** How much faster than true time the clock is being run. */
export function slewRatePpm({ state }: Pick<Moment, 'state'>): number | null {
  const totalPpm = state.kernel?.ratePpm ?? null;
  if (totalPpm === null) return state.lastReport?.slewPpm ?? null;
  // The oscillator's rate is taken off only where that explains the total: a daemon that only watches never applied it.
  const beyondPpm = totalPpm - rateOf({ state }).ppm;
  return Math.abs(beyondPpm) < Math.abs(totalPpm) ? beyondPpm : totalPpm;
}
