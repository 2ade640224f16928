import { expect } from 'vitest';
import { Jobs } from '../../../clients/node/index.ts';
import { runProcess } from '../../rig/process.ts';
import { ROOT } from '../../rig/root.ts';
import { changeUrl, connectSql, PASSWORD } from '../../rig/sql.ts';
import { stubAgent, stubClock } from '../../rig/stubs.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { buildGoTests, startGoJobs } from '../go/build.ts';
import { readyPython } from '../python/setup.ts';
import { everyMs, jdbcUrl, printed } from './driver.ts';
import { HOUR_MS, SLOT, sharedStore } from './stores.ts';

const NAMES = ['run', 'node', 'java', 'python', 'go'];

test('`run`, Node, Java, Python and Go race for the same slots, and each slot runs once', { timeout: 400_000 }, async ({
  rig,
}) => {
  const [python, agent] = [readyPython(), await stubAgent(rig)];
  const { url, query, connect, jobs, startJava } = await sharedStore(rig, 'PostgreSQL');
  // A login for each, by which the database tells who is waiting.
  for (const name of NAMES) await query(`CREATE ROLE ${name} SUPERUSER LOGIN PASSWORD '${PASSWORD}'`);
  const urlOf = (username) => changeUrl(url, { username });
  const node = new Jobs({ store: connectSql(rig, urlOf('node')).store, clock: stubClock(), timeoutMs: 60_000 });
  const java = await startJava(SLOT + HOUR_MS, [jdbcUrl(url), 'user=java']);
  const go = await startGoJobs(rig, await buildGoTests(rig), urlOf('go'));
  const winsOf = (process) => {
    expect(process.status, process.stderr).toBe(0);
    return printed(process, 'ran');
  };
  const winsAmong = (slots, driver) =>
    printed(driver, 'ran').flatMap(([slotMs, token]) => (slots.includes(slotMs) ? [[slotMs, token]] : []));
  /** Each tries the slots in turn, and resolves to the slot and the token of each win. */
  const racers = {
    async run(slots) {
      const wins = [];
      for (const slotMs of slots) {
        const flags = [
          '--store',
          urlOf('run'),
          '--agent',
          agent.url,
          '--job',
          'race',
          '--slot',
          new Date(slotMs).toISOString(),
        ];
        wins.push(...winsOf(await rig.cli(['run', ...flags, '--shell', `echo ran ${slotMs} $CLOCKWARDEN_TOKEN`])));
      }
      return wins;
    },
    async node(slots) {
      const wins = [];
      for (const slot of slots)
        await node.once({ job: 'race', slot, waitMs: 60_000 }, ({ token }) => wins.push([slot, token]));
      return wins;
    },
    async java(slots) {
      expect(await java.ask('once', 'race', slots.join(), 'waitMs=60000')).toMatch(/^(RAN|ALREADY_CLAIMED)/);
      return winsAmong(slots, java);
    },
    async go(slots) {
      for (const slot of slots) expect(await go.ask('once', 'race', slot, 'waitMs=60000')).toMatch(/^(ran|already)/);
      return winsAmong(slots, go);
    },
    python: async (slots) =>
      winsOf(
        await runProcess(python, [
          `${ROOT}test/clients/python/racer.py`,
          urlOf('python'),
          'race',
          ...slots.map(String),
        ]),
      ),
  };

  const wins = Object.fromEntries(NAMES.map((name) => [name, []]));
  const raced = [];
  /** The job's row is held until all five have found the first slot free, and sent their claim. The first in the queue wins it. */
  async function race(count, first) {
    const slots = everyMs(1000, SLOT + (raced.length + 1) * 1000, SLOT + (raced.length + count) * 1000);
    const [gate, running] = [await connect(), []];
    await gate.query("BEGIN; SELECT 1 FROM clockwarden_v1 WHERE kind = 'job' FOR UPDATE");
    for (const name of [first, ...NAMES.filter((other) => other !== first)]) {
      running.push(racers[name](slots).then((won) => wins[name].push(...won)));
      const waits = `SELECT 1 FROM pg_stat_activity WHERE usename = '${name}' AND wait_event_type = 'Lock' AND query LIKE 'UPDATE%'`;
      await until(async () => (await query(waits)).length > 0);
    }
    await gate.query('COMMIT');
    gate.release();
    await Promise.all(running);
    raced.push(...slots);
  }

  await jobs.once({ job: 'race', slot: SLOT }, () => {});
  for (let round = 0; round < 15; round++) {
    const winless = NAMES.find((name) => wins[name].length === 0);
    if (winless) await race(1, winless);
  }
  await race(8, 'run');

  expect(NAMES.filter((name) => wins[name].length > 0)).toEqual(NAMES);
  const all = Object.values(wins).flat();
  expect(all.map(([slotMs]) => slotMs).sort()).toEqual(raced);
  expect(new Set(all.map(([, token]) => token)).size).toBe(raced.length);
  const claims = (await jobs.claims('race')).slice(1);
  expect(claims.map(({ slot, token, state }) => [Date.parse(slot), token, state])).toEqual(
    all.sort().map((win) => [...win, 'succeeded']),
  );
});
