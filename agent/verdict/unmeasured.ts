import type { Instant } from '../../base/clocks.ts';
import type { Unmeasured, VerdictState } from './state.ts';

const MOST_KEPT = 64;

export function addUnmeasured(state: VerdictState, move: Unmeasured): void {
  const moves = [...state.unmeasured, move];
  const [oldest, next, ...rest] = moves;
  // Folding keeps the sum, under the later time: it can only delay the release.
  state.unmeasured =
    oldest && next && moves.length > MOST_KEPT
      ? [
          { eventId: null, at: next.at, sizeMs: oldest.sizeMs + next.sizeMs, doubtMs: oldest.doubtMs + next.doubtMs },
          ...rest,
        ]
      : moves;
}

/** The step turned out to be a correction, not an error. */
export function excuseStep(state: VerdictState, eventId: number): void {
  state.unmeasured = state.unmeasured.filter((move) => move.eventId !== eventId);
}

/** A measurement taken after `at` now accounts for every move up to then. */
export function markMeasuredThrough(state: VerdictState, at: Instant): void {
  state.unmeasured = state.unmeasured.filter((move) => move.at > at);
  state.samplesValidAfter = at;
}

export const unmeasuredStepsMs = (state: VerdictState): number =>
  state.unmeasured.reduce((sum, move) => sum + move.sizeMs, 0);

export const unmeasuredDoubtMs = (state: VerdictState): number =>
  state.unmeasured.reduce((sum, move) => sum + move.doubtMs, 0);
