// The one loop that waits for a safe clock, for the slot and for the store. Jobs and `clockwarden run` both use it.

import { instant } from '../../../base/instant.ts';
import { describeRefusal } from '../errors.ts';
import type { ClockCheck } from '../guard/verdict.ts';
import { jittered, pause } from '../waiting.ts';
import type { AlreadyClaimed, Deferral } from './types.ts';

export type DeferReason = Deferral & { readonly earlyByMs?: number };
type Deferred = { readonly outcome: 'deferred'; readonly message: string; readonly earlyByMs?: number };

export interface ClaimLoop<Result> {
  readonly slotMs: number;
  readonly clock: ClockCheck;
  readonly waitMs: number;
  /** A slot this near is always waited for. With `extendsWait`, that time does not count against `waitMs`. */
  readonly early: { readonly ms: number; readonly extendsWait: boolean };
  readonly signal?: AbortSignal | undefined;
  /** One attempt, on a safe clock that has reached the slot. It is made again if its outcome is 'deferred'. */
  claim(leftMs: number): Promise<Result>;
  /** Asked after each deferral. A slot that another host has run needs no safe clock here, and has not been missed. */
  findClaim(deferral: Deferred, attempt: { isFirst: boolean; isLast: boolean }): Promise<AlreadyClaimed | null> | null;
  /** Told if the first deferral is more than an early start. */
  onWait?(why: string): void;
}

export const RETRY_MS = 200;

const isDeferred = (result: object): result is Deferred => 'outcome' in result && result.outcome === 'deferred';

export async function claimWhenReady<Result extends object>(
  loop: ClaimLoop<Result>,
): Promise<Result | AlreadyClaimed | DeferReason> {
  const { slotMs, clock, early, signal } = loop;
  let deadline = instant() + loop.waitMs;
  for (let isFirst = true; ; isFirst = false) {
    signal?.throwIfAborted();
    const result = deferReasonFor(slotMs, clock) ?? (await loop.claim(deadline - instant()));
    if (!isDeferred(result)) return result;
    const { earlyByMs, message } = result;
    const leftMs = deadline - instant();
    const isDueSoon = earlyByMs !== undefined && earlyByMs <= early.ms;
    const isLast = !isDueSoon && (earlyByMs ?? 0) >= leftMs;
    const claimed = await loop.findClaim(result, { isFirst, isLast });
    if (claimed || isLast) return claimed ?? result;

    if (isFirst && !isDueSoon) loop.onWait?.(message);
    const pauseMs = Math.min(earlyByMs ?? leftMs, jittered(RETRY_MS));
    if (isDueSoon && early.extendsWait) deadline += pauseMs;
    await pause(pauseMs, signal);
  }
}

/** Why a slot may not be claimed now. A host that had jumped a day ahead would cancel tomorrow's run everywhere. */
export function deferReasonFor(slotMs: number, clock: ClockCheck): DeferReason | null {
  // In this order, a step between the two readings is refused. In the other it would pass for the slot's arrival.
  const earlyByMs = slotMs - Date.now();
  const verdict = clock.check();
  if (verdict.safe !== true)
    return { outcome: 'deferred', reason: 'clock_unsafe', message: describeRefusal(verdict), verdict };
  if (earlyByMs <= 0) return null;
  const message = `the clock has not reached ${new Date(slotMs).toISOString()}`;
  return { outcome: 'deferred', reason: 'slot_in_future', message, earlyByMs };
}
