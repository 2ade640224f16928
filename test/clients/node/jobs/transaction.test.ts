import { describe, expect, vi } from 'vitest';
import { Jobs, StoreError } from '../../../../clients/node/index.ts';
import { startLink } from '../../../rig/redis.ts';
import { changeUrl, connectSql } from '../../../rig/sql.ts';
import { SQL_KINDS_WITH_MYSQL, sqlDatabase } from '../../../rig/stores.ts';
import { stubClock } from '../../../rig/stubs.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';

const SLOT = Date.parse('2026-01-01T03:00:00Z');
const never = () => expect.unreachable();
const pay = ({ connection }) => connection.query('INSERT INTO payments VALUES (1)');

describe.concurrent.for(SQL_KINDS_WITH_MYSQL)('a claim in a transaction of %s', (kind) => {
  const isMysql = kind === 'MariaDB' || kind === 'MySQL';

  async function setUp(rig, { max, timeoutMs = 30_000 } = {}) {
    const database = await sqlDatabase(rig, kind, { max });
    await database.query('CREATE TABLE payments (amount int)');
    const jobs = new Jobs({ store: database.store, clock: stubClock(), timeoutMs });
    const once = (transaction, work, more = {}) => jobs.once({ job: 'settle', slot: SLOT, transaction, ...more }, work);
    /** As a caller would, who ends with this statement whatever `once` has done. */
    async function within(end, act) {
      const connection = await database.connect();
      await connection.query('BEGIN');
      return act(connection).finally(() => connection.query(end).finally(() => connection.release()));
    }
    const stored = async () => [
      (await database.query('SELECT * FROM payments')).length,
      (await jobs.claims('settle')).map(({ state }) => state),
    ];
    return { ...database, jobs, once, within, stored };
  }

  test("commits with the caller's work, or not at all", async ({ rig }) => {
    const { once, within, stored } = await setUp(rig);
    // The first call makes the table, which in MySQL must not commit this.
    const first = (connection) => pay({ connection }).then(() => once(connection, pay));
    expect(await within('ROLLBACK', first)).toMatchObject({ outcome: 'ran' });
    expect(await stored()).toEqual([0, []]);
    const halfDone = (run) => pay(run).then(() => Promise.reject(new Error('boom')));
    await expect(within('COMMIT', (connection) => once(connection, halfDone))).rejects.toThrow('boom');
    expect(await stored()).toEqual([0, []]);
    expect(await within('COMMIT', (connection) => once(connection, pay))).toMatchObject({ recorded: true, token: 1 });
    expect(await within('COMMIT', (connection) => once(connection, never))).toMatchObject({
      outcome: 'already_claimed',
    });
    expect([await once(false, never), await stored()]).toMatchObject([
      { outcome: 'already_claimed' },
      [1, ['succeeded']],
    ]);
  });

  test('of many rivals on a small pool, one pays, though the first two fail', async ({ rig }) => {
    const { once, stored } = await setUp(rig, { max: 3 });
    let attempts = 0;
    const work = (run) => pay(run).then(() => ++attempts < 3 && Promise.reject(new Error('boom')));
    const outcomes = await Promise.all(
      Array.from({ length: 12 }, () =>
        once(true, work).then(
          ({ outcome }) => outcome,
          ({ message }) => message,
        ),
      ),
    );
    expect(outcomes.sort()).toEqual([...Array(9).fill('already_claimed'), 'boom', 'boom', 'ran']);
    expect(await stored()).toEqual([1, ['succeeded']]);
  });

  test('a rival is deferred while the work goes on, and other jobs are not', async ({ rig }) => {
    const { once, within } = await setUp(rig, { timeoutMs: 3000 });
    const { value } = await once(
      true,
      async () => [
        await within('COMMIT', (connection) => once(connection, never, { slot: SLOT + 1 })),
        await once(true, () => {}, { job: 'other' }),
      ],
      { waitMs: 60_000 },
    );
    expect(value).toMatchObject([{ outcome: 'deferred', reason: 'job_running' }, { outcome: 'ran' }]);
  });

  test('a snapshot from before a rival committed does not pay again', async ({ rig }) => {
    const { once, within, stored } = await setUp(rig);
    await once(true, () => {}, { slot: SLOT - 1 });
    const late = await within('COMMIT', async (connection) => {
      if (!isMysql) await connection.query('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ');
      await connection.query('SELECT * FROM payments');
      await once(true, pay);
      return once(connection, pay).then(({ outcome }) => outcome, String);
    });
    expect(late).toMatch(isMysql ? /already_claimed/ : /StoreError: could not serialize/);
    expect(await stored()).toEqual([1, ['succeeded', 'succeeded']]);
  });

  test("a job's first slot runs in a snapshot that is older than its row", async ({ rig }) => {
    const { once, within, stored } = await setUp(rig);
    // MySQL asks for a new transaction if the table is new too.
    if (isMysql) await once(true, () => {}, { job: 'earlier' });
    for (const job of ['settle', 'other']) {
      const first = await within('COMMIT', async (connection) => {
        if (!isMysql) await connection.query('SET TRANSACTION ISOLATION LEVEL SERIALIZABLE');
        await connection.query('SELECT * FROM payments');
        return once(connection, pay, { job, waitMs: 1000 });
      });
      expect(first).toMatchObject({ outcome: 'ran' });
    }
    expect(await stored()).toEqual([2, ['succeeded']]);
  });

  test('a connection that dies in mid-work leaves the slot free', async ({ rig }) => {
    const { once, stored, server, url } = await setUp(rig);
    const link = await startLink(rig, server);
    const { store } = connectSql(rig, changeUrl(url, { port: link.port }));
    const dying = new Jobs({ store, clock: stubClock(), timeoutMs: 30_000 });
    const work = (run) => pay(run).then(() => link.reset());
    await expect(dying.once({ job: 'settle', slot: SLOT, transaction: true }, work)).rejects.toThrow(StoreError);
    expect(await once(true, pay)).toMatchObject({ outcome: 'ran' });
    expect(await stored()).toEqual([1, ['succeeded']]);
  });

  test('work that rolls back and goes on commits nothing', async ({ rig }) => {
    const { once, stored } = await setUp(rig);
    const work = (run) => run.connection.query('ROLLBACK').then(() => pay(run).catch(() => {}));
    await expect(once(true, work)).rejects.toThrow(/the transaction of settle has failed/);
    expect(await stored()).toEqual([0, []]);
  });

  test.for(['COMMIT', ...(isMysql ? ['TRUNCATE payments'] : [])])(
    'after a %s in the work, the slot has failed, and nothing more commits',
    async (statement, { rig }) => {
      const { once, stored } = await setUp(rig);
      await expect(once(true, (run) => run.connection.query(statement).then(() => pay(run)))).rejects.toThrow();
      expect(await stored()).toEqual([0, ['failed']]);
      expect(await once(true, never)).toMatchObject({ claim: { result: 'its transaction ended early' } });
    },
  );

  test.for(['its own', "the caller's"])(
    'work that repeats its statements after a deadlock in %s commits nothing, and the slot is still due',
    async (whose, { rig }) => {
      const { once, within, stored, query } = await setUp(rig);
      await query('CREATE TABLE accounts (id int PRIMARY KEY, balance int)');
      await query(`INSERT INTO accounts VALUES ${Array.from({ length: 40 }, (_, id) => `(${id}, 0)`)}`);
      const credit = (connection, which) => connection.query(`UPDATE accounts SET balance = 1 WHERE id ${which}`);
      const codes = [];
      // MySQL undoes the smaller transaction, and PostgreSQL the one that looks for a deadlock first.
      const work = (run) =>
        within('ROLLBACK', async (rival) => {
          if (!isMysql) await rival.query("SET LOCAL deadlock_timeout = '1min'");
          if (!isMysql) await run.connection.query("SET LOCAL deadlock_timeout = '1s'");
          await credit(run.connection, '= 0');
          await credit(rival, '> 0');
          const waiting = credit(rival, '= 0');
          if (!isMysql) await until(async () => (await query('SELECT 1 FROM pg_locks WHERE NOT granted')).length);
          // The second is sent before the first has failed.
          const [first] = await Promise.allSettled([credit(run.connection, '= 1'), pay(run)]);
          codes.push(first.reason?.code);
          await pay(run).catch(() => {});
          await run.connection.query('COMMIT').catch(() => {});
          await waiting;
        });
      const running = whose === 'its own' ? once(true, work) : within('COMMIT', (connection) => once(connection, work));
      await expect(running).rejects.toThrow(StoreError);
      expect([codes, await stored()]).toEqual([[isMysql ? 'ER_LOCK_DEADLOCK' : '40P01'], [0, []]]);
      expect(await once(true, pay)).toMatchObject({ outcome: 'ran' });
      expect(await stored()).toEqual([1, ['succeeded']]);
    },
  );

  test('a branch of the work that outlives a failure of another commits nothing', async ({ rig }) => {
    const { once, stored } = await setUp(rig);
    let branch = null;
    const work = (run) => {
      branch = run.connection.query('SELECT 1').then(() => pay(run));
      return Promise.all([branch, Promise.reject(new Error('boom'))]);
    };
    await expect(once(true, work)).rejects.toThrow('boom');
    await expect(branch).rejects.toThrow(StoreError);
    expect(await stored()).toEqual([0, ['failed']]);
  });

  test("a changed schedule waits for no lock while a rival's work goes on", async ({ rig }) => {
    const { once, store, jobs } = await setUp(rig);
    const [errors, ran, clock] = [[], [], stubClock()];
    const check = vi.spyOn(clock, 'check');
    const options = {
      job: 'settle',
      cron: '* * * * * *',
      tz: 'UTC',
      transaction: true,
      onError: (error) => errors.push(error),
    };
    await once(true, async () => {
      rig.defer(new Jobs({ store, clock, timeoutMs: 90_000 }).schedule(options, () => ran.push(1)).stop);
      await until(() => check.mock.calls.length >= 3);
      expect([errors, ran]).toEqual([[], []]);
    });
    await until(async () => (await jobs.claims('settle')).length > 1);
  });

  test.skipIf(isMysql)("a deferred constraint is the work's failure", async ({ rig }) => {
    const { once, stored, query } = await setUp(rig);
    await query('ALTER TABLE payments ADD UNIQUE (amount) DEFERRABLE INITIALLY DEFERRED');
    await expect(once(true, (run) => pay(run).then(() => pay(run)))).rejects.toThrow(/duplicate key/);
    expect(await stored()).toEqual([0, ['failed']]);
  });

  test('a pool, or a connection with no BEGIN, is refused', async ({ rig }) => {
    const { once, pool, connect, stored } = await setUp(rig);
    const connection = await connect();
    for (const wrong of [pool, connection]) await expect(once(wrong, never)).rejects.toThrow(/after its BEGIN/);
    connection.release();
    expect(await stored()).toEqual([0, []]);
  });

  test('on a schedule, work that throws is recorded as failed, and no replica tries it again', async ({ rig }) => {
    const { store, query, jobs } = await setUp(rig);
    const [errors, tried] = [[], []];
    const options = { job: 'settle', cron: '* * * * * *', tz: 'UTC', catchUpMs: 600_000, transaction: true };
    const work = async ({ connection, slot }) => {
      await connection.query(`INSERT INTO payments VALUES (${slot / 1e3})`);
      if (tried.push(slot / 1e3) === 1) throw new Error('boom');
    };
    const replicas = [1, 2].map(() =>
      new Jobs({ store, clock: stubClock(), timeoutMs: 30_000 }).schedule(
        { ...options, onError: (error) => errors.push(error) },
        work,
      ),
    );
    for (const { stop } of replicas) rig.defer(stop);
    await until(async () => (await jobs.claims('settle')).length >= 3);
    await Promise.all(replicas.map(({ stop }) => stop()));
    const paid = (await query('SELECT amount FROM payments ORDER BY amount')).map(({ amount }) => amount);
    expect([tried, paid]).toEqual([tried.map((_, index) => tried[0] + index), tried.slice(1)]);
    expect((await jobs.claims('settle'))[0]).toMatchObject({ state: 'failed', result: 'rolled back' });
    expect(errors).toMatchObject([{ cause: { message: 'boom' } }]);
  });
});
