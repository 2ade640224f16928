import { plus } from '../../base/clocks.ts';
import { ownBoundMs } from './bound.ts';
import type { Draft } from './draft.ts';
import { daemonAnswers } from './evidence.ts';
import type { OverrideGiven } from './observation.ts';
import { markMeasuredThrough } from './unmeasured.ts';

export function observeOverride(draft: Draft, { mode, forMs }: OverrideGiven): void {
  const { state, now } = draft;
  if (mode === 'accept') accept(draft);
  else state.override = mode === 'off' ? null : { safe: mode === 'safe', since: now.at, until: plus(now.at, forMs) };
}

/** The operator has checked the time. That settles what no sample will, and nothing that a daemon can measure. */
function accept({ state, policy, now }: Draft): void {
  state.movedSinceSafeMs = null;
  state.isDateAccepted = state.isDateImpossible;
  state.dissent = null;
  if (daemonAnswers(state, policy, now.at) || ownBoundMs(state, policy, now.at) <= policy.maxErrorMs) return;
  markMeasuredThrough(state, now.at);
  Object.assign(state, { pending: null, worstBoundMs: 0, lastReport: null, measurements: [], wasCurrent: false });
}
