import type { Clocks, Instant, Now } from './clocks.ts';

/** The smallest step that is reported. */
export const SMALLEST_STEP_MS = 5;
/** A rollback of a day must not stop work for a day. */
export const LONGEST_HOLD_DOWN_MS = 10 * 60_000;
/** Sizes are good to about 0.1 ms at each end, and a step of exactly 5 ms must not be lost to that. */
export const SIZE_NOISE_MS = 0.3;
/** Two readings of /proc/uptime, with its 10 ms grain, can differ by this much with no suspend between them. */
const UPTIME_NOISE_MS = 25;
const NARROW_BRACKET_MS = 0.2;
const ATTEMPTS = 8;
/** More than fit into a millisecond. Under a test's fake timers no clock ever ticks. */
const MOST_SPINS = 50_000;

/** How the clocks stood against each other. It holds for a whole boot, so it can be saved across a restart. */
export interface Anchor {
  readonly wallMinusMonotonicMs: number;
  readonly uptimeMinusMonotonicMs: number;
  readonly suspendedMs: number;
  /** When the clocks were last seen to stand so. */
  readonly seenAt: Instant;
}

export interface Jump {
  /** After minus before: negative is a rollback. 0 for a plain resume. */
  readonly stepMs: number;
  readonly suspendedMs: number;
  /** The jump came after this. */
  readonly after: Instant;
}

export interface Reading extends Now {
  readonly jump: Jump | null;
}

interface Estimate {
  readonly valueMs: number;
  readonly doubtMs: number;
}

/**
 * Watches wall minus monotonic time, which only a step or a resume can change. Each wall reading lies between two
 * monotonic ones, so a stalled process widens a bracket and never looks like a step.
 */
export class Sentinel {
  readonly #clocks: Clocks;
  #wallMinusMonotonicMs: number;
  #uptimeMinusMonotonicMs: number;
  #suspendedMs: number;
  #seenAt: Instant;
  /** The sum of the steps that were each too small to report. */
  #unreportedMs = 0;

  /** With an anchor saved in this boot, the first reading reports what happened since. */
  constructor(clocks: Clocks, saved?: Anchor) {
    this.#clocks = clocks;
    const anchor = saved ?? firstAnchor(clocks);
    this.#wallMinusMonotonicMs = anchor.wallMinusMonotonicMs;
    this.#uptimeMinusMonotonicMs = anchor.uptimeMinusMonotonicMs;
    this.#suspendedMs = anchor.suspendedMs;
    this.#seenAt = anchor.seenAt;
  }

  get anchor(): Anchor {
    return {
      wallMinusMonotonicMs: this.#wallMinusMonotonicMs - this.#unreportedMs,
      uptimeMinusMonotonicMs: this.#uptimeMinusMonotonicMs,
      suspendedMs: this.#suspendedMs,
      seenAt: this.#seenAt,
    };
  }

  /** As of the last reading, with every step that has been measured, however small. */
  get wallMinusMonotonicMs(): number {
    return this.#wallMinusMonotonicMs;
  }

