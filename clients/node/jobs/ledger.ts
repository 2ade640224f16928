// A job's claims, as they are stored. Every release carries along a field that it does not know.
// Any other change to this format takes a new version, and a migration.
import { StoreError } from '../errors.ts';
import type { StoreRisk } from '../store-risks.ts';
import type { Owner } from './owner.ts';
import { CLAIM_STATES, type Claim } from './types.ts';

export interface LedgerEntry {
  readonly slotMs: number;
  readonly state: Claim['state'];
  readonly token: number;
  readonly attempt: number;
  readonly owner: Owner;
  readonly startedAtMs: number;
  readonly durationMs: number | null;
  readonly result: string | null;
  /** Its owner was found dead with this heartbeat, or with none if it is 0. */
  readonly lastHeartbeatMs?: number | undefined;
  /** It failed with attempts left, and the next is due then. */
  readonly retryAtMs?: number | undefined;
}

/** Both ends are included. */
export interface Range {
  readonly fromMs: number;
  readonly toMs: number;
}

export interface RecordedSchedule {
  readonly cron: string;
  readonly zone: string;
  /** No earlier slot is caught up, or counts as missed. */
  readonly sinceMs: number;
}

export interface Ledger {
  readonly version: 1;
  readonly lastToken: number;
  /** The newest slot whose entry has been dropped. It and all before it count as claimed, except the missed. */
  readonly claimedThroughMs: number | null;
  /** By slot, oldest first. */
  readonly entries: readonly LedgerEntry[];
  /** The attempts that a retry has replaced. */
  readonly superseded?: readonly LedgerEntry[] | undefined;
  /** Where no slot was ever claimed, up to `claimedThroughMs`. Oldest first. */
  readonly missed?: readonly Range[] | undefined;
  /** The entries with no success, and the missed ranges, that are no longer kept. */
  readonly dropped?: { readonly count: number; readonly throughMs: number } | undefined;
  /** Null once the job has been retired. */
  readonly schedule?: RecordedSchedule | null | undefined;
  /** The risks of the store that `run` has warned of. */
  readonly warnedOf?: readonly StoreRisk[];
}

const isTime = (ms: unknown): boolean => typeof ms === 'number' && Math.abs(ms) <= 8.64e15;

const isEntry = (entry: LedgerEntry | null): boolean =>
  isTime(entry?.slotMs) &&
  isTime(entry?.startedAtMs) &&
  CLAIM_STATES.some((state) => state === entry?.state) &&
  typeof entry?.owner?.id === 'string' &&
  (entry.retryAtMs === undefined || isTime(entry.retryAtMs)) &&
  [entry.token, entry.attempt, entry.owner.pid].every((number) => Number.isSafeInteger(number) && number > 0);

const isSchedule = ({ cron, zone, sinceMs }: RecordedSchedule): boolean =>
  typeof cron === 'string' && typeof zone === 'string' && isTime(sinceMs);

/** A ledger that cannot be read stops the job. Starting afresh could run a slot twice. */
export function parseLedger(text: string | null): Ledger {
  if (text === null) return { version: 1, lastToken: 0, claimedThroughMs: null, entries: [] };
  let ledger: Ledger | null = null;
  try {
    ledger = JSON.parse(text.replace(/^\ufeff/, ''));
  } catch {
    // Refused below.
  }
  if (typeof ledger?.version === 'number' && ledger.version !== 1) {
    throw new StoreError(`the claims are of format version ${ledger.version}; upgrade clockwarden`);
  }
  const isWhole =
    ledger?.version === 1 &&
    Number.isSafeInteger(ledger.lastToken) &&
    (ledger.claimedThroughMs === null || isTime(ledger.claimedThroughMs)) &&
    [ledger.entries, ledger.superseded ?? []].every((list) => Array.isArray(list) && list.every(isEntry)) &&
    Array.isArray(ledger.missed ?? []) &&
    (ledger.missed ?? []).every((range) => isTime(range?.fromMs) && isTime(range.toMs)) &&
    Array.isArray(ledger.warnedOf ?? []) &&
    (!ledger.schedule || isSchedule(ledger.schedule));
  if (!ledger || !isWhole)
    throw new StoreError('the claims are damaged; restore them, or move them away to begin again');
  return ledger;
}

