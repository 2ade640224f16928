// Where the true time is, against the raw clock. Nobody can step or slew that clock, so no move of the wall clock
// makes an interval wrong: the wall clock's error is its distance from the interval, whoever moved it.
import type { Now } from '../../base/clocks.ts';

export interface RawReading {
  /** CLOCK_MONOTONIC_RAW, with the time spent suspended. Without the kernel probe, the monotonic clock stands in. */
  readonly rawMs: number;
  readonly wallMinusRawMs: number;
}

export interface Reading extends Now, RawReading {
  /** CLOCK_MONOTONIC less CLOCK_MONOTONIC_RAW. Null without the probe. */
  readonly slewedMs: number | null;
}

/** At the raw time `rawMs`, true time less raw time lay between `lowMs` and `highMs`. */
export interface Interval {
  readonly rawMs: number;
  readonly lowMs: number;
  readonly highMs: number;
  /** The part of `highMs` that is a pause which only the hardware clock has shown. */
  readonly gainMs: number;
}

/** How much faster true time runs than the raw clock, and how far that may be out. */
export interface Rate {
  readonly ppm: number;
  readonly skewPpm: number;
}

/** A measurement of the wall clock's offset. */
export const pin = ({ rawMs, wallMinusRawMs }: RawReading, offsetMs: number, errorMs: number): Interval => ({
  rawMs,
  lowMs: wallMinusRawMs - offsetMs - errorMs,
  highMs: wallMinusRawMs - offsetMs + errorMs,
  gainMs: 0,
});

export const shift = ({ rawMs, lowMs, highMs, gainMs }: Interval, byMs: number, widerMs = 0): Interval => ({
  rawMs,
  lowMs: lowMs + byMs - widerMs,
  highMs: highMs + byMs + widerMs,
  gainMs,
});

/** The same knowledge at another moment. */
export function carry(interval: Interval, { ppm, skewPpm }: Rate, rawMs: number): Interval {
  const elapsed = (rawMs - interval.rawMs) / 1e6;
  return { ...shift(interval, elapsed * ppm, Math.abs(elapsed) * skewPpm), rawMs };
}

/** Of two intervals of one moment. It is not positive if they overlap. */
export const gapMs = (a: Interval, b: Interval): number => Math.max(a.lowMs - b.highMs, b.lowMs - a.highMs);

export const widthMs = ({ lowMs, highMs }: Interval): number => highMs - lowMs;

/** The best guess at wall less true time, which believes a pause. */
export const offsetIn = ({ lowMs, highMs, gainMs }: Interval, now: RawReading): number =>
  now.wallMinusRawMs - (lowMs + gainMs + highMs) / 2;

/** The doubt around that guess. */
export const errorIn = (interval: Interval): number => (widthMs(interval) - interval.gainMs) / 2;

/** The most that the wall clock can be wrong by. */
export const furthestMs = ({ lowMs, highMs }: Interval, now: RawReading): number =>
  Math.max(now.wallMinusRawMs - lowMs, highMs - now.wallMinusRawMs);

/** The least. It is not positive if the clock may be right. */
export const nearestMs = ({ lowMs, highMs }: Interval, now: RawReading): number =>
  Math.max(lowMs - now.wallMinusRawMs, now.wallMinusRawMs - highMs);

/**
 * What holds the true time as long as most of these do: the most that can be wrong are cut from each end. Sources that
 * are split in half give a wide interval, which overturns nothing. `chosen`, the one that the daemon follows, is taken
 * if it is narrower and most agree with it.
 */
export function vote(intervals: readonly Interval[], chosen?: Interval | null): Interval | null {
  const [first] = intervals;
  if (!first) return null;
  const cut = (values: number[]) => values.sort((a, b) => b - a)[(intervals.length - 1) >> 1] ?? 0;
  const shared = {
    rawMs: first.rawMs,
    lowMs: -cut(intervals.map(({ lowMs }) => -lowMs)),
    highMs: cut(intervals.map(({ highMs }) => highMs)),
    gainMs: cut(intervals.map(({ gainMs }) => gainMs)),
  };
  const backers = intervals.filter((one) => chosen && gapMs(one, chosen) <= 0);
  if (chosen && backers.length * 2 > intervals.length && widthMs(chosen) < widthMs(shared)) return chosen;
  return { ...shared, gainMs: Math.min(shared.gainMs, widthMs(shared)) };
}
