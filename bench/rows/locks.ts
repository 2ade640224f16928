import { Redlock } from '@sesamecare-oss/redlock';
import { Mutex } from 'redis-semaphore';
import { ACQUIRE, RELEASE } from '../../clients/node/locks/layout.ts';
import { ClockGuard, Locks } from '../../dist/esm/clients/node/index.js';
import { ioRedis, startRedis } from '../../test/rig/redis.ts';
import { usualHost } from '../host.ts';
import { alternate, atLeast, compare, ROUNDS } from '../measure.ts';

const TTL_MS = 30_000;
const ROUND_MS = 100;

/** Each worker takes and releases a lock of its own, as a service does that locks each order. */
async function cyclesPerSecond(cycle, inFlight) {
  let cycles = 0;
  const startMs = performance.now();
  const worker = async (_, index) => {
    for (const name = `lock:order:${index}`; performance.now() - startMs < ROUND_MS; cycles++) await cycle(name);
  };
  await Promise.all(Array.from({ length: inFlight }, worker));
  return (cycles * 1e3) / (performance.now() - startMs);
}

export async function locks(rig) {
  const clock = await ClockGuard.connect({ url: (await usualHost(rig)).agent.url });
  rig.defer(() => clock.close());
  const redis = ioRedis(rig, (await startRedis(rig)).url);
  const [ours, redlock] = [new Locks({ redis, clock }), new Redlock([redis], { retryCount: 0 })];
  const cycles = {
    ours: async (name) => (await ours.acquire(name, { ttlMs: TTL_MS })).lease.release(),
    '@sesamecare-oss/redlock': async (name) => (await redlock.acquire([name], TTL_MS)).release(),
    async 'redis-semaphore'(name) {
      const mutex = new Mutex(redis, name, { lockTimeout: TTL_MS, acquireAttemptsLimit: 1 });
      await mutex.acquire();
      await mutex.release();
    },
    // The least that a fenced lock can do: its two scripts, with no time limit, watchdog or look at the clock.
    async bare(name) {
      await redis.evalsha(ACQUIRE.sha, 2, name, 'fence', 'owner', TTL_MS);
      await redis.evalsha(RELEASE.sha, 1, name, 'owner', 'channel');
    },
  };
  await cycles.ours('loads the scripts');

  const rows = [];
  for (const inFlight of [1, 32]) {
    const sides = Object.entries(cycles).map(([name, cycle]) => [name, () => cyclesPerSecond(cycle, inFlight)]);
    const { ours, bare, ...peers } = await alternate(Object.fromEntries(sides), 9 * ROUNDS);
    for (const [beside, theirs] of Object.entries(peers)) {
      const what = `Lock and release, ${inFlight} in flight`;
      rows.push(compare({ what, ours, beside, theirs, unit: '/s', target: atLeast(1) }));
    }
    if (inFlight > 1) continue;
    const [beside, what] = ['redis-semaphore', 'Its two scripts alone, 1 in flight'];
    rows.push(compare({ what, ours: bare, beside, theirs: peers[beside], unit: '/s' }));
  }
  return rows;
}
