import type { Instant } from '../../base/clocks.ts';
import type { VerdictUpdate } from '../engine.ts';

const ROUTINE_SAVE_MS = 30_000;
const RETRY_MS = 2000;

/** Tells when the state is worth saving: at once for anything that a restart would judge differently without. */
export function savePolicy(maxErrorMs: number): (update: VerdictUpdate, lastSaveFailed: boolean) => boolean {
  let saved: { readonly gist: string; readonly boundMs: number; readonly at: Instant } | null = null;
  return ({ state, timeline, changes, health, now }, lastSaveFailed) => {
    const { override, leap, dissent, resampling } = state;
    const gist = [
      ...[health.state, health.evidence, health.reasons.map(({ code }) => code), health.pendingStepMs === null],
      ...[override?.until, timeline.firstOkAt, leap?.wallMs, dissent?.isMajority, resampling.lastAt],
    ].join();
    const boundMs = health.errorBoundMs ?? 0;
    const due =
      !saved ||
      changes.length > 0 ||
      gist !== saved.gist ||
      // Relative once it is over the limit, or a long slew would write the file every second.
      Math.abs(boundMs - saved.boundMs) > Math.max(maxErrorMs, boundMs) / 10 ||
      now.at - saved.at >= (lastSaveFailed ? RETRY_MS : ROUTINE_SAVE_MS);
    if (due) saved = { gist, boundMs, at: now.at };
    return due;
  };
}
