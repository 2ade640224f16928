// Many jobs that fall due in the same second, on three replicas, beside pg-boss.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { workerOf } from '../test/clients/node/faults/workers.ts';
import { startLink } from '../test/rig/redis.ts';
import { changeUrl, connectSql, startPostgres } from '../test/rig/sql.ts';
import { until } from '../test/rig/until.ts';
import { alternate, atMost, compare } from './measure.ts';
import { printTable } from './table.ts';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const WIDE = { side: 'clockwarden', concurrency: 500 };
const PATIENT = { timeoutMs: 300_000, everyMs: 200 };

async function measurer(rig) {
  const server = await startPostgres(rig, { durable: true });
  const start = workerOf(rig, 'bench/jobs-worker.ts');
  const link = await startLink(rig, server);
  // It is no dependency of the project, since it needs a newer Node.
  const peerFolder = `${rig.path('peer')}/`;
  execFileSync('npm', [
    'install',
    '--prefix',
    peerFolder,
    '--ignore-scripts',
    '--no-audit',
    '--loglevel=error',
    'pg-boss@12.40.0',
  ]);

  /** From the instant at which they are due, until the work of the last has ended. */
  return (settings, count, replyDelayMs) => async () => {
    const direct = await server.newDatabase();
    const url = replyDelayMs ? changeUrl(direct, { port: Object.assign(link, { replyDelayMs }).port }) : direct;
    const dueMs = Math.ceil((Date.now() + 6000 + count * 2 + replyDelayMs * 200) / 1000) * 1000;
    const workers = [];
    for (const isFirst of [true, false, false]) {
      workers.push(start({ ...settings, url, count, dueMs, isFirst, peerFolder }));
      await until(() => workers.at(-1).reports('ready').length);
    }
    const { query, pool } = connectSql(rig, direct);
    if (settings.side === 'clockwarden')
      await until(
        async () => Number((await query('SELECT count(*) FROM clockwarden_v1'))[0].count) >= count,
        undefined,
        PATIENT,
      );
    await pool.end();
    if (Date.now() > dueMs - 1000) throw new Error('the replicas were not ready in time');
    await sleep(dueMs - Date.now() + 2000);
    const ends = () => workers.flatMap(({ reports }) => reports('ended')).flatMap((report) => report.ends);
    await until(() => ends().length >= count, undefined, PATIENT);
    await sleep(1000);
    await Promise.all(workers.map((worker) => worker.stop()));
    const all = ends();
    if (all.length !== count || new Set(all.map(([job]) => job)).size !== count) throw new Error('a job ran twice');
    return Math.max(...all.map(([, ms]) => ms)) - dueMs;
  };
}

const due = (replyDelayMs) => async (rig) => {
  const measure = await measurer(rig);
  const sides = { wide: WIDE, usual: { side: 'clockwarden' }, peer: { side: 'pg-boss' } };
  const times = await alternate(
    Object.fromEntries(Object.entries(sides).map(([name, settings]) => [name, measure(settings, 1000, replyDelayMs)])),
    ROUNDS,
  );
  const row = (how, ours, target?) =>
    compare({
      what: `1,000 jobs, ${replyDelayMs} ms a reply, ${how}`,
      ours,
      beside: 'pg-boss',
      theirs: times.peer,
      unit: ' ms',
      target,
    });
  return [row('`concurrency: 500`', times.wide, atMost(1)), row('by default', times.usual)];
};

async function growth(rig) {
  const measure = await measurer(rig);
  const { many, few } = await alternate({ many: measure(WIDE, 10_000, 0), few: measure(WIDE, 1000, 0) }, ROUNDS);
  return [
    compare({
      what: '10,000 jobs, `concurrency: 500`',
      ours: many,
      beside: '1,000',
      theirs: few,
      unit: ' ms',
      target: atMost(10),
    }),
  ];
}

await printTable(['What', 'Measured', 'Beside', 'Ratio', 'Target'], { near: due(0), far: due(20), growth });
