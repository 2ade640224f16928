import { describe, expect } from 'vitest';
import { startLink } from '../../rig/redis.ts';
import { changeUrl, PASSWORD } from '../../rig/sql.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { dataSourceFlags, jdbcUrl, startJava } from './driver.ts';
import { rivalForDeadlock, sharedStore } from './stores.ts';

const SLOWLY = { timeoutMs: 200_000, everyMs: 200 };

describe.concurrent('@RunOnce', { timeout: 400_000 }, () => {
  test("honours the method's manager, isolation, timeout and scheduler, and commits nothing of a failure", async ({
    rig,
  }) => {
    const store = await sharedStore(rig, 'MariaDB');
    await store.query('CREATE TABLE payout (job varchar(64))');
    const rival = await rivalForDeadlock(store);
    const app = startJava(rig, [
      ...['bank.Bank', ...dataSourceFlags(store.url), '--spring.main.web-application-type=none'],
      '--clockwarden.concurrency=2',
    ]);
    await until(() => app.stdout.includes('has one lock'), undefined, SLOWLY);
    await rival.takeFirstRow();

    const expected = {
      ...{ isolated: ['succeeded'], plain: ['succeeded'], entity: ['succeeded'], deadlock: ['succeeded'], stale: [] },
      ...{ slow: ['rolled back'], throws: ['rolled back'], unwritable: ['rolled back'], regrets: ['rolled back'] },
    };
    const endsOf = async (job) => [job, (await store.ledger(job)).entries.map(({ state, result }) => result ?? state)];
    const ends = async () => Object.fromEntries(await Promise.all(Object.keys(expected).map(endsOf)));
    const isOver = (all) => Object.values(all).flat().length === 8 && !Object.values(all).flat().includes('running');
    expect(await until(ends, isOver)).toEqual(expected);
    expect((await store.query('SELECT job FROM payout')).map(({ job }) => job).sort()).toEqual([
      'SERIALIZABLE on reports-1',
      'deadlock',
      'entity',
      'on plain',
    ]);
    expect(app.stdout).toMatch(/deadlock at .*it is tried again/);
    expect(app.stdout).not.toContain('told of a commit');
    await until(() => /stale at 2026-01-01T03:00:00Z: gave up/.test(app.stdout));
  });

  test('runs 1,000 jobs that are due together on the default pool, and then sends one statement for all', async ({
    rig,
  }) => {
    const { url, server, query } = await sharedStore(rig, 'PostgreSQL');
    await query('CREATE TABLE runs (job text, thread bigint)');
    const link = await startLink(rig, server);
    const login = `user=admin&password=${PASSWORD}&prepareThreshold=0&sslmode=disable`;
    const app = startJava(rig, ['app.Crowd', `${jdbcUrl(changeUrl(url, { port: link.port }))}?${login}`, '1000']);
    const untilLedgers = (text) =>
      until(
        () => query(`SELECT count(*)::int FROM clockwarden_v1 WHERE document LIKE '%${text}%'`),
        ([{ count }]) => count === 1000,
        SLOWLY,
      );
    await untilLedgers('schedule');
    // Later than the default catch-up.
    app.child.stdin.write(`${3.5 * 3600}\n`);
    await untilLedgers('succeeded');
    const [runs] = await query(
      'SELECT count(*)::int AS total, count(DISTINCT job)::int AS jobs, count(DISTINCT thread)::int AS threads FROM runs',
    );
    expect(runs).toMatchObject({ total: 1000, jobs: 1000 });
    expect(runs.threads).toBeLessThan(20);
    expect(app.stdout + app.stderr).not.toMatch(/waiting|failed/);

    let statements = [];
    link.onRequest = (bytes) => statements.push(...(String(bytes).match(/\w+(?=, \w+ FROM clockwarden_v1)/g) ?? []));
    for (let round = 0; round < 3; round++) {
      statements = [];
      await until(() => app.child.stdin.write('10\n') && statements.length > 0, undefined, { everyMs: 500 });
    }
    expect(new Set(statements)).toEqual(new Set(['name']));
    expect(statements.length).toBeLessThan(3);
  });
});
