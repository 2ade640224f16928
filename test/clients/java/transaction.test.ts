import { describe, expect } from 'vitest';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { jdbcUrl, slotsRunBy } from './driver.ts';
import { HOUR_MS, rivalForDeadlock, SLOT, sharedStore } from './stores.ts';

describe.concurrent.for([
  ['PostgreSQL', 'postgresql'],
  ['MariaDB', 'mariadb'],
  ['MySQL', 'mysql'],
])('a Java job in a transaction of %s, by the driver %s', ([kind, driver]) => {
  async function bank(rig) {
    const store = await sharedStore(rig, kind);
    await store.query('CREATE TABLE payouts (slot bigint)');
    const paid = async () =>
      (await store.query('SELECT slot FROM payouts ORDER BY slot')).map(({ slot }) => slot - SLOT);
    return { ...store, paid, start: () => store.startJava(SLOT + HOUR_MS, [jdbcUrl(store.url, driver)]) };
  }

  test('commits with its claim or not at all, also when it is killed', async ({ rig }) => {
    const { jobs, paid, states, start } = await bank(rig);
    const [java, rival] = await Promise.all([start(), start()]);
    expect(await java.ask('once', 'pay', SLOT, 'transaction', 'throw')).toBe('java.io.IOException: the work failed');
    expect(await jobs.claims('pay')).toMatchObject([{ state: 'failed', result: 'rolled back' }]);
    await java.ask('start', 'pay', SLOT, 'transaction', 'hold');
    await until(() => slotsRunBy(java).length === 2);
    expect(await rival.ask('once', 'pay', SLOT, 'transaction')).toMatch(/^DEFERRED job_running/);
    await java.stop('SIGKILL');
    expect([await paid(), await states('pay')]).toEqual([[], ['failed']]);
    expect(await rival.ask('once', 'pay', SLOT, 'transaction', 'waitMs=60000')).toMatch(/^RAN succeeded/);
    expect(await rival.ask('once', 'pay', SLOT, 'transaction')).toMatch(/^ALREADY_CLAIMED succeeded/);
    expect(await jobs.once({ job: 'pay', slot: SLOT, transaction: true }, () => {})).toMatchObject({
      outcome: 'already_claimed',
    });
    expect([await paid(), await states('pay')]).toEqual([[0], ['succeeded']]);
  });

  test('commits nothing when it repeats its statements after a deadlock, and commits by itself', async ({ rig }) => {
    const store = await bank(rig);
    const java = await store.start();
    const locks = [1, 2].map((id) => `UPDATE_accounts_SET_n_=_2_WHERE_id_=_${id}`).join(';hold;');
    const repeats =
      'pay;commit();pay;COMMIT;rollback();pay;autocommit();ROLLBACK;pay;START_TRANSACTION;TRUNCATE_accounts';
    for (const [index, way] of ['transaction', 'caller=commit'].entries()) {
      const rival = await rivalForDeadlock(store);
      await java.ask('start', 'pay', SLOT, way, `steps=pay;${locks};${repeats}`);
      await until(() => java.stdout.match(/^did .* id = 1/gm)?.length === index + 1);
      const taking = rival.takeFirstRow();
      // PostgreSQL looks for a deadlock only once, so the rival must be waiting by then.
      const waits = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
      if (kind === 'PostgreSQL') await until(async () => (await store.query(waits)).length > 0);
      await Promise.all([taking, java.ask('release')]);
      await until(() => java.stdout.match(/^ended .*StoreException.*deadlock/gim)?.length === index + 1);
      expect([await store.paid(), await store.states('pay')]).toEqual([[], []]);
    }
    expect(await java.ask('once', 'pay', SLOT, 'transaction')).toMatch(/^RAN succeeded/);
    expect(await store.paid()).toEqual([0]);
  });

  if (kind === 'PostgreSQL')
    test('has failed if it swallows an error, or breaks a deferred constraint', async ({ rig }) => {
      const { jobs, query, paid, start } = await bank(rig);
      await query('ALTER TABLE payouts ADD UNIQUE (slot) DEFERRABLE INITIALLY DEFERRED');
      const java = await start();
      for (const steps of ['pay;SELECT_1/0', 'pay;pay']) {
        expect(await java.ask('once', steps, SLOT, 'transaction', `steps=${steps}`)).toMatch(
          /StoreException.*has failed/,
        );
        expect(await jobs.claims(steps)).toMatchObject([{ state: 'failed', result: 'rolled back' }]);
      }
      expect(await paid()).toEqual([]);
    });
  else
    test('has failed, and is not run again, once a TRUNCATE has committed it', async ({ rig }) => {
      const { jobs, ledger, paid, start } = await bank(rig);
      const java = await start();
      await java.ask('schedule', 'pay', '0_30_*_*_*_*', 'UTC', 'transaction', 'steps=TRUNCATE_payouts;pay');
      await until(async () => (await ledger('pay')).schedule);
      await java.ask('advance', HOUR_MS / 2);
      await until(() => java.stdout.includes('outcome'));
      await java.ask('join');
      expect([java.stdout.match(/^outcome.*/gm), slotsRunBy(java).length]).toEqual([['outcome pay [failed]'], 1]);
      expect(await jobs.claims('pay')).toMatchObject([{ state: 'failed', result: 'its transaction ended early' }]);
      expect(await paid()).toEqual([]);
    });

  test("goes with the caller's own transaction", async ({ rig }) => {
    const { paid, states, start } = await bank(rig);
    const java = await start();
    expect(await java.ask('once', 'pay', SLOT, 'caller=rollback')).toMatch(/^RAN/);
    expect(await java.ask('once', 'pay', SLOT, 'caller=commit', 'throw')).toContain('the work failed');
    expect(await java.ask('once', 'pay', SLOT, 'caller=none')).toContain('is in no transaction');
    expect([await paid(), await states('pay')]).toEqual([[], []]);
    for (const outcome of [/^RAN/, /^ALREADY/])
      expect(await java.ask('once', 'pay', SLOT, 'caller=commit')).toMatch(outcome);
    expect([await paid(), await states('pay')]).toEqual([[0], ['succeeded']]);
  });
});
