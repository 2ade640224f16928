import type { Now } from '../../../base/clocks.ts';

/** While it waits for the wall clock. A rollback takes ten times its size to wear off. */
const SLOW_RATE = 0.9;

/** A Unix time that never goes back and never stands still. It does no I/O, and reads no clock. */
export class SteadyTime {
  #last: Now;
  /** The wall clock, less its forward steps while it was not safe. */
  #trustedMs: number;
  #steadyMs = Number.NEGATIVE_INFINITY;

  constructor(start: Now) {
    this.#last = start;
    this.#trustedMs = start.wallMs;
  }

  read(now: Now, isSafe: boolean, floorMs: number): number {
    // In whole milliseconds: the 100 ns between the calls of a tight loop would be lost in a sum of this size.
    const elapsedMs = Math.floor(now.at) - Math.floor(this.#last.at);
    this.#last = now;
    this.#trustedMs = isSafe ? now.wallMs : Math.min(now.wallMs, Math.max(this.#trustedMs, this.#steadyMs) + elapsedMs);
    this.#steadyMs = Math.max(this.#steadyMs + SLOW_RATE * elapsedMs, this.#trustedMs, Math.ceil(floorMs));
    return Math.floor(this.#steadyMs);
  }
}
