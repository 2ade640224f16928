import { UsageError } from '../base/errors.ts';
import { formatDuration } from '../base/text/duration.ts';
import { formatTable } from '../base/text/table.ts';
import { type HeldLock, locksInRedis, locksInSql } from '../tools/store/held-locks.ts';
import { lockStoreUrlOf, type StoreFlags } from '../tools/store/location.ts';
import { isSqlUrl } from '../tools/store/open.ts';

const DEAD_HOLDERS = 'In SQL, a holder that has died is listed until another takes its lock.';

export async function runLocks(flags: StoreFlags & { readonly match: string; readonly json?: boolean }): Promise<void> {
  const url = lockStoreUrlOf(flags);
  if (url === null) throw new UsageError('name the store with --store URL, --store-file or CLOCKWARDEN_STORE');
  const isSql = isSqlUrl(url);
  const locks: HeldLock[] = await (isSql ? locksInSql : locksInRedis)(url, flags.match);
  locks.sort((a, b) => (a.name < b.name ? -1 : 1));
  if (flags.json) return console.log(JSON.stringify({ locks }));
  if (locks.length === 0) return console.log('No locks are held.');
  const rows = locks.map(({ name, holder, holds, ttlMs }) => [
    name,
    holder,
    holds,
    ttlMs === null ? 'for ever' : formatDuration(ttlMs),
  ]);
  console.log(formatTable([['LOCK', 'HOLDER', 'HOLDS', isSql ? 'TTL' : 'TIME LEFT'], ...rows]));
  if (isSql) console.log(`\n${DEAD_HOLDERS}`);
}
