import { describe, expect } from 'vitest';
import { Locks } from '../../../clients/node/index.ts';
import { channelOf } from '../../../clients/node/locks/layout.ts';
import { WakeUps } from '../../../clients/node/locks/wake-ups.ts';
import { serverOf } from '../../../clients/node/redis/server.ts';
import { freeTcpPort } from '../../rig/ports.ts';
import { CONNECT, startCluster, startMany } from '../../rig/redis.ts';
import { stubAgent, stubClock } from '../../rig/stubs.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { startDriver } from './driver.ts';

const HOUR_MS = 3600_000;

async function deployment(rig, shape, library) {
  const nodes = await (shape === 'cluster' ? startCluster(rig) : startMany(rig, 1));
  const java = startDriver(rig);
  expect(await java.ask(shape, nodes[0].url)).toBe('done');
  const listeners = async (name) => {
    const counts = nodes.flatMap(({ admin }) =>
      ['numsub', 'shardnumsub'].map((how) => admin.call('pubsub', how, channelOf(name))),
    );
    return (await Promise.all(counts)).reduce((sum, [, count]) => sum + count, 0);
  };
  const redis = await CONNECT[library][shape](rig, nodes[0]);
  return {
    java,
    redis,
    listeners,
    nodes,
    locks: new Locks({ redis, clock: stubClock(), fence: 'redisson', timeoutMs: 20_000 }),
  };
}

describe.concurrent('with the real Redisson', () => {
  test.for([
    ['single', 'ioredis'],
    ['single', 'node-redis'],
    ['cluster', 'ioredis'],
    ['cluster', 'node-redis'],
  ])('%s, %s: each excludes and wakes the other, and tokens rise across both', async ([shape, library], { rig }) => {
    const { java, redis, listeners, locks } = await deployment(rig, shape, library);
    for (const name of ['lock:settle', 'lock:{tagged}:settle']) {
      const { lease } = await locks.acquire(name, { ttlMs: HOUR_MS });
      expect(await java.ask('tryLock', name, 0)).toBe('false');
      expect(await java.ask('unlock', name)).toContain('IllegalMonitorStateException');
      const javaWaits = java.ask('tryLock', name, HOUR_MS);
      await until(() => listeners(name));
      await lease.release();
      expect(await javaWaits).toBe('true');

      // Java holds it twice now, and only its second unlock frees it.
      await java.ask('tryLock', name, 0);
      await java.ask('unlock', name);
      expect(await locks.acquire(name)).toMatchObject({ reason: 'held' });
      // The waiter's own polling is left out, so that only Java's message can end this wait.
      const waiter = new WakeUps([serverOf(redis)]).join(name);
      await waiter.next();
      await Promise.all([waiter.next(), java.ask('unlock', name)]);
      waiter.leave();
      await until(
        () => listeners(name),
        (count) => count === 0,
      );

      const javaToken = Number(await java.ask('fencedLock', name));
      const [{ token }] = await Promise.all([
        locks.using(name, { waitMs: 60_000 }, () => {}),
        java.ask('unlock', name),
      ]);
      expect([javaToken, token]).toEqual([lease.token + 1, lease.token + 2]);
    }
  });

  test('the example takes no lock on an unsafe clock, and "clockwarden locks" lists what Java holds', async ({
    rig,
  }) => {
    const [{ java, locks, nodes }, agent] = await Promise.all([deployment(rig, 'single', 'ioredis'), stubAgent(rig)]);
    await java.ask('connect', `url=${agent.url}`);
    await until(java.check, ({ safe }) => safe);
    expect(await java.ask('example', 'job')).toBe('ran');
    expect(java.stdout).toContain('token 1\n');
    expect((await locks.using('job', {}, () => java.ask('example', 'job'))).value).toBe('held by another');
    agent.safe = false;
    await until(java.check, ({ safe }) => !safe);
    expect(await java.ask('example', 'job')).toBe('not safe (untrusted): a step is coming');

    for (let holds = 0; holds < 2; holds++) await java.ask('tryLock', 'job', 0);
    const { stdout } = await rig.cli(['locks', '--redis', nodes[0].url, '--json']);
    expect(JSON.parse(stdout).locks).toMatchObject([{ name: 'job', holds: 2 }]);
  });

  test('a guarded lock is not taken on an unsafe clock, but is still held again and released', async ({ rig }) => {
    const { java, redis } = await deployment(rig, 'single', 'ioredis');
    const ask = (...words) => java.ask(...words, 'guarded');
    await java.ask('steer', Date.now());
    expect(await ask('tryLock', 'held', 0)).toBe('true');
    await java.ask('refuse');
    expect([await ask('tryLock', 'a', 0), await ask('tryLock', 'a', 250), await ask('tryFencedLock', 'a')]).toEqual([
      'false',
      'false',
      'null',
    ]);
    expect([await ask('tryLockAsync', 'a'), await java.ask('multiLock', 'a', 'b')]).toEqual(['false', 'false']);
    expect(await ask('lockAsync', 'a')).toContain('the clock is not safe (untrusted)');
    expect(await redis.keys('*')).toEqual(['held']);
    expect(await ask('tryLock', 'held', 0)).toBe('true');
    for (const left of [1, 0])
      expect([await ask('unlock', 'held'), await redis.exists('held')]).toEqual(['done', left]);
    await java.ask('allow');
    expect([
      await ask('tryFencedLock', 'a'),
      await ask('tryLockAsync', 'b'),
      await java.ask('multiLock', 'c', 'd'),
    ]).toEqual(['1', 'true', 'true']);
  });

  test('a guarded lock says why it waits, and throws after a minute with no agent', async ({ rig }) => {
    const [{ java, redis }, port] = [await deployment(rig, 'single', 'ioredis'), await freeTcpPort()];
    await java.ask('simulate', Date.now(), `url=http://127.0.0.1:${port}`);
    await java.poll();
    await java.ask('startLock', 'job', 'guarded');
    await until(() =>
      /no guarded lock is taken, since the clock is not safe \(unknown\)/.test(java.stdout + java.stderr),
    );
    await java.move(59_000, 59_000, 0);
    expect(await java.ask('tryLock', 'job', 300, 'guarded')).toBe('false');
    expect(java.stdout).not.toContain('ended');
    await java.move(2000, 2000, 0);
    await until(() => /^ended .*IllegalStateException.*not safe \(unknown\)/m.test(java.stdout));
    expect(await redis.keys('*')).toEqual([]);
  });

  test('a guarded lock is given back if the clock went bad during the wait, and taken once it is safe', async ({
    rig,
  }) => {
    const [{ java, redis, locks, listeners }, agent] = [
      await deployment(rig, 'single', 'ioredis'),
      await stubAgent(rig),
    ];
    await java.connect({ url: agent.url, pollMs: 20, timeoutMs: 20_000 });
    const { lease } = await locks.acquire('job', { ttlMs: HOUR_MS });
    const javaWaits = java.ask('fencedLock', 'job', 'guarded');
    await until(() => listeners('job'));
    agent.safe = false;
    await until(() => java.stdout.includes('changed untrusted'));
    await lease.release();
    await until(async () => (await redis.get('redisson_lock_token:{job}')) === '2' && !(await redis.exists('job')));
    agent.safe = true;
    expect(await javaWaits).toBe('3');
  });
});
