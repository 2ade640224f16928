import { type Instant, latest, plus } from '../../base/clocks.ts';
import { LONGEST_HOLD_DOWN_MS, SIZE_NOISE_MS } from '../../base/sentinel.ts';
import type { Draft } from './draft.ts';
import type { HoldDown, Policy } from './state.ts';

type Cause = Omit<HoldDown, 'until'>;

/** A step of exactly the threshold must not be lost to the noise in its measurement. */
export const reachesThreshold = (policy: Policy, sizeMs: number): boolean =>
  Math.abs(sizeMs) >= policy.stepThresholdMs - SIZE_NOISE_MS;

export function holdDownEnd(policy: Policy, at: Instant, replayUntil: Instant | null): Instant {
  const replayMs = Math.max(0, (replayUntil ?? at) - at);
  return plus(at, Math.min(LONGEST_HOLD_DOWN_MS, replayMs + policy.settleMs));
}

/** For a move that the sentinel has just seen. Such moves come in order, so a forward one can cut the replay short. */
export function holdDownForJump(draft: Draft, cause: Cause): void {
  const { state, policy } = draft;
  // A resume moves the wall clock and our timeline alike.
  if (cause.kind === 'step') {
    state.replayUntil = latest(cause.at, plus(latest(state.replayUntil ?? cause.at, cause.at), -cause.sizeMs));
  }
  if (reachesThreshold(policy, cause.sizeMs)) {
    begin(draft, { ...cause, until: holdDownEnd(policy, cause.at, state.replayUntil) });
  } else if (state.holdDown && state.holdDown.until > cause.at) {
    const until = latest(state.holdDown.until, holdDownEnd(policy, state.holdDown.at, state.replayUntil));
    state.holdDown = { ...state.holdDown, until };
  }
}

/** For a step that is heard of late. Its place among the others is not known, so it can only lengthen the wait. */
export function holdDownForReport(draft: Draft, cause: Cause): void {
  const { state, policy } = draft;
  const replayUntil = plus(cause.at, Math.max(0, -cause.sizeMs));
  state.replayUntil = latest(state.replayUntil ?? replayUntil, replayUntil);
  if (!reachesThreshold(policy, cause.sizeMs)) return;
  const until = holdDownEnd(policy, cause.at, replayUntil);
  const running = state.holdDown;
  begin(draft, running && running.until >= until ? running : { ...cause, until }, cause.at);
}

function begin({ state }: Draft, holdDown: HoldDown, movedAt: Instant = holdDown.at): void {
  state.holdDown = holdDown;
  // The operator vouched for the clock as it was then.
  if (state.override?.safe && movedAt >= state.override.since) state.override = null;
}
