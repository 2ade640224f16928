import { Jobs } from '../../../clients/node/index.ts';
import { STORES, sqlDatabase } from '../../rig/stores.ts';
import { stubClock } from '../../rig/stubs.ts';
import { jdbcUrl, startDriver } from './driver.ts';

/** In the past, so that Node and `run` take it for one that has come. */
export const SLOT = Date.parse('2026-03-10T03:00:00Z');
export const HOUR_MS = 3_600_000;

/** An empty store, with Node's `jobs` on it. `startJava` gives a driver on it, whose clock is steered from `atMs`. */
export async function sharedStore(rig, kind) {
  const store = await (kind === 'Redis' ? STORES.Redis(rig) : sqlDatabase(rig, kind));
  const url = store.url ? jdbcUrl(store.url) : store.flags[1];
  /** With null for the time, it has no guard. */
  async function startJava(atMs, words = [url], options?) {
    const java = startDriver(rig, options);
    if (atMs !== null) await java.ask('steer', atMs);
    const answer = await java.ask('store', ...words);
    if (answer !== 'done') throw new Error(answer);
    return java;
  }
  const jobs = new Jobs({ ...store.where, clock: stubClock(), timeoutMs: 20_000 });
  const states = async (job) => (await jobs.claims(job)).map(({ state }) => state);
  const ledger = async (job) => JSON.parse((await store.store.ledgerOf(job).read()).text);
  /** Its value, or undefined. */
  const heartbeatOf = async (id) =>
    store.url
      ? (await store.query(`SELECT revision FROM clockwarden_v1 WHERE name = '${id}'`))[0]?.revision
      : ((await store.where.redis.get(`clockwarden:v1:alive:${id}`)) ?? undefined);
  /** Then only their heartbeats tell whether the owners live. */
  async function moveToAnotherHost(job) {
    const { revision, text } = await store.store.ledgerOf(job).read();
    await store.store.ledgerOf(job).propose(revision, text.replace(/"pidSpace":"[^"]*"/g, '"pidSpace":null'));
  }
  return { ...store, javaUrl: url, jobs, states, ledger, heartbeatOf, moveToAnotherHost, startJava };
}

/** It locks all accounts but the first, and has written so much that the database would rather undo the other side. */
export async function rivalForDeadlock({ url, query, connect }) {
  await query('CREATE TABLE IF NOT EXISTS accounts (id int PRIMARY KEY, n int)');
  const ids = Array.from({ length: 50 }, (_, index) => index + 1);
  await query('DELETE FROM accounts');
  await query(`INSERT INTO accounts VALUES ${ids.map((id) => `(${id}, 0)`)}`);
  const rival = await connect();
  await rival.query(url.startsWith('mysql') ? 'BEGIN' : "BEGIN; SET LOCAL deadlock_timeout = '1h'");
  for (const id of ids.slice(1)) await rival.query(`UPDATE accounts SET n = 1 WHERE id = ${id}`);
  return {
    async takeFirstRow() {
      await rival.query('UPDATE accounts SET n = 1 WHERE id = 1');
      await rival.query('COMMIT');
      rival.release();
    },
  };
}
