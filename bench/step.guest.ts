// In the guest: how long after a real step the agent has its event, and how long a sentinel takes that polls.
import { setTimeout as sleep } from 'node:timers/promises';
import { systemClocks } from '../base/clocks.ts';
import { startProcess } from '../test/rig/process.ts';
import { until } from '../test/rig/until.ts';
import { agent, cleanHost, quiet, stepSeconds } from '../test/vm/guest.ts';

const STEPS = 31;
const POLLER = `
  import { systemClocks } from '/payload/dist/esm/base/clocks.js';
  import { Sentinel } from '/payload/dist/esm/base/sentinel.js';
  const sentinel = new Sentinel(systemClocks);
  setInterval(() => {
    const { jump, monotonicMs } = sentinel.read();
    if (jump) console.log(monotonicMs);
  }, 1000);
  console.error('ready');`;

await cleanHost();
const running = await agent({ after() {} });
await quiet(running);
const poller = startProcess('node', ['--input-type=module', '-e', POLLER]);
await until(() => poller.stderr === 'ready\n');

const steppedAt = [];
while (steppedAt.length < STEPS) {
  // Spread evenly over the poller's second.
  await sleep(2000 + 1000 / STEPS);
  steppedAt.push(systemClocks.monotonicMs());
  stepSeconds(steppedAt.length % 2 ? -30 : 30);
}
await sleep(2000);

const seenAt = {
  ours: (await running.events('step')).map(({ monotonicMs }) => monotonicMs),
  theirs: poller.stdout.trim().split('\n').map(Number),
};
await Promise.all([running.stop(), poller.stop()]);
const delays = (times) => {
  if (times.length !== STEPS) throw new Error(`${times.length} steps were seen, of ${STEPS}`);
  return times.map((ms, index) => ms - steppedAt[index]);
};
console.log(JSON.stringify({ ours: delays(seenAt.ours), theirs: delays(seenAt.theirs) }));