export const entryAt = (ledger: Ledger, slotMs: number): LedgerEntry | undefined =>
  ledger.entries.find((entry) => entry.slotMs === slotMs);

export const attemptsIn = (ledger: Ledger): LedgerEntry[] => [...ledger.entries, ...(ledger.superseded ?? [])];

const earlierAttemptsAt = (ledger: Ledger, slotMs: number): LedgerEntry[] =>
  ledger.superseded?.filter((entry) => entry.slotMs === slotMs) ?? [];

/** An attempt that was taken for dead can still succeed, and then the slot is done, whatever came of its retry. */
export const successOf = (ledger: Ledger, entry: LedgerEntry): LedgerEntry | undefined =>
  [entry, ...earlierAttemptsAt(ledger, entry.slotMs)].find(({ state }) => state === 'succeeded');

/** Its `state` is only a label, which rests on the store's clock. */
export const mayBeRunning = (entry: LedgerEntry): boolean =>
  entry.durationMs === null && entry.lastHeartbeatMs === undefined;

const holds = ({ fromMs, toMs }: Range, slotMs: number): boolean => fromMs <= slotMs && slotMs <= toMs;

/** For a slot with no entry. */
const countsAsClaimed = ({ claimedThroughMs, missed = [] }: Ledger, slotMs: number): boolean =>
  slotMs <= (claimedThroughMs ?? -Infinity) && !missed.some((range) => holds(range, slotMs));

/** What stands in the way of claiming a slot: an attempt, null if that has been dropped, or undefined for nothing. */
export function blockingEntryAt(ledger: Ledger, slotMs: number, retry: boolean): LedgerEntry | null | undefined {
  const entry = entryAt(ledger, slotMs);
  if (entry) return successOf(ledger, entry) ?? (retry && !mayBeRunning(entry) ? undefined : entry);
  return countsAsClaimed(ledger, slotMs) ? null : undefined;
}

const isRange = ({ fromMs, toMs }: Range): boolean => fromMs <= toMs;

const withoutSlot = (ranges: readonly Range[], slotMs: number): Range[] =>
  ranges
    .flatMap((range) =>
      holds(range, slotMs)
        ? [
            { ...range, toMs: slotMs - 1 },
            { ...range, fromMs: slotMs + 1 },
          ]
        : range,
    )
    .filter(isRange);

/** Where the ledger shows that no slot was claimed, but for its entries. Oldest first. */
export const openRanges = ({ missed = [], claimedThroughMs }: Ledger): Range[] => [
  ...missed,
  { fromMs: (claimedThroughMs ?? -Infinity) + 1, toMs: Infinity },
];

/** The attempt with the highest token is its slot's entry. Other slots are left as they are. */
function withAttemptsAt(ledger: Ledger, slotMs: number, change: (attempts: LedgerEntry[]) => LedgerEntry[]): Ledger {
  const wasFirst = entryAt(ledger, slotMs)?.attempt === 1;
  const isHere = (entry: LedgerEntry) => entry.slotMs === slotMs;
  const attempts = change(attemptsIn(ledger).filter(isHere)).sort((a, b) => a.token - b.token);
  const entries = [...ledger.entries.filter((entry) => !isHere(entry)), ...attempts.slice(-1)];
  const superseded = [...(ledger.superseded ?? []).filter((entry) => !isHere(entry)), ...attempts.slice(0, -1)];
  const missed = withoutSlot(ledger.missed ?? [], slotMs);
  if (attempts.length === 0 && wasFirst && slotMs <= (ledger.claimedThroughMs ?? -Infinity))
    missed.push({ fromMs: slotMs, toMs: slotMs });
  return {
    ...ledger,
    missed: missed.length > 0 ? missed.sort((a, b) => a.fromMs - b.fromMs) : undefined,
    lastToken: Math.max(ledger.lastToken, attempts.at(-1)?.token ?? 0),
    entries: entries.sort((a, b) => a.slotMs - b.slotMs),
    superseded: superseded.length > 0 ? superseded : undefined,
  };
}

