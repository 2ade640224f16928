import fc from 'fast-check';
import { describe, expect } from 'vitest';
import { parseSchedule } from '../../../clients/node/schedule/schedule.ts';
import { check } from '../../rig/fuzz.ts';
import { stubAgent } from '../../rig/stubs.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { everyMs, slotsRunBy, startDriver } from './driver.ts';
import { HOUR_MS, sharedStore } from './stores.ts';

const DAY_MS = 24 * HOUR_MS;
const iso = (ms) => new Date(ms).toISOString();
/** Ten hours ago, so that `jobs` sees what follows as recent. */
const START = (Math.floor(Date.now() / HOUR_MS) - 10) * HOUR_MS;
const hours = (...counts) => counts.map((count) => START + count * HOUR_MS);
const HOURLY = ['0_0_*_*_*_?', 'UTC'];

test('Node finds the same slots as Java in what Java records, through changes of daylight saving too', async ({
  rig,
}) => {
  const java = startDriver(rig);
  const field = (...forms) => fc.constantFrom(...forms);
  const days = fc.oneof(
    fc.constant(['*', '*', '*']),
    fc.tuple(
      field('*', '?', '1', '8-14', '*/10', '25-31', 'L', 'L-2', 'LW', '1W', '15W', '27W', 'L-27', '1,L'),
      field('*', '*', 'MAR,oct', '*/3', '2-11'),
      field('*', '?', '0', '7', '1-5', '2', 'sat,SUN', 'SUN-TUE', '*/2', '5-7', 'FRIL', '0L', 'SUN#2', '1#5'),
    ),
  );
  const fields = fc.tuple(
    field('0', '30', '*/20', '5/30'),
    field('0', '30', '*/30', '0/30', '5/15', '0/60', '0-59/30', '0,15', '59'),
    field('*', '0', '1', '2', '0-3', '*/2', '0/2', '2/24', '0-23', '23'),
    days,
  );
  const crons = fc.oneof(
    { weight: 12, arbitrary: fields.map((all) => all.flat().join('_')) },
    field('@hourly', '@daily', '@weekly', '@MONTHLY', '@yearly'),
  );
  const places = field(
    ['Europe/Berlin', '2026-03-29T01:00Z'],
    ['Europe/Berlin', '2026-10-25T01:00Z'],
    ['America/New_York', '2026-11-01T06:00Z'],
    ['America/Havana', '2026-03-08T05:00Z'],
    ['America/Havana', '2026-11-01T05:00Z'],
    ['Australia/Lord_Howe', '2026-04-04T15:00Z'],
    ['Australia/Lord_Howe', '2026-10-03T15:30Z'],
    ['Asia/Kolkata', '2028-02-28T00:00Z'],
    ['GMT+08:00', '2026-12-31T00:00Z'],
    ['-03:00', '2026-07-31T00:00Z'],
    ['Z', '2026-01-31T00:00Z'],
  );
  let compared = 0;
  await check(
    fc.asyncProperty(
      crons,
      places,
      fc.integer({ min: -2 * HOUR_MS, max: HOUR_MS }),
      async (cron, [zone, change], offsetMs) => {
        let ms = Date.parse(change) + offsetMs;
        const answer = await java.ask('slots', cron, zone, ms, 12);
        if (answer.includes('names no time')) return;
        const [text, zoneName, ...slots] = answer.split(';');
        const schedule = parseSchedule(text, zoneName);
        const expected = [schedule.previous(ms)];
        while (expected.length < slots.length) {
          ms = schedule.next(ms);
          expected.push(ms);
        }
        expect(slots.map((slot) => iso(Number(slot)))).toEqual(expected.map(iso));
        compared++;
      },
    ),
  );
  expect(compared).toBeGreaterThan(200);
  expect(await java.ask('slots', '0_0_3_*_*_*', 'GMT+8', START, 0)).toMatch(/^0 0 3 \* \* \*;Etc\/GMT-8;/);
  expect(await java.ask('slots', '0_0_3_*_*_*', 'GMT+05:30', START, 0)).toContain('has no IANA name');
  // May 2027 begins on a Saturday.
  const [, , , next] = (await java.ask('slots', '0_0_3_1W_*_*', 'UTC', Date.parse('2027-05-02T12:00Z'), 1)).split(';');
  expect(iso(Number(next))).toBe('2027-05-03T03:00:00.000Z');
  for (const day of ['28W', '1,31W', 'L-28', 'L-30'])
    expect(await java.ask('slots', `0_0_3_${day}_*_*`, 'UTC', START, 12)).toContain('no sure day');
});

