// Whether the owner of an unfinished claim is dead, on this process's monotonic clock. The store's clock gives only a label.
import type { LedgerEntry } from './ledger.ts';
import { HEARTBEAT_GAP_MS, HEARTBEAT_TTL_MS, type HeartbeatReading } from './store.ts';

interface Watch {
  readonly heartbeatMs: number;
  readonly hasChanged: boolean;
  readonly silentMs: number;
  readonly lookedAt: number;
}

/** Redis gives a heartbeat as the sum of two readings of its clock. */
const SAME_WITHIN_MS = 500;
/** An owner of another release may send its first heartbeat 2 s after its claim, and safe clocks differ a little. */
const JUST_STARTED_MS = 5000;
const FORGET_AFTER_MS = 10 * HEARTBEAT_TTL_MS;

/** By owner, which is unique to a claim. The one looked at last comes last. */
const watches = new Map<string, Watch>();

const differs = (heartbeatMs: number | null, fromMs: number): boolean =>
  heartbeatMs !== null && Math.abs(heartbeatMs - fromMs) > SAME_WITHIN_MS;

function look(id: string, heartbeatMs: number | null, at: number, isSure: boolean): Watch {
  for (const [other, { lookedAt }] of watches) {
    if (at - lookedAt < FORGET_AFTER_MS) break;
    watches.delete(other);
  }
  const last = watches.get(id);
  let watch: Watch = { heartbeatMs: heartbeatMs ?? 0, hasChanged: isSure || !!last, silentMs: 0, lookedAt: at };
  // An owner cannot show life while the store is down, so a long time between two looks does not count.
  if (last && !isSure && !differs(heartbeatMs, last.heartbeatMs))
    watch = { ...last, silentMs: last.silentMs + Math.min(at - last.lookedAt, HEARTBEAT_GAP_MS), lookedAt: at };
  watches.delete(id);
  watches.set(id, watch);
  return watch;
}

/** The unfinished entry after one more look at its owner: it has `lastHeartbeatMs` if the owner is dead. */
export function judged(entry: LedgerEntry, life: boolean | HeartbeatReading, at: number): LedgerEntry {
  if (life === false) return { ...entry, state: 'abandoned', lastHeartbeatMs: entry.lastHeartbeatMs ?? 0 };
  const { heartbeatMs, storeMs } = life === true ? { heartbeatMs: 0, storeMs: 0 } : life;
  const watch = look(entry.owner.id, heartbeatMs, at, life === true);
  if (watch.silentMs >= HEARTBEAT_TTL_MS) return { ...entry, state: 'abandoned', lastHeartbeatMs: watch.heartbeatMs };
  if (entry.lastHeartbeatMs !== undefined && !watch.hasChanged && !differs(heartbeatMs, entry.lastHeartbeatMs))
    return { ...entry, state: 'abandoned' };
  const isFresh =
    heartbeatMs === null
      ? Math.abs(Date.now() - entry.startedAtMs) < JUST_STARTED_MS
      : Math.abs(storeMs - heartbeatMs) < HEARTBEAT_TTL_MS;
  return { ...entry, state: isFresh ? 'running' : 'abandoned', lastHeartbeatMs: undefined };
}

/** Its owner showed life just before the last look. */
export function isBeating({ owner }: LedgerEntry): boolean {
  const watch = watches.get(owner.id);
  return !!watch?.hasChanged && watch.silentMs < HEARTBEAT_GAP_MS;
}