const others = (attempts: LedgerEntry[], { owner }: LedgerEntry) =>
  attempts.filter((each) => each.owner.id !== owner.id);

/** Adds an attempt, or changes the one of the same owner. */
export const withAttempt = (ledger: Ledger, attempt: LedgerEntry): Ledger =>
  withAttemptsAt(ledger, attempt.slotMs, (attempts) => [...others(attempts, attempt), attempt]);

export const withoutAttempt = (ledger: Ledger, attempt: LedgerEntry): Ledger =>
  withAttemptsAt(ledger, attempt.slotMs, (attempts) => others(attempts, attempt));

/** The same ledger, unless it lacks something that an earlier reading of it had. */
export function withLostRestored(stored: Ledger, seen: Ledger): Ledger {
  const bySlot = new Map(stored.entries.map((entry) => [entry.slotMs, entry]));
  const isLost = (entry: LedgerEntry): boolean => {
    const now = bySlot.get(entry.slotMs);
    if (now?.owner.id === entry.owner.id) return now.durationMs === null && entry.durationMs !== null;
    if (now ? now.token > entry.token : countsAsClaimed(stored, entry.slotMs)) return false;
    // An unfinished claim may have been taken back by its owner, but its token is never given out again.
    const isTokenFree = stored.lastToken < entry.token || stored.entries.some(({ token }) => token === entry.token);
    return entry.durationMs !== null || isTokenFree;
  };
  const lost = seen.entries.filter(isLost);
  if (lost.length === 0 && stored.lastToken >= seen.lastToken) return stored;
  const [further, other] =
    (stored.claimedThroughMs ?? -Infinity) > (seen.claimedThroughMs ?? -Infinity) ? [stored, seen] : [seen, stored];
  // A slot is missed only if neither has had a claim for it.
  const inBoth = (further.missed ?? []).flatMap((one) =>
    openRanges(other).map(({ fromMs, toMs }) => ({
      fromMs: Math.max(one.fromMs, fromMs),
      toMs: Math.min(one.toMs, toMs),
    })),
  );
  const missed = other.entries.reduce((ranges, { slotMs }) => withoutSlot(ranges, slotMs), inBoth.filter(isRange));
  return lost
    .flatMap((entry) => [...earlierAttemptsAt(seen, entry.slotMs), entry])
    .reduce(withAttempt, {
      ...seen,
      ...stored,
      lastToken: Math.max(stored.lastToken, seen.lastToken),
      ...{ claimedThroughMs: further.claimedThroughMs, dropped: further.dropped },
      missed: missed.length > 0 ? missed : undefined,
    });
}

/** It rises with the slot, and then with the attempt. It is a safe integer until the year 2255. */
export const slotTokenOf = ({ slotMs, attempt }: LedgerEntry): number => slotMs * 1000 + Math.min(attempt, 999);

/** With a ledger, it has the earlier attempts at its slot, if there were any. */
export function toClaim(entry: LedgerEntry, ledger?: Ledger): Claim {
  const { slotMs, state, token, attempt, owner, startedAtMs, durationMs, result, retryAtMs } = entry;
  const earlier = ledger ? earlierAttemptsAt(ledger, slotMs).filter((other) => other.token < token) : [];
  return {
    slot: new Date(slotMs).toISOString(),
    state,
    token,
    attempt,
    host: owner.host,
    pid: owner.pid,
    startedAt: new Date(startedAtMs).toISOString(),
    durationMs,
    result,
    ...(retryAtMs !== undefined && { retryAt: new Date(retryAtMs).toISOString() }),
    ...(earlier.length > 0 && { earlierAttempts: earlier.map((other) => toClaim(other)) }),
  };
}
