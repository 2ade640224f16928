// The one loop that waits for a safe clock, for the slot and for the store. Jobs and `clockwarden run` both use it.

import { instant } from '../../../base/instant.ts';
import { describeRefusal, StoreError } from '../errors.ts';
import type { ClockCheck } from '../guard/verdict.ts';
import { jittered, pause } from '../waiting.ts';
import type { JobClock } from './store-clock.ts';
import type { AlreadyClaimed, Deferral } from './types.ts';

export type DeferReason = Deferral & { readonly earlyByMs?: number };
export type Refusal = AlreadyClaimed | DeferReason;
type Deferred = {
  readonly outcome: 'deferred';
  readonly reason?: string;
  readonly message: string;
  readonly earlyByMs?: number;
};

export interface ClaimLoop<Result> {
  readonly slotMs: number;
  readonly clock: JobClock;
  readonly waitMs: number;
  /** A slot this near is always waited for. With `extendsWait`, that time does not count against `waitMs`. */
  readonly early: { readonly ms: number; readonly extendsWait: boolean };
  readonly signal?: AbortSignal | undefined;
  /** One attempt, on a safe clock that has reached the slot. It is made again if its outcome is 'deferred'. */
  claim(leftMs: number): Promise<Result>;
  /** Asked after each deferral. A slot that another host has run needs no safe clock here, and has not been missed. */
  peek(deferral: Deferred, attempt: { isFirst: boolean; isLast: boolean }): Promise<Refusal | null> | null;
  /** Told once of each reason to wait, other than an early start. */
  onWait?(why: string): void;
}

export const RETRY_MS = 200;

const isDeferred = (result: object): result is Deferred => 'outcome' in result && result.outcome === 'deferred';

export async function claimWhenReady<Result extends object>(loop: ClaimLoop<Result>): Promise<Result | Refusal> {
  const { slotMs, clock, early, signal } = loop;
  let deadline = instant() + loop.waitMs;
  const told = new Set<string | undefined>();
  for (let isFirst = true; ; isFirst = false) {
    signal?.throwIfAborted();
    const result =
      (await readStoreClock(clock)) ?? deferReasonFor(slotMs, clock) ?? (await loop.claim(deadline - instant()));
    if (!isDeferred(result)) return result;
    const { earlyByMs, message } = result;
    const leftMs = deadline - instant();
    const isDueSoon = earlyByMs !== undefined && earlyByMs <= early.ms;
    const isLast = !isDueSoon && (earlyByMs ?? 0) >= leftMs;
    const found = await loop.peek(result, { isFirst, isLast })?.catch(() => null);
    if (found?.outcome === 'already_claimed') return found;
    if (isLast) return result;

    if (!isDueSoon && !told.has(result.reason)) loop.onWait?.(message);
    told.add(result.reason);
    const pauseMs = Math.min(earlyByMs ?? leftMs, jittered(RETRY_MS));
    if (isDueSoon && early.extendsWait) deadline += pauseMs;
    await pause(pauseMs, signal);
  }
}

export function storeDeferral(error: unknown): Deferral {
  if (!(error instanceof StoreError)) throw error;
  const message = `the claims cannot be reached: ${error.message}`;
  return { outcome: 'deferred', reason: 'store_unavailable', message };
}

/** Before `deferReasonFor`, at the start of each attempt. */
export const readStoreClock = (clock: JobClock): Promise<Deferral | null> | undefined =>
  clock.readStore?.().then(() => null, storeDeferral);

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
