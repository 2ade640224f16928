// For how long a lock in SQL has shown no heartbeat.
import { systemClocks } from '../../../base/clocks.ts';
import { instant } from '../../../base/instant.ts';
import type { RowKey, Rows } from '../sql/table.ts';
import { monotonicClockName } from './clock-name.ts';

interface SilenceRow {
  readonly version: 1;
  readonly state: string;
  /** By the name of a monotonic clock. */
  readonly firstSeen: Readonly<Record<string, { readonly monotonicMs: number; readonly wallMs: number }>>;
}

const MOST_WATCHED = 10_000;

/** A process may end before a TTL has passed, so it leaves the time of its first look for the next one on its host. */
async function watchedOnHostMs(table: Rows, key: RowKey, state: string): Promise<number> {
  const [clockName, now] = [monotonicClockName(), { monotonicMs: systemClocks.monotonicMs(), wallMs: Date.now() }];
  if (clockName === null) return 0;
  const { revision, text } = await table.read(key);
  const row: SilenceRow | null = JSON.parse(text ?? 'null');
  const firstSeen = row?.version === 1 && row.state === state ? row.firstSeen : {};
  const first = firstSeen[clockName];
  if (first) return Math.max(0, Math.min(now.monotonicMs - first.monotonicMs, now.wallMs - first.wallMs)) || 0;
  const noted: SilenceRow = { version: 1, state, firstSeen: { ...firstSeen, [clockName]: now } };
  await table.propose(key, revision, JSON.stringify(noted));
  return 0;
}

/** `state` is what a read of the lock has just shown. Only for a lock that `mayBeDead` is anything written. */
export function watching(table: Rows): (name: string, state: string, mayBeDead: boolean) => Promise<number> {
  const watched = new Map<string, { readonly state: string; readonly since: number }>();
  return async (name, state, mayBeDead) => {
    const [watch, now] = [watched.get(name), instant()];
    if (watch?.state === state) return now - watch.since;
    const earlierMs = mayBeDead ? await watchedOnHostMs(table, ['watch', name], state).catch(() => 0) : 0;
    if (watched.size >= MOST_WATCHED) watched.delete(watched.keys().next().value ?? '');
    watched.set(name, { state, since: now - earlierMs });
    return earlierMs;
  };
}
