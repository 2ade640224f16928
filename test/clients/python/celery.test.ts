import { expect } from 'vitest';
import { startRedis } from '../../rig/redis.ts';
import { ROOT } from '../../rig/root.ts';
import { sqlDatabase } from '../../rig/stores.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { fakeClock } from './pytest.ts';
import { readyPython } from './setup.ts';

const PERIOD_MS = 600_000;

test('the Celery example pays each slot once, with two beats, a killed worker and an outage', async ({ rig }) => {
  const [redis, { url, query, connect }] = await Promise.all([startRedis(rig), sqlDatabase(rig, 'PostgreSQL')]);
  await query('CREATE TABLE settlements (slot timestamptz)');
  const env = { DATABASE_URL: url, CELERY_BROKER_URL: redis.url };
  const celery = (args, more = {}) =>
    rig.start(readyPython(), ['-m', 'celery', '-A', 'celery_once', ...args, '--loglevel', 'debug'], {
      cwd: `${ROOT}examples/python`,
      env: { ...env, ...more },
    });
  const worker = (...args) => celery(['worker', '--without-mingle', '--without-gossip', ...args]);
  const paid = async () => (await query('SELECT slot FROM settlements ORDER BY slot')).map(({ slot }) => +slot);

  // The beats live a day ago, and the workers now. So no worker's clock could give these slots.
  const firstMs = (Math.floor(Date.now() / PERIOD_MS) - 144) * PERIOD_MS;
  const [clock, slots] = [fakeClock(rig), [0, 1, 2, 3, 4].map((index) => firstMs + index * PERIOD_MS)];
  let offsetMs = 0;
  const setBeatsTo = (ms) => {
    const stepMs = ms - Date.now() - offsetMs;
    offsetMs += stepMs;
    clock.step(stepMs);
  };
  setBeatsTo(firstMs - PERIOD_MS / 2);
  const beats = [1, 2].map(() => celery(['beat', '--max-interval', '1', '-s', rig.path('beat')], clock.env));
  const doomed = worker('--pool', 'solo');
  const sent = (count) =>
    until(() => beats.every(({ stderr }) => stderr.split('Sending due task settle').length > count));

  await until(() => beats.every(({ stderr }) => stderr.includes('beat: Waking up')));
  const blocker = await connect();
  await blocker.query('BEGIN; LOCK settlements IN SHARE MODE');
  setBeatsTo(slots[0] + 1000);
  await sent(1);
  await until(async () => (await query("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'")).length);
  await doomed.stop('SIGKILL');
  await blocker.query('ROLLBACK');
  blocker.release();

  // The other beat's copy is lost, so that only a second delivery can pay the first slot. It comes after the next slot.
  const [taken, ...others] = await redis.admin.zrange('unacked_index', 0, -1);
  await redis.admin.del('celery');
  for (const tag of others) await redis.admin.zrem('unacked_index', tag);
  // Its hour of invisibility is over.
  await redis.admin.zadd('unacked_index', 1, taken);
  setBeatsTo(slots[1] + 1000);
  await sent(2);
  expect(await paid()).toEqual([]);
  const second = worker('--concurrency', '2');
  await until(paid, (all) => all.length >= 2);
  const [, id] = /Task settle\[(.*?)\] received/.exec(doomed.stderr);
  await until(() => second.stderr.includes(`Task settle[${id}] succeeded`));

  setBeatsTo(slots[4] + 1000);
  await sent(3);
  // One delivered again, two from each of two firings, and two that were asked for.
  await until(() => second.stderr.split('] succeeded in').length > 7);
  expect(await paid()).toEqual(slots);
  expect(second.stderr).not.toContain('ERROR');
});
