import { uptime } from 'node:os';

/** Milliseconds since boot, time spent suspended included. No step moves it; every age and deadline is one of these. */
export type Instant = number & { readonly brand: 'Instant' };

/** For an oscillator that no daemon corrects. */
export const FREE_DRIFT_PPM = 100;

export const plus = (instant: Instant, ms: number): Instant => (instant + ms) as Instant;
export const latest = (a: Instant, b: Instant): Instant => (a > b ? a : b);

/** One moment, on each of the clocks. */
export interface Now {
  readonly at: Instant;
  /** The thing measured, and a label for people. Never the base of a wait. */
  readonly wallMs: number;
  /** CLOCK_MONOTONIC, which the journal stamps its entries with. It stops in suspend. */
  readonly monotonicMs: number;
}

export interface Clocks {
  /** CLOCK_REALTIME, rounded down to a whole millisecond. */
  wallMs(): number;
  monotonicMs(): number;
  /** CLOCK_BOOTTIME, to 10 ms or better. */
  uptimeMs(): number;
}

export const systemClocks: Clocks = {
  wallMs: () => Date.now(),
  monotonicMs() {
    const time = process.hrtime();
    return time[0] * 1e3 + time[1] / 1e6;
  },
  uptimeMs: () => uptime() * 1e3,
};
