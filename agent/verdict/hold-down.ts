import { type Instant, latest, plus } from '../../base/clocks.ts';
import { LONGEST_HOLD_DOWN_MS, SIZE_NOISE_MS } from '../../base/sentinel.ts';
import type { Draft, HoldDown, Policy } from './state.ts';

type Move = Omit<HoldDown, 'until'>;

/** A step of exactly the threshold must not be lost to the noise in its measurement. */
export const reachesThreshold = (policy: Policy, sizeMs: number): boolean =>
  Math.abs(sizeMs) >= policy.stepThresholdMs - SIZE_NOISE_MS;

export function newEpoch({ state, now }: Draft, endsSafeOverride = false): void {
  state.jumps++;
  state.lastJumpAt = now.at;
  if (endsSafeOverride && state.override?.safe) state.override = null;
}

export function holdDownEnd(policy: Policy, at: Instant, replayUntil: Instant | null): Instant {
  const replayMs = Math.max(0, (replayUntil ?? at) - at);
  return plus(at, Math.min(LONGEST_HOLD_DOWN_MS, replayMs + policy.settleMs));
}

/** For a move that the sentinel has just seen. Such moves come in order, so a forward one can cut the replay short. */
export function holdDownForJump(draft: Draft, move: Move): void {
  const { state, policy } = draft;
  // A resume moves the wall clock and our timeline alike.
  if (move.kind === 'step') {
    state.replayUntil = latest(move.at, plus(latest(state.replayUntil ?? move.at, move.at), -move.sizeMs));
  }
  if (reachesThreshold(policy, move.sizeMs)) {
    begin(draft, { ...move, until: holdDownEnd(policy, move.at, state.replayUntil) });
  } else if (state.holdDown && state.holdDown.until > move.at) {
    const until = latest(state.holdDown.until, holdDownEnd(policy, state.holdDown.at, state.replayUntil));
    state.holdDown = { ...state.holdDown, until };
  }
}

/** For a move that is heard of late. Its place among the others is not known, so it can only lengthen the wait. */
export function holdDownLate(draft: Draft, move: Move): void {
  const { state, policy } = draft;
  const replayUntil = plus(move.at, Math.max(0, -move.sizeMs));
  state.replayUntil = latest(state.replayUntil ?? replayUntil, replayUntil);
  if (!reachesThreshold(policy, move.sizeMs)) return;
  const until = holdDownEnd(policy, move.at, replayUntil);
  const running = state.holdDown;
  begin(draft, running && running.until >= until ? running : { ...move, until }, move.at);
}

function begin({ state }: Draft, holdDown: HoldDown, movedAt: Instant = holdDown.at): void {
  state.holdDown = holdDown;
  // The operator vouched for the clock as it was then.
  if (state.override?.safe && movedAt >= state.override.since) state.override = null;
}
