import { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_CONNECTIONS } from '../../agent/outputs/http/connections.ts';
import { rawClients, requestFor } from '../../test/rig/bad-clients.ts';
import { childrenOf, runProcess } from '../../test/rig/process.ts';
import { storeEvents } from '../../test/rig/stored-events.ts';
import { until } from '../../test/rig/until.ts';
import { usualHost } from '../host.ts';
import { elapsedMs, figure, median, residentMiB } from '../measure.ts';

/** The unit's MemoryMax, and the guard's time limit. */
const [CAP_MIB, QUICK_MS] = [256, 1000];

/** A well-behaved client asks throughout the flood. A request that fails ends the benchmark. */
async function during(agent, what, flood, { keepAlive = true, isSafe = true } = {}) {
  const connection = new Agent({ keepAlive });
  const times = [];
  let isOver = false;
  const flooding = flood().finally(() => {
    isOver = true;
  });
  const ask = async () => {
    const { status, text } = await agent.get('/healthz', { agent: connection });
    if (isSafe && status !== 200) throw new Error(`${what}: a good clock was refused: ${text}`);
  };
  for (; !isOver; await sleep(5)) times.push(await elapsedMs(ask));
  await flooding;
  connection.destroy();
  const [peakMiB, slowestMs] = [residentMiB(agent.pid, 'VmHWM'), Math.max(...times)];
  const result = `\`/healthz\` in ${figure(median(times))} ms, at worst ${figure(slowestMs)} ms; peak ${figure(peakMiB)} MiB`;
  return { cells: [what, result, 'under 1 s and 256 MiB'], isMet: peakMiB < CAP_MIB && slowestMs < QUICK_MS };
}

export async function journal(rig) {
  const { agent, journal } = await usualHost(rig);
  const journalctl = () => childrenOf(agent.pid).find(({ name }) => name === 'journalctl')?.pid;
  let marks = 0;
  const caughtUp = async () => {
    await journal.write(`chronyd version ${++marks} starting`);
    const isHeard = ({ text }) => text.includes(`version ${marks} starting`);
    await until(() => agent.get('/events?limit=5'), isHeard, { timeoutMs: 600_000 });
  };
  const rows = [];
  for (const [what, entries] of [
    ['100,000 journal lines at once, each an event', Array.from({ length: 100_000 }, (_, n) => `Selected source ${n}`)],
    ['A journal line of 10 MB', ['x'.repeat(10e6)]],
  ]) {
    // Stopped while they are written, so that they reach the agent at once.
    process.kill(journalctl(), 'SIGSTOP');
    await journal.write(entries).finally(() => process.kill(journalctl(), 'SIGCONT'));
    rows.push(await during(agent, what, caughtUp));
  }
  const killed = async () => {
    for (let kills = 0; kills < 8; kills++) {
      process.kill(journalctl(), 'SIGKILL');
      await caughtUp();
    }
  };
  return [...rows, await during(agent, 'journalctl killed 8 times in a row', killed)];
}

export async function steps(rig) {
  const clock = rig.fakeClock();
  const { agent } = await usualHost(rig, clock);
  const flood = async () => {
    for (let [step, startMs] = [0, performance.now()]; step < 12_000; step++) {
      clock.step(step % 2 ? 30_000 : -30_000);
      await agent.health();
      await sleep(Math.max(0, startMs + step * 10 - performance.now()));
    }
    const metrics = await agent.metrics();
    const counts = ['backward', 'forward'].map((way) => metrics[`clockwarden_steps_total{direction="${way}"}`]);
    if (counts.some((count) => count !== 6000)) throw new Error(`the agent counted ${counts} steps`);
  };
  return [await during(agent, '100 steps a second for 2 min, each counted', flood, { isSafe: false })];
}

export async function clients(rig) {
  storeEvents(rig, 10_000);
  const many = 2 * MAX_CONNECTIONS;
  const floods = [
    [`${many.toLocaleString('en')} connections that send nothing`, many, ''],
    ['As many that stop 16 KB into their headers', many, `GET /healthz HTTP/1.1\r\nx: ${'x'.repeat(16_000)}`],
    ['200 with a header of 1 MB', 200, requestFor('/healthz', `x: ${'x'.repeat(1e6)}\r\n`)],
    ['100 that each ask for `/metrics` 1,000 times at once, and never read', 100, requestFor('/metrics').repeat(1000)],
    ['200 that each ask for it 16 times at once, and never read', 200, requestFor('/metrics').repeat(16)],
    ['200 that ask for 10,000 events, and never read', 200, requestFor('/events?limit=10000')],
    ['1,000 that ask for the page, and never read', 1000, requestFor('/')],
  ];
  const rows = [];
  for (const [what, count, text] of floods) {
    const { agent } = await usualHost(rig);
    const flood = async () => {
      const crowd = await rawClients(count, rig, agent.url, Buffer.from(text), { reads: false });
      await sleep(10_000);
      for (const { socket } of crowd) socket.destroy();
    };
    const row = await during(agent, what, flood, { keepAlive: false });
    // Node parses all of a write before the connection can be closed. docs/failures.md states that limit.
    rows.push(what.includes('1,000 times') ? { cells: row.cells.with(2, 'nothing: see the limits') } : row);
    await agent.stop();
  }
  return rows;
}

export async function busy(rig) {
  const rows = [];
  for (const path of ['/metrics', '/healthz', '/']) {
    const { agent } = await usualHost(rig);
    const flood = () => runProcess(rig.program('wrk'), ['-t1', '-c1000', '-d10s', `${agent.url}${path}`]);
    const what = `1,000 connections that ask for \`${path}\` as fast as they can`;
    rows.push(await during(agent, what, flood, { keepAlive: false }));
    await agent.stop();
  }
  return rows;
}
