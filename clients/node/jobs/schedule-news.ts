// What a schedule tells people and the metrics. It looks at the store again and again, and says each thing once.
import type { Recorder } from '../recorder.ts';
import type { Schedule } from '../schedule/schedule.ts';
import { type Attempts, expiredEntries } from './attempts.ts';
import { type Noted, outcomesOf } from './claimant.ts';
import type { Ledger } from './ledger.ts';
import { aboutSlot } from './messages.ts';
import { describeNotes, isUnclaimed } from './slots.ts';
import type { AlreadyClaimed, Deferral } from './types.ts';

/** `slotMs` is the latest slot, and `leftBehindMs` the newest that is too late to run. */
export interface Moment {
  readonly slotMs: number;
  readonly leftBehindMs: number;
  readonly sinceMs: number;
  readonly nowMs: number;
  readonly attempts?: Attempts | undefined;
}

export function scheduleNews(job: string, times: Schedule, onError: (error: Error) => void, metrics?: Recorder) {
  const told = { leftBehindMs: -Infinity, outcomeMs: -Infinity, wait: '' };
  /** Slots up to this have been told of, or are from before this process. */
  let expiredMs: number | undefined;

  /** Apart from the loop, which must go on whatever the handler throws. */
  function report(slotMs: number | null, what: string, cause?: unknown): void {
    queueMicrotask(() => onError(new Error(aboutSlot(job, slotMs, what), { cause })));
  }
  const hasLeftBehind = (ledger: Ledger, { leftBehindMs, sinceMs }: Moment): boolean =>
    leftBehindMs > told.leftBehindMs &&
    leftBehindMs >= (ledger.schedule?.sinceMs ?? sinceMs) &&
    isUnclaimed(ledger, times, leftBehindMs);

  return {
    report,
    hasLeftBehind,
    /** Once in each spell in which the clock, or the store, stands in the way. */
    deferred({ reason, message }: Deferral, isTrouble = reason === 'clock_unsafe' || reason === 'store_unavailable') {
      if (isTrouble && told.wait !== reason) report(null, `waiting: ${message}`);
      told.wait = reason;
    },
    noted(noted: Noted | undefined): void {
      for (const note of describeNotes(noted, 0, null)) report(null, note);
    },
    /** The store has answered, and no transaction hides a claim. */
    saw(ledger: Ledger, moment: Moment): void {
      if (hasLeftBehind(ledger, moment)) {
        metrics?.job(job, { gave_up: 1 });
        report(moment.leftBehindMs, 'gave up: it is too late to run; "clockwarden jobs" lists all missed slots');
      }
      expiredMs ??= moment.slotMs - 1;
      for (const { slotMs, attempt } of expiredEntries(ledger, moment.attempts, moment.nowMs)) {
        if (slotMs <= expiredMs) continue;
        expiredMs = slotMs;
        metrics?.job(job, { gave_up: 1 });
        report(slotMs, `gave up: it is too late for attempt ${attempt + 1}`);
      }
      Object.assign(told, { leftBehindMs: moment.leftBehindMs, wait: '' });
    },
    claimed(slotMs: number): void {
      told.outcomeMs = Math.max(told.outcomeMs, slotMs);
    },
    refused(refusal: AlreadyClaimed, { slotMs, sinceMs }: Moment): void {
      if (!refusal.claim || slotMs < sinceMs || slotMs === told.outcomeMs) return;
      told.outcomeMs = slotMs;
      metrics?.job(job, outcomesOf(refusal));
      for (const note of describeNotes(undefined, slotMs, refusal.claim)) report(slotMs, note);
    },
  };
}
