// The truth matrix: one real daemon against each fault, with every answer compared with the true time.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../rig/until.ts';
import { DAEMONS, healthyHost, installDaemons, service, startDaemon } from './daemons.ts';
import { rawMs, sh, stepSeconds } from './guest.ts';
import { startRecorder } from './recorder.ts';
import { startTrueTime } from './true-time.ts';

const name = process.env.DAEMON;
const daemon = DAEMONS[name];
const LIMIT_MS = 1000;
/** Our own two clocks are read in whole milliseconds, and one after the other. */
const SLACK_MS = 3;
/** The agent polls the daemon each second, and this test asks the agent twice a second, on a slow guest. */
const ONE_POLL = daemon.pollSeconds + 2;
await installDaemons();
const truth = await startTrueTime();

async function restartWithNoSources() {
  truth.silence();
  await startDaemon(daemon, truth.servers);
}

/** `blind`: the seconds that evidence may take to reach the host. `heals`: the daemon puts the clock right again. */
const FAULTS = {
  none: { cause() {} },
  'outside step': { cause: () => stepSeconds(-30), heals: true },
  'small outside step': { cause: () => stepSeconds(3), heals: true },
  'sources jump': { cause: () => truth.jump(-30_000), blind: ONE_POLL, heals: true },
  'sources die': { cause: () => truth.silence(), seconds: 9 * daemon.pollSeconds + 30, ends: 'holdover' },
  'daemon killed': { cause: () => sh(`systemctl kill -s KILL ${daemon.unit}`), ends: 'holdover' },
  'restarted with no sources': { cause: restartWithNoSources, ends: 'holdover' },
  'stepped and restarted with no sources': {
    async cause() {
      truth.silence();
      stepSeconds(30);
      await restartWithNoSources();
    },
    ends: 'untrusted',
  },
  pause: { cause: () => truth.pause(30), blind: 5, heals: true },
  'short pause': { cause: () => truth.pause(1.8), blind: 5, heals: true },
  migration: {
    async cause() {
      await truth.pause(6);
      stepSeconds(6);
    },
  },
  'start just after a step': {
    async cause() {
      await sh('systemctl stop clockwarden; rm /var/lib/clockwarden/*');
      stepSeconds(30);
      await sh('systemctl start clockwarden');
    },
    heals: true,
    // timesyncd has undone it by then, and logs nothing.
    isNamed: name !== 'timesyncd',
  },
};

after(() => truth.close());

for (const [title, { cause, blind = 0, heals, isNamed = heals, seconds = 75, ends = 'ok' }] of Object.entries(FAULTS)) {
  test(title, async () => {
    await healthyHost(truth, name);
    // Only a round is sure to show a jump behind its filter, and the round of the agent's start must not be in the way.
    if (name === 'ntpd-rs' && title === 'sources jump') await sleep(64_000);
    const recorder = startRecorder(name, truth);
    for (let count = 0; count < 3; count++) await sleep(1000).then(recorder.record);
    await cause();

    const sums = { falselySafe: 0, falselyRefused: 0, overBound: 0 };
    const start = rawMs();
    const story = [];
    let [lastAt, goodSince, health] = [start, Infinity, null];
    const isOver = () =>
      heals
        ? lastAt - goodSince > 30_000 || lastAt - start > (daemon.correctsInSeconds ?? 120) * 1500
        : lastAt - start > seconds * 1000;
    for (let round = 0; !isOver() || health.state === 'settling'; round++) {
      const beforeMs = Math.abs(truth.errorMs());
      health = await service.health();
      const errors = [beforeMs, Math.abs(truth.errorMs())];
      const [at, leastMs, mostMs] = [rawMs(), Math.min(...errors), Math.max(...errors)];
      const elapsed = (at - lastAt) / 1000;
      if (health.safe && leastMs > LIMIT_MS) sums.falselySafe += elapsed;
      // The hold-down is a refusal by design.
      if (!health.safe && health.state !== 'settling' && mostMs <= LIMIT_MS) sums.falselyRefused += elapsed;
      if (health.safe && leastMs > (health.errorBoundMs ?? LIMIT_MS) + SLACK_MS) sums.overBound += elapsed;
      goodSince = health.state === 'ok' && mostMs <= LIMIT_MS ? Math.min(goodSince, at) : Infinity;
      const line = `${health.state} ${health.codes}`;
      if (story.at(-1)?.line !== line)
        story.push({
          line,
          second: Math.round((at - start) / 1000),
          errorMs: truth.errorMs(),
          boundMs: health.errorBoundMs,
        });
      lastAt = at;
      if (round % 2 === 0) await recorder.record();
      await sleep(450);
    }
    recorder.save(title.replaceAll(' ', '-'));

    const { falselySafe, falselyRefused, overBound } = sums;
    const held = overBound - falselySafe < 0.1 ? 'yes' : `not for ${(overBound - falselySafe).toFixed(0)} s`;
    console.log(`| ${name} | ${title} | ${falselySafe.toFixed(0)} | ${falselyRefused.toFixed(0)} | ${held} |`);
    const detail = story.map((one) => JSON.stringify(one)).join('\n');
    if (process.env.STORY) console.log(detail);
    assert.ok(falselySafe <= blind, `falsely safe for ${falselySafe} s\n${detail}`);
    assert.ok(heals || falselyRefused === 0, `refused a healthy host\n${detail}`);
    // ntpd-rs can take much longer than this to follow a jump.
    const isStillWrong = heals && Math.abs(truth.errorMs()) > LIMIT_MS;
    await until(service.health, ({ state }) => state === (isStillWrong ? 'untrusted' : ends));
    const causes = (await service.events('step')).map((step) => step.cause);
    assert.ok(
      !isNamed || daemon.slews || isStillWrong || causes.some((one) => one !== 'unknown'),
      `no step has a cause: ${causes}`,
    );
  });
}