  read(): Reading {
    const clocks = this.#clocks;
    const beforeMs = clocks.monotonicMs();
    let wallMs = clocks.wallMs();
    let monotonicMs = clocks.monotonicMs();
    let jump: Jump | null = null;
    // The wall reading was rounded down, so an unmoved clock gives between -1 and 0 here.
    const movedMs = wallMs - monotonicMs - this.#wallMinusMonotonicMs;
    if (movedMs > 1 || movedMs < -2.5 || monotonicMs - beforeMs > 1) {
      jump = this.#measureJump();
      monotonicMs = clocks.monotonicMs();
      // Derived, not read again: a second step in this instant belongs to the next reading.
      wallMs = Math.floor(monotonicMs + this.#wallMinusMonotonicMs);
    }
    this.#seenAt = (monotonicMs + this.#suspendedMs) as Instant;
    return { at: this.#seenAt, wallMs, monotonicMs, jump };
  }

  #measureJump(): Jump | null {
    const { valueMs, doubtMs } = wallMinusMonotonic(this.#clocks);
    let movedMs = valueMs - this.#wallMinusMonotonicMs;
    if (Math.abs(movedMs) <= doubtMs + SIZE_NOISE_MS) return null;
    this.#wallMinusMonotonicMs = valueMs;
    if (isSmall(movedMs)) {
      this.#unreportedMs += movedMs;
      if (isSmall(this.#unreportedMs)) return null;
      [movedMs, this.#unreportedMs] = [this.#unreportedMs, 0];
    }

    const uptimeMinusMonotonicMs = uptimeMinusMonotonic(this.#clocks);
    let suspendedMs = uptimeMinusMonotonicMs - this.#uptimeMinusMonotonicMs;
    this.#uptimeMinusMonotonicMs = uptimeMinusMonotonicMs;
    if (suspendedMs < UPTIME_NOISE_MS) suspendedMs = 0;
    else if (Math.abs(movedMs - suspendedMs) < UPTIME_NOISE_MS) suspendedMs = movedMs;
    this.#suspendedMs += suspendedMs;
    return { stepMs: toTenth(movedMs - suspendedMs), suspendedMs: toTenth(suspendedMs), after: this.#seenAt };
  }
}

const isSmall = (ms: number): boolean => Math.abs(ms) < SMALLEST_STEP_MS - SIZE_NOISE_MS;
const toTenth = (ms: number): number => Math.round(ms * 10) / 10;

function firstAnchor(clocks: Clocks): Anchor {
  const uptimeMinusMonotonicMs = uptimeMinusMonotonic(clocks);
  const suspendedMs = uptimeMinusMonotonicMs < UPTIME_NOISE_MS ? 0 : uptimeMinusMonotonicMs;
  return {
    wallMinusMonotonicMs: wallMinusMonotonic(clocks).valueMs,
    uptimeMinusMonotonicMs,
    suspendedMs,
    seenAt: (clocks.monotonicMs() + suspendedMs) as Instant,
  };
}

function narrowest(measure: () => Estimate): Estimate {
  let best = measure();
  for (let attempt = 1; attempt < ATTEMPTS && best.doubtMs > NARROW_BRACKET_MS / 2; attempt++) {
    const next = measure();
    if (next.doubtMs <= best.doubtMs) best = next;
  }
  return best;
}

/** Spins for up to a millisecond, to the moment that the wall clock ticks: the one time its rounding is known. */
function wallMinusMonotonic(clocks: Clocks): Estimate {
  return narrowest(() => {
    const startMs = clocks.monotonicMs();
    const firstWallMs = clocks.wallMs();
    let beforePreviousMs = startMs;
    let beforeMs = clocks.monotonicMs();
    for (let spins = 0; ; spins++) {
      const wallMs = clocks.wallMs();
      const afterMs = clocks.monotonicMs();
      if (wallMs === firstWallMs + 1) return between(wallMs - afterMs, wallMs - beforePreviousMs);
      const hasMissedTick = wallMs !== firstWallMs || afterMs - startMs > 2 || spins > MOST_SPINS;
      if (hasMissedTick) return between(wallMs - afterMs, wallMs + 1 - beforeMs);
      beforePreviousMs = beforeMs;
      beforeMs = afterMs;
    }
  });
}

function uptimeMinusMonotonic(clocks: Clocks): number {
  return narrowest(() => {
    const beforeMs = clocks.monotonicMs();
    const uptimeMs = clocks.uptimeMs();
    return between(uptimeMs - clocks.monotonicMs(), uptimeMs - beforeMs);
  }).valueMs;
}

const between = (lowMs: number, highMs: number): Estimate => ({
  valueMs: (lowMs + highMs) / 2,
  doubtMs: (highMs - lowMs) / 2,
});
