// At a leap second, Unix time itself jumps against the raw clock.
import type { LeapStatus } from './daemon-report.ts';
import { shift } from './interval.ts';
import type { JumpSeen } from './observation.ts';
import { changeIntervals, type Draft } from './state.ts';

const DAY_MS = 86_400_000;
/** Daemons drop the announcement, or call themselves unsynchronised, for a few seconds around the leap. */
const AROUND_LEAP_MS = 10_000;
const SIZE_TOLERANCE_MS = 50;

export function noteLeapStatus({ state, now }: Draft, status: LeapStatus): void {
  const { leap } = state;
  if (leap && (leap.slewingMs !== null || Math.abs(now.wallMs - leap.wallMs) < AROUND_LEAP_MS)) return;
  const sinceMidnightMs = now.wallMs % DAY_MS;
  if ((status === 'insert' || status === 'delete') && sinceMidnightMs >= AROUND_LEAP_MS) {
    const stepMs = status === 'insert' ? -1000 : 1000;
    state.leap = { wallMs: now.wallMs - sinceMidnightMs + DAY_MS, stepMs, slewingMs: null };
  } else if (status === 'normal') {
    state.leap = null;
  }
}

/** Whether a step is the announced leap second. An announcement excuses one step, of its size, at its midnight. */
export function takeLeap({ state, now }: Draft, jump: JumpSeen): boolean {
  const { leap } = state;
  if (!leap || leap.slewingMs !== null || Math.abs(jump.stepMs - leap.stepMs) > SIZE_TOLERANCE_MS) return false;
  const unsteppedWallMs = now.wallMs - jump.stepMs;
  const lastSeenWallMs = unsteppedWallMs - (now.at - jump.after);
  // A deleted second is skipped at 23:59:59, and a daemon that steps by itself may be a moment late.
  if (unsteppedWallMs < leap.wallMs - 1100 || lastSeenWallMs > leap.wallMs + 2000) return false;
  state.leap = null;
  changeIntervals(state, (interval) => shift(interval, leap.stepMs));
  return true;
}

/** Where the daemon slews it, the leap appears as an offset of one second. It is excused, but only while it shrinks. */
export function followLeapSlew({ state, now }: Draft, offsetMs: number): void {
  const { leap } = state;
  if (!leap || now.wallMs < leap.wallMs - 1100) return;
  const owedMs = -Math.sign(leap.stepMs) * offsetMs;
  if (leap.slewingMs !== null) {
    state.leap = owedMs < 1 ? null : { ...leap, slewingMs: Math.min(leap.slewingMs, owedMs) };
  } else if (owedMs > 500 && now.wallMs < leap.wallMs + AROUND_LEAP_MS) {
    state.leap = { ...leap, slewingMs: Math.min(1000, owedMs) };
    changeIntervals(state, (interval) => shift(interval, leap.stepMs));
  }
}
