// Ten times the work, beside the work. In proportion is 10, and the target leaves a fifth for noise.
import { setTimeout as sleep } from 'node:timers/promises';
import { ClockGuard, Locks } from '../../dist/client/index.js';
import { findProgram } from '../../scripts/programs.ts';
import { childrenOf } from '../../test/rig/process.ts';
import { ioRedis, startRedis } from '../../test/rig/redis.ts';
import { createRig } from '../../test/rig/rig.ts';
import { storeEvents } from '../../test/rig/stored-events.ts';
import { HEAP_PROBE, heapOf, ownHeapMiB } from '../heap.ts';
import { usualHost } from '../host.ts';
import { alternate, atMost, compare, cpuMs, elapsedMs, requestRate } from '../measure.ts';

const ROUNDS = 5;

/** `prepare` gives the function that measures one size. That gives a figure for each of `units`, by its name. */
async function growth(rig, [small, things], units, prepare) {
  const [ours, theirs] = await Promise.all(
    [10 * small, small].map((size) => {
      const own = createRig(findProgram);
      rig.defer(own.close);
      return prepare(own, size);
    }),
  );
  const results = await alternate({ ours, theirs }, ROUNDS);
  return Object.entries(units).map(([name, unit]) =>
    compare({
      what: `${(10 * small).toLocaleString('en')} ${things}: ${name}`,
      ours: results.ours.map((each) => each[name]),
      beside: small.toLocaleString('en'),
      theirs: results.theirs.map((each) => each[name]),
      unit,
      target: atMost(12),
    }),
  );
}

async function cpuPercent(pids, forMs) {
  const totalMs = () => pids.reduce((sum, pid) => sum + cpuMs(pid), 0);
  const startMs = totalMs();
  const tookMs = await elapsedMs(() => sleep(forMs));
  return ((totalMs() - startMs) / tookMs) * 100;
}

export const sources = (rig) =>
  growth(rig, [4, 'sources'], { CPU: '%', 'a scrape': ' ms', heap: ' MiB' }, async (own, sources) => {
    const { agent } = await usualHost(own, { sources, env: HEAP_PROBE });
    return async () => ({
      CPU: await cpuPercent([agent.pid, ...childrenOf(agent.pid).map(({ pid }) => pid)], 5000),
      'a scrape': 1e3 / (await requestRate(own, `${agent.url}/metrics`, 1, 1)),
      heap: (await heapOf(agent)).heapMiB,
    });
  });

export const events = (rig) =>
  growth(rig, [1000, 'events'], { start: ' ms', 'all of `/events`': ' ms', heap: ' MiB' }, (own, count) => {
    storeEvents(own, count);
    return async () => {
      const startMs = performance.now();
      const agent = await own.agent([], { env: HEAP_PROBE });
      const results = {
        start: performance.now() - startMs,
        'all of `/events`': 1e3 / (await requestRate(own, `${agent.url}/events?limit=10000`, 1, 1)),
        heap: (await heapOf(agent)).heapMiB,
      };
      await agent.stop();
      return results;
    };
  });

export const guards = (rig) =>
  growth(rig, [100, 'guards'], { "the agent's CPU": '%', 'its heap': ' MiB' }, async (own, length) => {
    const { agent } = await usualHost(own, { env: HEAP_PROBE });
    return async () => {
      // Out of step with each other, as the guards of separate processes are.
      const connect = () => sleep(Math.random() * 1000).then(() => ClockGuard.connect({ url: agent.url }));
      const connected = await Promise.all(Array.from({ length }, connect));
      const results = {
        "the agent's CPU": await cpuPercent([agent.pid], 3000),
        'its heap': (await heapOf(agent)).heapMiB,
      };
      if (!connected.every((guard) => guard.check().safe)) throw new Error('a guard refused a safe clock');
      for (const guard of connected) guard.close();
      return results;
    };
  });

export async function leases(rig) {
  const clock = await ClockGuard.connect({ url: (await usualHost(rig)).agent.url });
  rig.defer(() => clock.close());
  const units = { 'taking them': ' ms', 'CPU to renew': '%', heap: ' MiB' };
  return growth(rig, [1000, 'held locks'], units, async (own, count) => {
    const locks = new Locks({ redis: ioRedis(own, (await startRedis(own)).url), clock });
    return async () => {
      const [held, emptyMiB] = [[], ownHeapMiB()];
      let names = 0;
      const take = async () => {
        while (names < count) held.push((await locks.acquire(`lock:${names++}`, { ttlMs: 3000 })).lease);
      };
      const results = {
        'taking them': await elapsedMs(() => Promise.all(Array.from({ length: 32 }, take))),
        heap: ownHeapMiB() - emptyMiB,
        'CPU to renew': await cpuPercent([process.pid], 4000),
      };
      if ((await Promise.all(held.map((lease) => lease.release()))).some(Boolean)) throw new Error('a lease was lost');
      return results;
    };
  });
}
