// The hardware clock shows whole seconds. The moment at which one ends tells its time to a few hundredths.
import { Fault } from '../../../base/fault.ts';
import type { RtcSeen } from '../../verdict/observation.ts';

const STEP_MS = 20;
const PERIOD_MS = 3000;
/** Most periods take one read, just before the tick is due. That shows a gain, but not a loss. */
const TIMED_EVERY = 5;
const LONGEST_SECOND_MS = 1500;

/** A read of the hardware clock, between two of the raw clock. */
export interface RtcRead {
  readonly askedMs: number;
  readonly rtcMs: number;
  readonly answeredMs: number;
}

/** Chooses when to read, and says what the reads show. */
export class TickTimer {
  /** On the raw clock. */
  nextReadMs = -Infinity;
  /** The most that the hardware clock was ahead of the raw one, at its last timed tick. */
  #aheadMs: number | null = null;
  #scan: { readonly startMs: number; readonly last: RtcRead } | null = null;
  #periods = 0;

  /** Read at once, and time the next tick. */
  hurry(): void {
    [this.nextReadMs, this.#aheadMs, this.#scan] = [-Infinity, null, null];
  }

  /** Null for a read that only waits for the tick. One may come before its time: that shows a long pause sooner. */
  take(read: RtcRead): Omit<RtcSeen, 'type' | 'zoneMs'> | null {
    const [{ askedMs, rtcMs, answeredMs }, scan] = [read, this.#scan];
    const [lowMs, highMs] = [rtcMs - answeredMs, rtcMs + 1000 - askedMs];
    const isEarly = !scan && askedMs < this.nextReadMs - STEP_MS;
    if (isEarly && lowMs <= (this.#aheadMs ?? 0) + STEP_MS) return { lowMs, highMs, isTick: false };
    this.nextReadMs = answeredMs + STEP_MS;
    if (scan?.last.rtcMs === rtcMs) {
      this.#scan = { ...scan, last: read };
      if (askedMs - scan.startMs < LONGEST_SECOND_MS) return null;
      throw new Fault('malformed', 'it does not tick');
    }
    if (scan?.last.rtcMs === rtcMs - 1000) {
      this.#aheadMs = rtcMs - scan.last.askedMs;
      this.#rest(this.#aheadMs, answeredMs);
      return { lowMs, highMs: this.#aheadMs, isTick: true };
    }
    // The read came early enough to rule out a gain, and the second is the one that was expected.
    const gainMs = highMs - (this.#aheadMs ?? Infinity);
    const isAsExpected = gainMs >= 0 && gainMs <= 2 * STEP_MS;
    if (this.#aheadMs !== null && isAsExpected && ++this.#periods % TIMED_EVERY) this.#rest(this.#aheadMs, answeredMs);
    else this.#scan = { startMs: askedMs, last: read };
    return { lowMs, highMs, isTick: false };
  }

  #rest(aheadMs: number, nowMs: number): void {
    this.#scan = null;
    this.nextReadMs = Math.round((nowMs + PERIOD_MS + aheadMs) / 1000) * 1000 - aheadMs - 1.5 * STEP_MS;
  }
}
