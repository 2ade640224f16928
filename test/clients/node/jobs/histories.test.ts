// Whole histories of three replicas under overlapping faults. HISTORY_SECONDS and HISTORY_SEED give longer and other ones.
import { rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import { startLink } from '../../../rig/redis.ts';
import { changeUrl, connectSql, startPostgres } from '../../../rig/sql.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';
import { workerOf } from '../faults/workers.ts';

const [SECONDS, SEED] = [Number(process.env.HISTORY_SECONDS ?? 20), Number(process.env.HISTORY_SEED ?? 1)];
const [DAY_MS, PERIOD_MS] = [86_400_000, 2000];
const JOBS = [
  { job: 'transaction a', transaction: true, catchUpMs: DAY_MS },
  { job: 'transaction b', transaction: true, catchUpMs: DAY_MS, attempts: 2, backoffMs: 0 },
  { job: 'latest transaction', transaction: true },
  { job: 'caught up', catchUpMs: DAY_MS },
  { job: 'latest', gate: 'disk', gateTtlMs: 2000 },
].map((options) => ({ ...options, cron: '*/2 * * * * *', tz: 'UTC' }));

async function startFleet(rig) {
  const storeClock = rig.fakeClock();
  const server = await startPostgres(rig, { clock: storeClock });
  const url = await server.newDatabase();
  const { query } = connectSql(rig, url);
  await query('CREATE TABLE effects (job text, slot text)');
  const start = workerOf(rig, 'test/clients/node/jobs/history-worker.ts');
  const [replicas, workers] = [[], []];
  for (const _ of [1, 2, 3]) {
    const replica = { link: await startLink(rig, server), clock: rig.fakeClock(), unsafeIf: rig.path('unsafe') };
    replica.start = () => {
      const settings = { url: changeUrl(url, { port: replica.link.port }), unsafeIf: replica.unsafeIf, jobs: JOBS };
      replica.process = start(settings, replica.clock.env);
      workers.push(replica.process);
    };
    replica.start();
    replicas.push(replica);
  }
  await until(async () => (await query("SELECT 1 FROM clockwarden_v1 WHERE kind = 'job'")).length === JOBS.length);
  return { url, query, storeClock, replicas, workers };
}

async function takeDown(links, meanwhile) {
  for (const link of links) Object.assign(link, { downs: (link.downs ?? 0) + 1, isDown: true }).reset();
  await meanwhile();
  for (const link of links) link.isDown = --link.downs > 0;
}

/** Each lasts for `ms`. One kind hits a replica once at a time, and all kinds overlap. */
const FAULTS = {
  async kill({ replica, ms }) {
    await replica.process.stop('SIGKILL');
    await sleep(ms);
    replica.start();
  },
  outage: ({ replicas, ms }) =>
    takeDown(
      replicas.map(({ link }) => link),
      () => sleep(ms),
    ),
  async silence({ replica, ms }) {
    replica.link.cut();
    await sleep(ms);
    replica.link.cut(false);
  },
  async 'lost reply'({ replica: { link }, ms, sign }) {
    let down = null;
    link.onRequest = (bytes) => {
      if (down || !bytes.includes(sign > 0 ? 'COMMIT' : '"running"')) return;
      // The request still goes out, and its reply finds the link down.
      down = Promise.resolve().then(async () => {
        Object.assign(link, { downs: (link.downs ?? 0) + 1, isDown: true });
        await sleep(ms);
        link.isDown = --link.downs > 0;
      });
    };
    await sleep(2 * PERIOD_MS);
    link.onRequest = () => {};
    await down;
  },
  // A replica that lagged has the rows of a moment ago, and none of the old connections.
  async failover({ query, replicas, ms }) {
    await query(`BEGIN ISOLATION LEVEL REPEATABLE READ; DROP TABLE IF EXISTS lagging_claims, lagging_effects;
      CREATE TABLE lagging_claims AS TABLE clockwarden_v1; CREATE TABLE lagging_effects AS TABLE effects; COMMIT`);
    await sleep(ms);
    await takeDown(
      replicas.map(({ link }) => link),
      () =>
        query(`SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'replica';
        TRUNCATE clockwarden_v1, effects; INSERT INTO clockwarden_v1 TABLE lagging_claims; INSERT INTO effects TABLE lagging_effects`),
    );
  },
  async "step of the store's clock"({ storeClock, ms, sign }) {
    storeClock.step(sign * 3600_000);
    await sleep(ms);
    storeClock.step(-sign * 3600_000);
  },
  // A rollback that no agent has seen, or a jump ahead that one refuses.
  async "step of a host's clock"({ replica, ms, sign }) {
    if (sign > 0) writeFileSync(replica.unsafeIf, '');
    await sleep(50);
    replica.clock.step(sign * 30_000);
    await sleep(ms);
    replica.clock.step(-sign * 30_000);
    rmSync(replica.unsafeIf, { force: true });
  },
};
const OF_THE_STORE = ['outage', 'failover', "step of the store's clock"];

/** Resolves once all faults are over. */
async function injectFaults(fleet) {
  const fault = fc.record({ index: fc.nat(2), ms: fc.integer({ min: 100, max: 3000 }), sign: fc.constantFrom(-1, 1) });
  const kinds = fc
    .sample(fc.shuffledSubarray(Object.keys(FAULTS), { minLength: 7 }), { seed: SEED, numRuns: SECONDS })
    .flat();
  const going = new Map();
  for (const [at, { index, ...rest }] of fc
    .sample(fc.noBias(fault), { seed: SEED, numRuns: SECONDS * 1.5 })
    .entries()) {
    const kind = kinds[at];
    const key = OF_THE_STORE.includes(kind) ? kind : `${kind} ${index}`;
    const hit = () => FAULTS[kind]({ ...fleet, ...rest, replica: fleet.replicas[index] });
    going.set(key, (going.get(key) ?? Promise.resolve()).then(hit));
    await sleep(667);
  }
  await Promise.all(going.values());
}

test('every transaction takes effect once, and every other slot ran once or is reported', {
  timeout: 180_000 + SECONDS * 2000,
}, async ({ rig }) => {
  const fleet = await startFleet(rig);
  await injectFaults(fleet);
  const endMs = Date.now();
  const ledgers = await fleet.query("SELECT name, document FROM clockwarden_v1 WHERE kind = 'job'");
  const survey = async () =>
    JSON.parse((await rig.cli(['jobs', '--store', fleet.url, '--grace', '0s', '--json'])).stdout).jobs;
  const hasEnded = ({ lastSuccess, running }) =>
    Date.parse(lastSuccess) > endMs && running.every((slot) => Date.parse(slot) > endMs);
  const statuses = await until(survey, (all) => all.every(hasEnded), { everyMs: 1000 });

  const effects = await fleet.query('SELECT job, slot FROM effects');
  const runs = fleet.workers.flatMap(({ reports }) => reports('ran'));
  let reported = 0;
  for (const { job, transaction, catchUpMs } of JOBS) {
    const { sinceMs } = JSON.parse(ledgers.find(({ name }) => name === job).document).schedule;
    const { missed, failed, abandoned } = statuses.find((status) => status.job === job);
    for (let ms = Math.ceil(sinceMs / PERIOD_MS) * PERIOD_MS; ms <= endMs; ms += PERIOD_MS) {
      const slot = new Date(ms).toISOString();
      const count = (all) => all.filter((one) => one.job === job && one.slot === slot).length;
      const isReported = [...missed, ...failed, ...abandoned].includes(slot);
      reported += Number(isReported);
      if (transaction)
        expect([job, slot, count(effects), !!catchUpMs && isReported]).toEqual([job, slot, isReported ? 0 : 1, false]);
      // A failover can lose an effect and leave its claim, which a replica has put back.
      else expect([job, slot, count(effects) <= 1, isReported || count(runs) > 0]).toEqual([job, slot, true, true]);
    }
  }
  console.log(`${effects.length} effects, and ${reported} slots reported, in ${fleet.workers.length} processes`);
  expect(effects.length).toBeGreaterThan(SECONDS);
});
