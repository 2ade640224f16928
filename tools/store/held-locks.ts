// The locks that are held in a store. A gate is a lock.
import type { Redis } from 'ioredis';
import { UsageError } from '../../base/errors.ts';
import { withoutSecrets } from '../../clients/node/errors.ts';
import { heldSqlLocks } from '../../clients/node/locks/sql-lock.ts';
import { inTime } from '../../clients/node/waiting.ts';
import { connectRedis, mastersOf } from './redis-connection.ts';
import { connectSql } from './sql-connection.ts';

export interface HeldLock {
  readonly name: string;
  readonly holder: string;
  readonly holds: number;
  /** In Redis what is left, or null for a lock that will never expire. In SQL the whole TTL. */
  readonly ttlMs: number | null;
}

const REQUEST_MS = 3000;
const UUID_OWNER = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}:/;

export async function locksInSql(url: string, pattern: string) {
  const fits = globOf(pattern);
  const { store, close } = await connectSql(url);
  try {
    return (await inTime(REQUEST_MS, heldSqlLocks(store.table)))
      .filter(({ name }) => fits.test(name))
      .map(({ name, owner, ttlMs, token }) => ({ name, holder: String(owner), holds: 1, ttlMs, token }));
  } catch (error) {
    throw new UsageError(`cannot read the database (${withoutSecrets(error)}); check --store`);
  } finally {
    await inTime(REQUEST_MS, close()).catch(() => {});
  }
}

/** As Redis reads it, in which a "*" matches a "/" too. */
function globOf(pattern: string): RegExp {
  const literal = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  const source = pattern.replace(/(\*+)|(\?)|\[(\^?)([^\]]+)\]|\\?(.)/gsu, (_, stars, one, not, set, other) => {
    if (stars || one) return stars ? '.*' : '.';
    return set ? `[${not}${set.replace(/[^-]/gu, literal)}]` : literal(other);
  });
  try {
    return new RegExp(`^${source}$`, 'su');
  } catch {
    throw new UsageError('--match has a range that runs backwards');
  }
}

export async function locksInRedis(url: string, pattern: string): Promise<HeldLock[]> {
  const { client, trouble } = await connectRedis(url);
  // SCAN can give a key twice.
  const byName = new Map<string, HeldLock>();
  try {
    for (const server of await inTime(REQUEST_MS, mastersOf(client))) {
      for await (const lock of locksOn(server, pattern)) byName.set(lock.name, lock);
    }
  } catch (error) {
    throw error instanceof UsageError
      ? error
      : new UsageError(`cannot read Redis (${trouble() ?? withoutSecrets(error)}); check --redis`);
  } finally {
    client.disconnect();
  }
  return [...byName.values()];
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
