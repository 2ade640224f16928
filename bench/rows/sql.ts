import { ClockGuard, Jobs, Locks, mysqlStore, postgresStore } from '../../dist/esm/clients/node/index.js';
import { connectSql, startMariaDb, startPostgres } from '../../test/rig/sql.ts';
import { usualHost } from '../host.ts';
import { alternate, compare, elapsedMs, median, ROUNDS } from '../measure.ts';

const CALLS = 21;
const FIRST_SLOT_MS = Date.parse('2026-01-01T00:00Z');

const DATABASES = {
  PostgreSQL: [startPostgres, postgresStore, '($1, $2)', ['pg_try_advisory_lock(1)', 'pg_advisory_unlock(1)']],
  MariaDB: [startMariaDb, mysqlStore, '(?, ?)', ["GET_LOCK('a', 0)", "RELEASE_LOCK('a')"]],
};

const typicalMs = (measure) => async () => {
  const times = [];
  while (times.length < CALLS) times.push(await measure());
  return median(times);
};

export async function sql(rig) {
  const clock = await ClockGuard.connect({ url: (await usualHost(rig)).agent.url });
  rig.defer(() => clock.close());
  const rows = [];
  for (const [name, [start, storeOn, placeholders, advisory]] of Object.entries(DATABASES)) {
    const { pool, connect } = connectSql(rig, await (await start(rig, { durable: true })).newDatabase());
    await pool.query('CREATE TABLE runs (job varchar(64), slot bigint, PRIMARY KEY (job, slot))');
    const store = storeOn(pool);
    let slot = FIRST_SLOT_MS;

    /** From the call until the work starts, on a ledger that is full. */
    async function claimOf(keep) {
      const jobs = new Jobs({ store, clock, keep });
      const claim = async () => {
        const startMs = performance.now();
        const result = await jobs.once({ job: `keeps ${keep}`, slot: slot++ }, () => performance.now() - startMs);
        if (!result.recorded) throw new Error(JSON.stringify(result));
        return result.value;
      };
      for (let count = 0; count < keep; count++) await claim();
      return claim;
    }
    const locks = new Locks({ store, clock });
    const sides = {
      200: await claimOf(200),
      10: await claimOf(10),
      insert: () => elapsedMs(() => pool.query(`INSERT INTO runs VALUES ${placeholders}`, ['settle', slot++])),
      lock: () => elapsedMs(async () => (await locks.acquire('a')).lease.release()),
      advisory: () =>
        elapsedMs(async () => {
          const connection = await connect();
          for (const call of advisory) await connection.query(`SELECT ${call}`);
          connection.release();
        }),
    };
    const times = await alternate(
      Object.fromEntries(Object.entries(sides).map(([side, measure]) => [side, typicalMs(measure)])),
      3 * ROUNDS,
    );
    const row = (what, ours, beside, theirs) => compare({ what, ours, beside, theirs, unit: ' ms' });
    rows.push(
      ...[200, 10].map((keep) => row(`A claim in ${name}, ${keep} kept`, times[keep], 'an INSERT', times.insert)),
      row(`Lock and release in ${name}`, times.lock, 'an advisory lock', times.advisory),
    );
  }
  return rows;
}
