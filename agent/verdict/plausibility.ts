// A daemon can follow its sources to a time that cannot be right, and call itself synchronised.
import type { Reason } from '../../base/health.ts';
import { formatStep } from '../../base/text/duration.ts';
import type { Policy, VerdictState } from './state.ts';

/** This program is younger. */
const EARLIEST_YEAR = 2026;
const ACCEPT = 'if the time is right, run "clockwarden override accept"';

export function noteDate(state: VerdictState, wallMs: number): void {
  state.isDateImpossible = wallMs < Date.UTC(EARLIEST_YEAR);
  state.isDateAccepted &&= state.isDateImpossible;
}

export function noteMove(state: VerdictState, sizeMs: number): void {
  if (state.movedSinceSafeMs !== null) state.movedSinceSafeMs += sizeMs;
}

/** The hardware clock timed the sleep, and may have been wrong by any amount. That excuses no earlier jump. */
export function noteResume(state: VerdictState, { maxJumpMs }: Policy): void {
  if (Math.abs(state.movedSinceSafeMs ?? 0) <= maxJumpMs) state.movedSinceSafeMs = null;
}

/** A far jump needs no second opinion when several sources confirm it, or when the daemon itself rejects it. */
export function weighJump(state: VerdictState, { maxJumpMs }: Policy, offsetMs: number, confirmations: number): void {
  const movedMs = state.movedSinceSafeMs ?? 0;
  if (Math.abs(movedMs) <= maxJumpMs || state.unmeasured.length > 0) return;
  if (confirmations > 1 || Math.abs(movedMs - offsetMs) <= maxJumpMs) state.movedSinceSafeMs = null;
}

export function implausibleReasons(state: VerdictState, policy: Policy): Reason[] {
  const reasons: Reason[] = [];
  const movedMs = state.movedSinceSafeMs ?? 0;
  // Another program's step that the source confirms has two words for it. One that it does not is simply an error.
  if (Math.min(Math.abs(movedMs), Math.abs(state.daemonStepsMs)) > policy.maxJumpMs) {
    const message = `a good clock was moved ${formatStep(movedMs)}, and no second source confirms that; ${ACCEPT}`;
    reasons.push({ code: 'implausible_jump', message });
  }
  if (state.isDateImpossible && !state.isDateAccepted) {
    reasons.push({ code: 'implausible_date', message: `the clock shows a date before ${EARLIEST_YEAR}; ${ACCEPT}` });
  }
  return reasons;
}
