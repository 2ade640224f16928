// What a ledger answers to a request for a slot. Nothing here does I/O.
import type { Schedule } from '../schedule/schedule.ts';
import type { StoreRisk } from '../store-risks.ts';
import { type Attempts, type PendingEntry, pendingEntries } from './attempts.ts';
import type { DeferReason } from './claim-loop.ts';
import { isBeating } from './heartbeat-watch.ts';
import {
  blockingEntryAt,
  entryAt,
  type Ledger,
  type LedgerEntry,
  mayBeRunning,
  toClaim,
  withAttempt,
} from './ledger.ts';
import type { Owner } from './owner.ts';
import { pruned } from './pruning.ts';
import { coveringEntry, oldestUnclaimed, withSchedule } from './slots.ts';
import type { AlreadyClaimed } from './types.ts';

export const DEFAULT_KEEP = 200;
/** The result of a transaction whose work failed, and left nothing behind. */
export const ROLLED_BACK = 'rolled back';

export const BUSY = {
  outcome: 'deferred',
  reason: 'job_running',
  message: 'another transaction is running this job',
} as const;

/** The slot is free if this owner proves dead. */
export type Watching = { readonly outcome: 'watching'; readonly entry: LedgerEntry };
export type Choice = number | AlreadyClaimed | DeferReason | Watching;

export interface ClaimRequest {
  readonly job: string;
  readonly slotMs: number;
  readonly retry: boolean;
  readonly keep: number;
  readonly inTransaction?: boolean;
  /** Only if there is more than one. */
  readonly attempts?: Attempts | undefined;
  /** It is recorded in the ledger, as in force from `sinceMs` if it is new there. */
  readonly schedule?: { readonly times: Schedule; readonly sinceMs: number } | undefined;
  /** The oldest unclaimed slot from this time on is claimed in place of `slotMs`, and only while no other runs. */
  readonly catchUpFromMs?: number | undefined;
  /** A person chose `slotMs`, so a nearby claim of another schedule does not count for it. */
  readonly isNamed?: boolean;
  /** `slotMs` only ends the window, and is not claimed if it lies outside that. */
  readonly onlyInWindow?: boolean;
  /** The claim waits until an earlier run shows life or proves dead, which a short wait for the job would never see. */
  readonly watchesEarlierRun?: boolean;
  onWatch?(entry: LedgerEntry): void;
  /** The ledger notes the store's risks, so that of many short-lived processes only one warns. */
  findRisks?(): Promise<readonly StoreRisk[]>;
  /** Asked again after each wait. It throws if the caller has gone. */
  deferReason(): DeferReason | null;
  readonly signal?: AbortSignal | undefined;
}

/** The same ledger if it needs no note. */
export function withNotes(
  stored: Ledger,
  { schedule, catchUpFromMs }: ClaimRequest,
  warnedOf?: readonly StoreRisk[],
): Ledger {
  const ledger = schedule ? withSchedule(stored, schedule.times, schedule.sinceMs, catchUpFromMs) : stored;
  return warnedOf && String(warnedOf) !== String(ledger.warnedOf ?? []) ? { ...ledger, warnedOf } : ledger;
}

/** The slot to claim, or why there is none. The ledger has its notes, and its unfinished entries are judged. */
export function chooseSlot(ledger: Ledger, request: ClaimRequest, nowMs = Date.now()): Choice {
  const { schedule, catchUpFromMs, attempts } = request;
  const refusal = (entry: LedgerEntry | null): AlreadyClaimed => ({
    outcome: 'already_claimed',
    claim: entry && toClaim(entry, ledger),
  });
  const catchesUp = schedule && catchUpFromMs !== undefined;
  const pending = pendingEntries(ledger, request.retry ? undefined : attempts, nowMs).filter(
    ({ slotMs }) => slotMs === request.slotMs || (slotMs < request.slotMs && schedule && !request.isNamed),
  );
  let slotMs = Math.min(
    (catchesUp ? oldestUnclaimed(ledger, schedule.times, catchUpFromMs, request.slotMs) : undefined) ?? Infinity,
    pending.find(({ retryAtMs }) => retryAtMs <= nowMs)?.slotMs ?? Infinity,
  );
  if (slotMs === Infinity) {
    slotMs = request.slotMs;
    const own = pending.find((entry) => entry.slotMs === slotMs);
    if (own) return retryPending(own, nowMs);
    const repeatsRollback = !!request.inTransaction && !schedule && !attempts;
    const retry = request.retry || (repeatsRollback && entryAt(ledger, slotMs)?.result === ROLLED_BACK);
    let blocking = blockingEntryAt(ledger, slotMs, retry);
    if (retry && blocking && mayBeRunning(blocking) && !isBeating(blocking))
      return { outcome: 'watching', entry: blocking };
    if (blocking === undefined && schedule && !request.isNamed)
      blocking = coveringEntry(ledger, schedule.times, slotMs);
    if (blocking !== undefined || request.onlyInWindow) return refusal(blocking ?? null);
  }
  // Either can make two slots due together.
  const running = (catchesUp || (schedule && attempts)) && ledger.entries.find(mayBeRunning);
  if (!running) return slotMs;
  if (request.watchesEarlierRun && !isBeating(running)) return { outcome: 'watching', entry: running };
  const message = `its run for ${new Date(running.slotMs).toISOString()} is still going on ${running.owner.host}`;
  return { outcome: 'deferred', reason: 'job_running', message };
}

const retryPending = ({ attempt, owner, retryAtMs }: PendingEntry, nowMs: number): DeferReason => ({
  ...{ outcome: 'deferred', reason: 'retry_pending', earlyByMs: retryAtMs - nowMs },
  message: `attempt ${attempt} failed on ${owner.host}, and the next is due at ${new Date(retryAtMs).toISOString()}`,
});

export function newEntry(ledger: Ledger, slotMs: number, owner: Owner): LedgerEntry {
  const numbers = { token: ledger.lastToken + 1, attempt: (entryAt(ledger, slotMs)?.attempt ?? 0) + 1 };
  return { slotMs, state: 'running', ...numbers, owner, startedAtMs: Date.now(), durationMs: null, result: null };
}

export const withClaim = (ledger: Ledger, entry: LedgerEntry, { keep, schedule }: ClaimRequest): Ledger =>
  pruned(withAttempt(ledger, entry), keep, schedule?.times);
