// When a slot that has failed is tried again. Nothing here does I/O or reads a clock.
import { type Ledger, type LedgerEntry, successOf } from './ledger.ts';

export interface Attempts {
  /** With the first. */
  readonly most: number;
  readonly backoffMs: number;
  readonly maxLateMs?: number | undefined;
}

export type PendingEntry = LedgerEntry & { readonly retryAtMs: number };

export const MOST_ATTEMPTS = 100;
export const DEFAULT_BACKOFF_MS = 30_000;
const DOUBLES_UP_TO_MS = 3_600_000;

/** The failure, with the time of the next attempt if one is left. The clock may have stepped during the work, so it is not read. */
export function withRetryTime(failed: LedgerEntry, attempts: Attempts | undefined): LedgerEntry {
  if (!attempts || failed.attempt >= attempts.most) return failed;
  const { backoffMs, maxLateMs = Infinity } = attempts;
  const waitMs = Math.max(backoffMs, Math.min(backoffMs * 2 ** (failed.attempt - 1), DOUBLES_UP_TO_MS));
  const retryAtMs = failed.startedAtMs + Math.ceil((failed.durationMs ?? 0) + waitMs);
  return retryAtMs - failed.slotMs <= maxLateMs ? { ...failed, retryAtMs } : failed;
}

/** From the end of an attempt to the next. Null if there is none. */
export const backoffAfter = ({ retryAtMs, startedAtMs, durationMs }: LedgerEntry): number | null =>
  retryAtMs === undefined ? null : retryAtMs - startedAtMs - (durationMs ?? 0);

function withAttemptsLeft(ledger: Ledger, attempts: Attempts | undefined): PendingEntry[] {
  if (!attempts) return [];
  return ledger.entries.filter(
    (entry): entry is PendingEntry =>
      entry.retryAtMs !== undefined && entry.attempt < attempts.most && !successOf(ledger, entry),
  );
}

const isTooLate = ({ slotMs }: LedgerEntry, attempts: Attempts | undefined, nowMs: number): boolean =>
  nowMs - slotMs > (attempts?.maxLateMs ?? Infinity);

/** The failures that these attempts would follow up, now or later. Oldest slot first. */
export const pendingEntries = (ledger: Ledger, attempts: Attempts | undefined, nowMs: number): PendingEntry[] =>
  withAttemptsLeft(ledger, attempts).filter((entry) => !isTooLate(entry, attempts, nowMs));

/** Those whose next attempt was held up until it was too late. */
export const expiredEntries = (ledger: Ledger, attempts: Attempts | undefined, nowMs: number): PendingEntry[] =>
  withAttemptsLeft(ledger, attempts).filter((entry) => isTooLate(entry, attempts, nowMs));
