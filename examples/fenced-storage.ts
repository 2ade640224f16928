// Storage that refuses a stale holder. The check and the write must be one atomic step, in the storage itself.
import type { Lease } from 'clockwarden';
import type { Redis } from 'ioredis';

// An equal token from another owner means that the lock's Redis has lost data, and has given one token out twice.
const APPEND_IF_CURRENT = `
local newest = redis.call('hmget', KEYS[1], 'token', 'owner')
local token, highest = tonumber(ARGV[1]), tonumber(newest[1] or 0)
if token < highest or (token == highest and ARGV[2] ~= newest[2]) then return 0 end
redis.call('hset', KEYS[1], 'token', ARGV[1], 'owner', ARGV[2])
redis.call('rpush', KEYS[2], ARGV[3])
return 1`;

/** Adds an entry to an account's ledger, unless a later holder of its lock has written there. Resolves to whether it did. */
export async function appendFenced(
  storage: Redis,
  account: string,
  { token, owner }: Pick<Lease, 'token' | 'owner'>,
  entry: string,
): Promise<boolean> {
  return (
    (await storage.eval(APPEND_IF_CURRENT, 2, `fence:{${account}}`, `ledger:{${account}}`, token, owner, entry)) === 1
  );
}
