// A good clock on a bad day: nothing here is a reason to refuse.
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { ClockGuard } from '../../dist/esm/clients/node/index.js';
import { figure } from '../measure.ts';

const MINUTES = Number(process.env.STRESS_MINUTES ?? 10);
/** About 10 s, for chronyd's dispersion to fall again once it has let the falseticker go. */
const RECOVERY_ANSWERS = 200;
const between = (least, most) => least + Math.random() * (most - least);

export async function refusals(rig) {
  const servers = await rig.servers(4);
  // chronyd's default, so that it takes the jitter in.
  const chronyd = await rig.chronyd({ servers, maxDelaySeconds: 3 });
  const agent = await rig.agent([...chronyd.flags, '--native', 'auto']);
  await agent.untilState('ok');
  const guard = await ClockGuard.connect({ url: agent.url });
  rig.defer(() => guard.close());

  for (const server of servers) Object.assign(server, { lostShare: 0.2, jitterMs: 30 });
  const falseticker = Object.assign(servers[3], { offsetMs: -30_000 });
  for (let core = 0; core < availableParallelism(); core++) rig.start('/bin/sh', ['-c', 'while :; do :; done']);

  const endMs = performance.now() + MINUTES * 60_000;
  const repeat = async (work) => {
    let times = 0;
    for (; performance.now() < endMs; times++) await work();
    return times;
  };
  const log = { ended: '', read: () => log.ended + chronyd.process.stderr };
  const [refused, lengths] = [[], []];
  const [pauses, restarts, answers] = await Promise.all([
    repeat(async () => {
      await sleep(between(500, 8000));
      agent.signal('SIGSTOP');
      await sleep(10 * 800 ** Math.random());
      agent.signal('SIGCONT');
    }),
    repeat(async () => {
      await sleep(between(10_000, 50_000));
      await chronyd.process.stop(Math.random() < 0.5 ? 'SIGTERM' : 'SIGKILL');
      await sleep(between(0, 3000));
      log.ended = log.read();
      await chronyd.start();
    }),
    repeat(async () => {
      const health = await agent.health();
      const isSafe = health.safe && guard.check().safe;
      await sleep(50);
      lengths.push(log.read().length);
      if (!isSafe)
        refused.push({ health, logLength: lengths.at(-1), earlierLogLength: lengths.at(-RECOVERY_ANSWERS) ?? 0 });
    }),
  ]);

  // Its estimate is the falseticker's until it has selected a good source, and corrected itself by that one's samples.
  const history = log.read();
  const followed = [...history.matchAll(new RegExp(`Selected source ${falseticker.host}`, 'g'))];
  const MENDED = /wrong by 30\.|wrong by 29\.|starting.*?Selected source/s;
  const isExcused = ({ logLength, earlierLogLength }) =>
    followed.some(({ index }) => index <= logLength && !MENDED.test(history.slice(index, earlierLogLength)));
  const unexcused = refused.filter((refusal) => !isExcused(refusal));
  for (const { health, logLength } of unexcused.filter((_, index) => index % 20 === 0)) {
    console.error(JSON.stringify(health), `\n${log.read().slice(Math.max(0, logLength - 600), logLength + 300)}`);
  }
  const steps = (await agent.events('step')).length;
  const what = `${MINUTES} min with every core busy, ${pauses} pauses of up to 8 s, 20% loss, 30 ms of jitter, a falseticker, and ${restarts} restarts of chronyd`;
  const result = `${steps} steps. ${refused.length} of ${figure(answers)} answers refused; chronyd followed the falseticker ${followed.length} times, which leaves ${unexcused.length}`;
  return [{ cells: [what, result, 'no step, and no other refusal'], isMet: steps + unexcused.length === 0 }];
}
