import type { Redis } from 'ioredis';
import { UsageError } from '../base/errors.ts';
import { formatDuration } from '../base/text/duration.ts';
import { formatTable } from '../base/text/table.ts';
import { withoutSecrets } from '../clients/node/errors.ts';
import { inTime } from '../clients/node/waiting.ts';
import { redisUrlOf, type StoreFlags } from '../tools/store/location.ts';
import { connectRedis, mastersOf } from '../tools/store/redis-connection.ts';

interface HeldLock {
  readonly name: string;
  readonly holder: string;
  readonly holds: number;
  /** Null for a lock that will never expire. */
  readonly ttlMs: number | null;
}

const REQUEST_MS = 3000;
const UUID_OWNER = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}:/;

export async function runLocks(flags: StoreFlags & { readonly match: string; readonly json?: boolean }): Promise<void> {
  const url = redisUrlOf(flags);
  if (url === null) throw new UsageError('name the server with --redis URL, --redis-file or CLOCKWARDEN_REDIS');
  const { client, trouble } = await connectRedis(url);
  // SCAN can give a key twice.
  const byName = new Map<string, HeldLock>();
  try {
    for (const server of await inTime(REQUEST_MS, mastersOf(client))) {
      for await (const lock of locksOn(server, flags.match)) byName.set(lock.name, lock);
    }
  } catch (error) {
    throw error instanceof UsageError
      ? error
      : new UsageError(`cannot read Redis (${trouble() ?? withoutSecrets(error)}); check --redis`);
  } finally {
    client.disconnect();
  }

  const locks = [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  const rows = locks.map(({ name, holder, holds, ttlMs }) => [
    name,
    holder,
    holds,
    ttlMs === null ? 'for ever' : formatDuration(ttlMs),
  ]);
  if (flags.json) console.log(JSON.stringify({ locks }));
  else
    console.log(
      rows.length > 0 ? formatTable([['LOCK', 'HOLDER', 'HOLDS', 'TIME LEFT'], ...rows]) : 'No locks are held.',
    );
}

/** Nothing marks a hash as a lock but its shape: one field that holds a count, with a TTL or Redisson's kind of owner. */
async function* locksOn(server: Redis, pattern: string): AsyncGenerator<HeldLock> {
  const read = async (name: string): Promise<HeldLock[]> => {
    // A key can go, or change its type, while it is read.
    if ((await server.hlen(name).catch(() => 0)) !== 1) return [];
    const [fields, pttl] = await Promise.all([server.hgetall(name).catch(() => ({})), server.pttl(name)]);
    return Object.entries(fields)
      .filter(
        ([holder, holds]) => /^[1-9]\d{0,8}$/.test(holds) && (pttl >= 0 || (pttl === -1 && UUID_OWNER.test(holder))),
      )
      .map(([holder, holds]) => ({ name, holder, holds: Number(holds), ttlMs: pttl < 0 ? null : pttl }));
  };
  let cursor = '0';
  do {
    const [next, names] = await inTime(
      REQUEST_MS,
      server.scan(cursor, 'MATCH', pattern, 'COUNT', 1000, 'TYPE', 'hash'),
    );
    yield* (await inTime(REQUEST_MS, Promise.all(names.map(read)))).flat();
    cursor = next;
  } while (cursor !== '0');
}