describe.concurrent('a Java schedule', () => {
  async function scheduled(store, atMs, ...words) {
    const java = await store.startJava(atMs);
    await java.ask('schedule', 'job', ...words);
    await until(async () => (await store.ledger('job')).schedule);
    return java;
  }

  test.for(['PostgreSQL', 'MariaDB', 'Redis'])(
    'in %s catches up one slot at a time among replicas, and "jobs" and "run" read its ledger',
    async (kind, { rig }) => {
      const store = await sharedStore(rig, kind);
      const options = [`catchUpMs=${2.5 * HOUR_MS}`, `throw=${hours(5)}`];
      const replicas = await Promise.all([1, 2].map(() => scheduled(store, START + 1, ...HOURLY, ...options)));
      const all = (...words) => Promise.all(replicas.map((java) => java.ask(...words)));
      const untilFinished = (count) =>
        until(
          async () => (await store.ledger('job')).entries.filter((entry) => entry.durationMs !== null).length === count,
        );
      await all('advance', HOUR_MS);
      await untilFinished(1);
      await all('refuse');
      await all('advance', 5 * HOUR_MS);
      await until(() => replicas.every(({ stdout, stderr }) => /waiting: the clock is not safe/.test(stdout + stderr)));
      await all('allow');
      await untilFinished(4);
      await until(() => replicas.every(({ stdout }) => stdout.includes('outcome job [gave_up]')));
      await all('join');
      expect(slotsRunBy(...replicas).sort()).toEqual(hours(1, 4, 5, 6));
      expect((await store.jobs.claims('job')).map(({ token }) => token)).toEqual([1, 2, 3, 4]);

      const [status] = JSON.parse((await rig.cli(['jobs', ...store.flags, '--json', '--grace', '1s'])).stdout).jobs;
      expect(status).toMatchObject({ schedule: '0 0 * * * *', zone: 'UTC', failed: hours(5).map(iso), abandoned: [] });
      expect(status.missed.slice(0, 5)).toEqual(hours(2, 3, 7, 8, 9).map(iso));
      const run = [
        'run',
        ...store.flags,
        '--agent',
        (await stubAgent(rig)).url,
        '--job',
        'job',
        '--schedule',
        '@hourly',
        '--tz',
        'UTC',
      ];
      const { stdout, stderr } = await rig.cli([...run, '--catch-up', '24h', '--shell', 'echo $CLOCKWARDEN_SLOT']);
      expect(stdout.split('\n').slice(0, 5)).toEqual(hours(2, 3, 7, 8, 9).map(iso));
      expect(stderr).not.toContain('schedule');
    },
  );

  test('repeats no slot after a rollback, skips none after a forward step, and never overlaps', async ({ rig }) => {
    const store = await sharedStore(rig, 'PostgreSQL');
    const words = ['*/10_*_*_*_*_*', 'UTC', `catchUpMs=${HOUR_MS}`];
    const java = await scheduled(store, START + 1, ...words, 'hold');
    const rival = await scheduled(store, START + 1, ...words);
    await java.ask('advance', 10_000);
    await until(() => slotsRunBy(java).length === 1);
    await rival.ask('advance', 40_000);
    // The second heartbeat comes after the rival has had two looks.
    const beat = async () =>
      (await store.query("SELECT max(revision) FROM clockwarden_v1 WHERE kind = 'alive'"))[0].max;
    const beatMs = await beat();
    await until(async () => (await beat()) - beatMs > 2500);
    expect(slotsRunBy(rival)).toEqual([]);
    await java.ask('release');
    await until(() => slotsRunBy(rival).length === 3);
    for (const [stepMs, thenMs] of [
      [-30_000, 60_000],
      [50_000, 30_000],
    ]) {
      await rival.ask('step', stepMs);
      await rival.ask('advance', thenMs);
    }
    await until(() => slotsRunBy(rival).at(-1) === START + 150_000);
    expect(slotsRunBy(java, rival)).toEqual(everyMs(10_000, START + 10_000, START + 150_000));
  });

  test('starts no slot whose claim was still on its way when it was stopped', async ({ rig }) => {
    const store = await sharedStore(rig, 'PostgreSQL');
    const [java, gate] = [await scheduled(store, START + 1, ...HOURLY), await store.connect()];
    await gate.query("BEGIN; SELECT 1 FROM clockwarden_v1 WHERE kind = 'job' FOR UPDATE");
    await java.ask('advance', HOUR_MS);
    const waits = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    await until(async () => (await store.query(waits)).length > 0);
    await java.ask('stop');
    await gate.query('COMMIT');
    gate.release();
    await java.ask('join');
    expect([slotsRunBy(java), await store.ledger('job')]).toMatchObject([[], { lastToken: 1, entries: [] }]);
  });

  test('runs only the latest slot without catchUp, and goes past a transaction that fails', async ({ rig }) => {
    const store = await sharedStore(rig, 'PostgreSQL');
    await store.query('CREATE TABLE payouts (slot bigint)');
    const java = await scheduled(store, START + 1, ...HOURLY, 'transaction', `throw=${hours(3)}`);
    for (const [count, hoursLater] of [3, 2].entries()) {
      await java.ask('advance', hoursLater * HOUR_MS);
      await until(() => java.stdout.match(/^outcome job .(failed|succeeded)/gm)?.length === count + 1);
    }
    expect(slotsRunBy(java)).toEqual(hours(3, 5));
    expect(await store.query('SELECT slot FROM payouts')).toEqual([{ slot: String(hours(5)) }]);
  });

  test('follows an interval from the epoch after its delay, and reads one that another has recorded', async ({
    rig,
  }) => {
    const store = await sharedStore(rig, 'PostgreSQL');
    const periodMs = 1.5 * HOUR_MS;
    const firstMs = Math.floor(START / periodMs) * periodMs;
    const schedule = { cron: '@every 90m', zone: 'UTC', sinceMs: firstMs };
    const record = (job, recorded) =>
      store.store
        .ledgerOf(job)
        .propose(
          0,
          JSON.stringify({ version: 1, lastToken: 0, claimedThroughMs: null, entries: [], schedule: recorded }),
        );
    await record('job', schedule);
    const java = await scheduled(store, firstMs + 1, periodMs, 'UTC', `catchUpMs=${DAY_MS}`, `delayMs=${2 * HOUR_MS}`);
    await java.ask('schedule', 'witness', periodMs, 'UTC');
    await java.ask('advance', periodMs);
    await until(() => java.stdout.includes('outcome witness [succeeded]'));
    expect([await store.states('job'), (await store.ledger('witness')).schedule.cron]).toEqual([[], '@every 1h30m']);
    await java.ask('advance', HOUR_MS);
    await until(async () => `${await store.states('job')}` === 'succeeded,succeeded');
    expect(await store.ledger('job')).toMatchObject({ schedule, entries: [{ slotMs: firstMs }, {}] });

    // A call that names its slots prunes by the interval too.
    await record('named', { ...schedule, sinceMs: firstMs - 5 * periodMs });
    await java.ask('once', 'named', [-2, -1, 0].map((count) => firstMs + count * periodMs).join(), 'keep=1');
    expect((await store.ledger('named')).missed).toEqual([
      { fromMs: firstMs - 5 * periodMs, toMs: firstMs - 3 * periodMs },
    ]);

    await record('cron', { cron: '@every 60m', zone: 'UTC', sinceMs: START });
    await java.ask('schedule', 'cron', ...HOURLY);
    await until(() => java.stdout.includes('outcome cron [succeeded]'));
    expect((await store.ledger('cron')).schedule.cron).toBe('@every 60m');
    expect(await java.ask('slots', 90_061_000, 'UTC', 90_061_000, 1)).toBe('@every 1d1h1m1s;UTC;90061000;180122000');
    for (const badMs of [0, 1500, 367 * DAY_MS])
      expect(await java.ask('slots', badMs, 'UTC', 0, 1)).toContain('must be whole seconds');
  });

  test("keeps the same schedule in a crontab's form, and does not run a day again that another has run", async ({
    rig,
  }) => {
    const store = await sharedStore(rig, 'PostgreSQL');
    const dayMs = Math.floor(START / DAY_MS) * DAY_MS - 5 * DAY_MS;
    const schedule = { cron: '0 3 * * *', zone: 'Etc/UTC', sinceMs: dayMs };
    await store.store
      .ledgerOf('job')
      .propose(0, JSON.stringify({ version: 1, lastToken: 0, claimedThroughMs: null, entries: [], schedule }));
    const java = await scheduled(store, dayMs + 3.1 * HOUR_MS, '0_0_3_*_*_*', 'UTC', `catchUpMs=${DAY_MS}`);
    await until(() => java.stdout.includes('[succeeded]'));
    await java.ask('join');
    expect((await store.ledger('job')).schedule).toEqual(schedule);

    await java.ask('schedule', 'job', '0_30_3_*_*_*', 'UTC');
    await until(() => /its schedule is "0 30 3 \* \* \*" in UTC here, but was "0 3 /.test(java.stdout + java.stderr));
    await java.ask('advance', HOUR_MS / 2);
    await until(() => /not run: .* by another schedule or zone/.test(java.stdout + java.stderr));
    await java.ask('advance', DAY_MS);
    await until(() => slotsRunBy(java).length === 2);
    expect(slotsRunBy(java)).toEqual([dayMs + 3 * HOUR_MS, dayMs + 27.5 * HOUR_MS]);
  });
});
