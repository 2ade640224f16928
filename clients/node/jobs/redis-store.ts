import { risksOf } from '../redis/risks.ts';
import { script } from '../redis/script.ts';
import { serverOf } from '../redis/server.ts';
import { lockGates } from './lock-gate.ts';
import { hasExitedHere, type Owner } from './owner.ts';
import { HEARTBEAT_TTL_MS, type Store } from './store.ts';

// The ledger has no TTL, which a forward step on the Redis host would expire.
const READ = script(
  `local fields = redis.call('hmget', KEYS[1], 'revision', 'ledger')\nreturn {fields[1] or '0', fields[2] or ''}`,
);
const PROPOSE = script(`
if (redis.call('hget', KEYS[1], 'revision') or '0') ~= ARGV[1] then return 0 end
redis.call('hset', KEYS[1], 'revision', ARGV[1] + 1, 'ledger', ARGV[2])
return 1`);
const SET_HEARTBEAT = script(`redis.call('set', KEYS[1], 1, 'px', ARGV[1])\nreturn 0`);
const DELETE_HEARTBEAT = script(`return redis.call('del', KEYS[1])`);
const READ_HEARTBEAT = script(`local now = redis.call('time')\nreturn {now[1], now[2], redis.call('pttl', KEYS[1])}`);

export const LEDGER_PREFIX = 'clockwarden:v1:job:';
const heartbeatOf = ({ id }: Pick<Owner, 'id'>): string[] => [`clockwarden:v1:alive:${id}`];

const msOf = ([seconds, microseconds]: unknown[]): number =>
  Number(seconds) * 1000 + Math.round(Number(microseconds) / 1000);

export const redisStore = (redis: object, server = serverOf(redis)): Store => ({
  gates: (settings) => lockGates({ redis, ...settings }),
  // A script needs a key, which on a cluster chooses the node.
  timeMs: async () => msOf((await server.run(READ_HEARTBEAT, heartbeatOf({ id: '' }), [])) as unknown[]),
  risks: (job) => risksOf(server, LEDGER_PREFIX + job),
  ledgerOf: (job) => ({
    async read() {
      const [revision, text] = (await server.run(READ, [LEDGER_PREFIX + job], [])) as unknown[];
      return { revision: Number(revision), text: String(text) || null };
    },
    propose: async (onRevision, text) =>
      Number(await server.run(PROPOSE, [LEDGER_PREFIX + job], [String(onRevision), text])) === 1,
    async stayAlive(owner) {
      const heartbeat = () => server.run(SET_HEARTBEAT, heartbeatOf(owner), [String(HEARTBEAT_TTL_MS)]);
      await heartbeat();
      return { heartbeat, end: () => server.run(DELETE_HEARTBEAT, heartbeatOf(owner), []) };
    },
    async lifeOf(owner) {
      if (hasExitedHere(owner)) return false;
      const answer = (await server.run(READ_HEARTBEAT, heartbeatOf(owner), [])) as unknown[];
      const [storeMs, leftMs] = [msOf(answer), Number(answer[2])];
      return { storeMs, heartbeatMs: leftMs < 0 ? null : storeMs + leftMs - HEARTBEAT_TTL_MS };
    },
  }),
});
