// Ten times the work, beside the work, with what the least work costs taken off both.
import { setTimeout as sleep } from 'node:timers/promises';
import { CollectorStatus } from '../../agent/collector-status.ts';
import { StateFolder } from '../../agent/store/state-folder.ts';
import { ClockGuard, Locks } from '../../dist/esm/clients/node/index.js';
import { findProgram } from '../../scripts/programs.ts';
import { childrenOf } from '../../test/rig/process.ts';
import { ioRedis, startRedis } from '../../test/rig/redis.ts';
import { createRig } from '../../test/rig/rig.ts';
import { storeEvents } from '../../test/rig/stored-events.ts';
import { HEAP_PROBE, heapOf, ownHeapMiB } from '../heap.ts';
import { usualHost } from '../host.ts';
import { alternate, cpuMs, elapsedMs, figure, median, requestRate, spread } from '../measure.ts';

const ROUNDS = 5;

/** A cost that stays within this share of the least work's has not grown, and its ratio would be noise. */
const FLAT = 0.15;

/** `prepare` gives the function that measures one size. That gives a figure for each of `units`, by its name. */
async function growth(rig, [least, small, things], units, prepare) {
  const sizes = [least, small, 10 * small];
  const sides = await Promise.all(
    sizes.map((size) => {
      const own = createRig(findProgram);
      rig.defer(own.close);
      return prepare(own, size);
    }),
  );
  const results = Object.values(await alternate({ ...sides }, ROUNDS));
  const limit = (1.2 * (10 * small - least)) / (small - least);
  return Object.entries(units).map(([name, unit]) => {
    const figures = results.map((rounds) => rounds.map((each) => each[name]));
    const [base, some, many] = figures.map(median);
    const [isFlat, ratio] = [many - base < FLAT * base, (many - base) / Math.abs(some - base)];
    const [atLeast, atSmall, atLarge] = sizes.map(
      (size, index) => `${size.toLocaleString('en')}: ${spread(figures[index], unit)}`,
    );
    const cells = [
      `${things}: ${name}`,
      atLarge,
      `${atSmall}; ${atLeast}`,
      isFlat ? 'flat' : figure(ratio),
      `at most ${figure(limit)}`,
    ];
    return { cells, isMet: isFlat || ratio <= limit };
  });
}

async function cpuPercent(pids, forMs) {
  const totalMs = () => pids.reduce((sum, pid) => sum + cpuMs(pid), 0);
  const startMs = totalMs();
  const tookMs = await elapsedMs(() => sleep(forMs));
  return ((totalMs() - startMs) / tookMs) * 100;
}

export const sources = (rig) =>
  growth(rig, [1, 4, 'Sources'], { CPU: '%', 'a scrape': ' ms', heap: ' MiB' }, async (own, sources) => {
    const { agent } = await usualHost(own, { sources, env: HEAP_PROBE });
    return async () => ({
      CPU: await cpuPercent([agent.pid, ...childrenOf(agent.pid).map(({ pid }) => pid)], 5000),
      'a scrape': 1e3 / (await requestRate(own, `${agent.url}/metrics`, 1, 1)),
      heap: (await heapOf(agent)).heapMiB,
    });
  });

export const events = (rig) =>
  growth(
    rig,
    [0, 1000, 'Events'],
    { 'reading their file': ' ms', 'all of `/events`': ' ms', heap: ' MiB' },
    (own, count) => {
      storeEvents(own, count);
      // Each side reads as many events, and keeps them: one small file alone would end before any garbage is collected.
      const length = 30_000 / (count || 1000);
      const loadAll = async () => {
        const stores = Array.from(
          { length },
          () => new StateFolder(own.stateDir, new CollectorStatus('store'), () => {}),
        );
        for (const store of stores) await store.load();
      };
      return async () => {
        const loadMs = (await elapsedMs(loadAll)) / length;
        const agent = await own.agent([], { env: HEAP_PROBE });
        const results = {
          'reading their file': loadMs,
          heap: (await heapOf(agent)).heapMiB,
          'all of `/events`': 1e3 / (await requestRate(own, `${agent.url}/events?limit=10000`, 1, 1)),
        };
        await agent.stop();
        return results;
      };
    },
  );

export const guards = (rig) =>
  growth(rig, [0, 100, 'Guards'], { "the agent's CPU": '%', 'its heap': ' MiB' }, async (own, length) => {
    const { agent } = await usualHost(own, { env: HEAP_PROBE });
    return async () => {
      // Out of step with each other, as the guards of separate processes are.
      const connect = () => sleep(Math.random() * 4000).then(() => ClockGuard.connect({ url: agent.url }));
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
  return growth(rig, [0, 1000, 'Held locks'], units, async (own, count) => {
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
