// A real agent with 400 days of record, and then 500 loopback ports in this process that each repeat its answers.
import { mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { BEGAN_MS, DAY_MS, writeRecord } from '../test/agent/outputs/audit/long-record.ts';
import { serve } from '../test/rig/monitoring.ts';
import { archive } from './audit-archive.ts';
import { printTable } from './table.ts';

const [DAYS, HOSTS, ROUNDS] = [400, 500, 3];
const END_MS = BEGAN_MS + DAYS * DAY_MS;
const lastDays = (days) => [END_MS - days * DAY_MS, END_MS];

async function timed(work) {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

async function rounds(work) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) times.push(await timed(work));
  const [least, median, most] = times.sort((a, b) => a - b).map((ms) => (ms / 1e3).toFixed(2));
  return `${median} s (${least} to ${most})`;
}

async function agentWithRecord(rig) {
  mkdirSync(rig.stateDir);
  await writeRecord(rig.stateDir, DAYS);
  const bytes = readdirSync(rig.stateDir).reduce((sum, name) => sum + statSync(join(rig.stateDir, name)).size, 0);
  const clock = rig.fakeClock();
  const { agent } = await rig.host({ env: clock.env, flags: ['--settle', '0s'] });
  for (let step = 0; step < 40; step++) {
    clock.step(step % 2 ? 200 : -200);
    await agent.health();
  }
  await agent.untilState('ok');
  return { agent, bytes };
}

async function one(rig) {
  const { agent, bytes } = await agentWithRecord(rig);
  const memory = (field) =>
    new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${agent.pid}/status`, 'utf8'))[1];
  const ask = (days) => agent.get(`/audit?fromMs=${lastDays(days).join('&toMs=')}`);
  const rows = [
    [`${DAYS} healthy days on disk`, `${(bytes / 2 ** 20).toFixed(1)} MiB`],
    ["`/audit`, the agent's first", `${((await timed(() => ask(1))) / 1e3).toFixed(2)} s`],
    ['`/audit`, a day', await rounds(() => ask(1))],
    [`\`/audit\`, ${DAYS} days`, await rounds(() => ask(DAYS))],
  ];
  const [beforeKiB, waits] = [memory('VmRSS'), []];
  let isOver = false;
  const flood = Promise.all(
    Array.from({ length: 20 }, () =>
      fetch(`${agent.url}/audit`).then((answer) => answer.body.pipeTo(new WritableStream())),
    ),
  );
  void flood.finally(() => {
    isOver = true;
  });
  while (!isOver) waits.push(await timed(agent.health));
  waits.sort((a, b) => a - b);
  const health = `\`/healthz\` in ${waits[waits.length >> 1].toFixed(1)} ms, at worst ${waits.at(-1).toFixed(0)} ms`;
  const peak = `memory from ${Math.round(beforeKiB / 1024)} MiB to a peak of ${Math.round(memory('VmHWM') / 1024)} MiB`;
  return [...rows, ['20 such requests at once', `${health}; ${peak}`]].map((cells) => ({ cells }));
}

async function many(rig) {
  const { agent } = await agentWithRecord(rig);
  const answers = new Map();
  async function repeat({ url }, response) {
    if (!answers.has(url))
      answers.set(
        url,
        agent.get(url).then(({ status, text }) => [status, Buffer.from(text)]),
      );
    const [status, body] = await answers.get(url);
    response.writeHead(status).end(body);
  }
  const hosts = await Promise.all(Array.from({ length: HOSTS }, () => serve(rig, repeat)));
  const frozen = await Promise.all(Array.from({ length: 10 }, () => serve(rig, () => {})));
  async function row(title, args, status, agents = hosts) {
    const file = rig.file('hosts.txt', agents.join('\n'));
    const figure = await rounds(async () => {
      const result = await rig.cli([...args, '--agents-file', file]);
      if (result.status !== status) throw new Error(`${title} gave ${result.status}: ${result.stderr}${result.stdout}`);
    });
    return { cells: [title, figure] };
  }
  function audit(days) {
    const [from, to] = lastDays(days).map((ms) => new Date(ms - 3600_000).toISOString());
    return ['audit', '--from', from, '--to', to, '--limit', '100ms'];
  }
  const { events } = (await agent.get('/events?limit=250')).body;
  return [
    await row(`\`status\`, ${HOSTS} agents`, ['status'], 0),
    await row('The same, and 10 that never answer', ['status'], 1, [...hosts, ...frozen]),
    await row(`\`events --since\`, ${events.length} from each`, ['events', '--since', '1h'], 0),
    await row('`audit`, a day', audit(1), 0),
    await row('`audit`, 31 days', audit(31), 0),
    await row('`audit`, 365 days, 50 agents', audit(365), 0, hosts.slice(0, 50)),
  ];
}

process.exitCode = (await printTable(['What', 'Measured'], { one, many, archive })) ? 0 : 1;
