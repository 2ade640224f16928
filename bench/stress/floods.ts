import { Agent } from 'node:http';
import { networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { findProgram } from '../../scripts/programs.ts';
import { writeRecord } from '../../test/agent/outputs/audit/long-record.ts';
import { rawClients, requestFor } from '../../test/rig/bad-clients.ts';
import { childrenOf, runProcess } from '../../test/rig/process.ts';
import { createRig } from '../../test/rig/rig.ts';
import { storeEvents } from '../../test/rig/stored-events.ts';
import { selfSigned } from '../../test/rig/stubs.ts';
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

/** As many headers as are kept, and as long as they may be. */
const HEADERS = Array.from({ length: 62 }, (_, index) => `h${index}: ${'x'.repeat(120)}\r\n`).join('');
/** All that a connection may have open: a request, one behind it, and most of a third. */
const fullest = (path) => requestFor(path, HEADERS).repeat(3).slice(0, -2);
/** Seven records of a ClientHello that is said to fill eight. */
const HELLO = `\x16\x03\x01\x40\x00\x01\x01\xff\x00${'x'.repeat(16_380)}`.repeat(7);
const MANY = 4000;

/** Nobody reads. Each text is written to every connection, a second after the one before. */
const FLOODS = [
  ['8,192 connections that send nothing', 8192, ['']],
  ['As many that stop 8 KB into their headers', 8192, [`GET /healthz HTTP/1.1\r\nx: ${'x'.repeat(8000)}`]],
  ['200 with a header of 1 MB', 200, [requestFor('/healthz', `x: ${'x'.repeat(1e6)}\r\n`)]],
  [
    '1,000 that wait, then each ask for `/metrics` 1,000 times at once',
    1000,
    ['', requestFor('/metrics').repeat(1000)],
  ],
  ['4,000 that each ask for `/watch` 16 times at once', MANY, [requestFor('/watch').repeat(16)]],
  ['4,000 on `/watch`, with every header and request that they may have open', MANY, [fullest('/watch')]],
  ['The same on `/audit`, with 400 days of record', MANY, [fullest('/audit')]],
  ['4,000 that ask for 10,000 events', MANY, [requestFor('/events?limit=10000')]],
  ['4,000 that ask for 250 events, 5 times', MANY, Array(5).fill(requestFor('/events?limit=250'))],
  ['4,000 that ask for `/metrics`, 5 times', MANY, Array(5).fill(requestFor('/metrics'))],
  ['4,000 that ask for the page', MANY, [requestFor('/')]],
];

async function crowdOn(rig, urls, count, [first, ...later], options = {}) {
  const connect = (url) =>
    rawClients(Math.ceil(count / urls.length), rig, url, Buffer.from(first, 'latin1'), { reads: false, ...options });
  const crowd = (await Promise.all(urls.map(connect))).flat();
  for (const bytes of later.map((text) => Buffer.from(text))) {
    await sleep(1000);
    for (const { socket } of crowd) socket.write(bytes);
  }
  await sleep(6000);
  for (const { socket } of crowd) socket.destroy();
}

async function fillState(rig) {
  storeEvents(rig, 10_000);
  await writeRecord(rig.stateDir, 400);
}

export async function clients(rig) {
  await fillState(rig);
  const rows = [];
  for (const [what, ...load] of FLOODS) {
    const { agent } = await usualHost(rig);
    rows.push(await during(agent, what, () => crowdOn(rig, [agent.url], ...load), { keepAlive: false }));
    await agent.stop();
  }
  // The agent uses TLS only on an address that leaves loopback. In a network namespace, nobody else can reach that.
  const self = [process.execPath, ...process.execArgv, fileURLToPath(import.meta.url)];
  const inNamespace = ['--map-root-user', '--net', 'sh', '-ec', 'ip link set lo up; exec "$@"', 'sh', ...self];
  const { status, stdout, stderr } = await runProcess('unshare', inNamespace, { timeout: 900_000 });
  if (status !== 0) throw new Error(`the floods with TLS failed: ${stderr}`);
  return [...rows, ...JSON.parse(stdout)];
}

/** One agent for both rows, since what one kind of flood has freed is not always of use to the next. */
async function threeListeners(rig) {
  await fillState(rig);
  const { cert, key } = selfSigned(rig);
  const listen = ['--listen', `unix:${rig.path('socket')}`, '--listen', '0.0.0.0:0'];
  const { agent } = await usualHost(rig, { flags: [...listen, '--tls-cert', cert, '--tls-key', key] });
  const hellos = () => crowdOn(rig, agent.urls.slice(2), 1000, [HELLO], { tls: false });
  async function all() {
    for (const [, ...load] of FLOODS) await crowdOn(rig, agent.urls, ...load).then(hellos);
  }
  return [
    await during(agent, '1,000 that stop 112 KiB into a TLS handshake', hellos, { keepAlive: false }),
    await during(agent, 'All of those in turn, on one agent: TCP, a Unix socket and TLS', all, { keepAlive: false }),
  ];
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

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('run "npm run bench:stress -- clients"');
  const rig = createRig(findProgram);
  console.log(JSON.stringify(await threeListeners(rig).finally(rig.close)));
}
