// 500 guards that follow the stream, beside 500 that poll twice a second.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ClockGuard } from '../../dist/esm/clients/node/index.js';
import { freeTcpPort } from '../../test/rig/ports.ts';
import { until } from '../../test/rig/until.ts';
import { usualHost } from '../host.ts';
import { alternate, atMost, compare, cpuMs, elapsedMs } from '../measure.ts';

const GUARDS = 500;
/** Three heartbeats. */
const WINDOW_MS = 9000;

export async function watch(rig) {
  const url = `127.0.0.1:${await freeTcpPort()}`;
  let { agent, startAnother } = await usualHost(rig, { flags: ['--listen', url] });
  async function busyPercent() {
    const startMs = cpuMs(agent.pid);
    const windowMs = await elapsedMs(() => sleep(WINDOW_MS));
    return ((cpuMs(agent.pid) - startMs) / windowMs) * 100;
  }
  const measure = (options) => async () => {
    // The agent has just started, and V8 is still shrinking its heap.
    await sleep(15_000);
    const idlePercent = await busyPercent();
    // Out of step with each other, as the guards of separate processes are.
    const connect = () => sleep(Math.random() * 4000).then(() => ClockGuard.connect({ url, ...options }));
    const guards = await Promise.all(Array.from({ length: GUARDS }, connect));
    await sleep(3000);
    const cpuPercent = (await busyPercent()) - idlePercent;
    if (!guards.every((guard) => guard.check().safe)) throw new Error('a guard refused a safe clock');

    const heard = Promise.all(guards.map((guard) => once(guard, 'change'))).then(() => Date.now());
    const override = (...words) => rig.cli(['override', ...words, '--agent', agent.url]);
    await override('unsafe', '--for', '1m');
    const heardAtMs = await heard;
    const reachMs = heardAtMs - Date.parse((await agent.events('verdict')).at(-1).wallAfter);
    await override('off');
    await until(() => guards.every((guard) => guard.check().safe));

    await agent.stop();
    agent = await startAnother();
    const { epoch } = await agent.health();
    const isBack = (guard) => guard.check().epoch === epoch;
    const returnMs = await elapsedMs(() => until(() => guards.every(isBack)));
    for (const guard of guards) guard.close();
    return { cpuPercent, reachMs, returnMs };
  };
  const { pushed, polled } = await alternate({ pushed: measure({}), polled: measure({ pollMs: 500 }) });
  const row = (what, field, unit, target?) =>
    compare({
      what,
      unit,
      target,
      ours: pushed.map((one) => one[field]),
      beside: 'polling',
      theirs: polled.map((one) => one[field]),
    });
  return [
    row("500 guards: the agent's CPU, above idle", 'cpuPercent', '%', atMost(0.1)),
    row('500 guards: a change reaches the last', 'reachMs', ' ms', atMost(0.2)),
    row('500 guards: the last is back after a restart', 'returnMs', ' ms'),
  ];
}
