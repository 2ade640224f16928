// A lock in SQL, with no wall clock. The holder raises its row's revision. A contender that has seen one revision for a
// whole TTL, on its own monotonic clock, may take the lock over.
import { StoreError, withoutSecrets } from '../errors.ts';
import type { RowKey, Rows, Table } from '../sql/table.ts';
import { inTime } from '../waiting.ts';
import { type Acquisition, type Attempt, newLockOwner } from './acquisition.ts';
import { watching } from './sql-silence.ts';

interface LockRow {
  readonly version: 1;
  readonly token: number;
  /** Null while it is free. */
  readonly owner: string | null;
  readonly ttlMs: number;
  /** The holder's wall clock. It only says when a contender should begin to note what it sees. */
  readonly takenAtMs: number;
}

/** No release is announced, so a waiter asks this often. */
const POLL_MS = 100;

function parseRow(text: string | null): LockRow {
  if (text === null) return { version: 1, token: 0, owner: null, ttlMs: 0, takenAtMs: 0 };
  try {
    const row: LockRow = JSON.parse(text);
    if (row.version === 1 && Number.isSafeInteger(row.token) && row.ttlMs >= 0 && row.owner !== undefined) return row;
  } catch {
    // Refused below.
  }
  throw new StoreError("the lock's row is damaged, or newer than this release");
}

/** Each row that has an owner. Only a contender's watch can tell whether that is still alive. */
export async function heldSqlLocks(table: Table): Promise<(LockRow & { readonly name: string })[]> {
  const rows = await table.select('name, document', 'WHERE kind = ?', ['lock']);
  return rows.map(([name, text]) => ({ ...parseRow(String(text)), name: String(name) })).filter(({ owner }) => owner);
}

export function sqlAcquisitions(table: Rows): (name: string, ttlMs: number) => Acquisition {
  const unchangedForMs = watching(table);

  return (name, ttlMs) => {
    const [key, owner]: [RowKey, string] = [['lock', name], newLockOwner()];
    let own: LockRow | undefined;
    let taking: Promise<unknown> = Promise.resolve();
    let isReleased = false;

    async function take(): Promise<Attempt> {
      const { revision, text } = await table.read(key);
      const row = parseRow(text);
      const [state, mayBeDead] = [`${revision} ${row.owner}`, Date.now() - row.takenAtMs > row.ttlMs];
      const leftMs = row.owner === null ? 0 : row.ttlMs - (await unchangedForMs(name, state, mayBeDead));
      if (leftMs > 0 || isReleased) return { reason: 'held', expiresInMs: Math.min(leftMs, POLL_MS) };
      own = { version: 1, token: row.token + 1, owner, ttlMs: Math.ceil(ttlMs), takenAtMs: Date.now() };
      if (await table.propose(key, revision, JSON.stringify(own))) return { token: own.token };
      own = undefined;
      return { reason: 'held', expiresInMs: POLL_MS };
    }

    const write = async (row: Partial<LockRow>) =>
      own ? table.replace(key, 'document', JSON.stringify(own), JSON.stringify({ ...own, ...row })) : null;

    return {
      owner,
      take(timeoutMs) {
        const attempt = take();
        taking = attempt.catch(() => {});
        return inTime(timeoutMs, attempt).catch((error: unknown) => ({
          reason: 'store_unavailable',
          failure: withoutSecrets(error),
        }));
      },
      renew: () => write({}).catch(() => null),
      setHolds() {},
      release(timeoutMs) {
        isReleased = true;
        // A request that is granted late is released once it has been answered.
        return inTime(
          timeoutMs,
          taking.then(() => write({ owner: null })),
        ).catch(() => null);
      },
    };
  };
}
