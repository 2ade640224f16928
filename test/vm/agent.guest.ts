import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { beforeEach, test } from 'node:test';
import { until } from '../rig/until.ts';
import {
  agent,
  assertNear,
  cleanHost,
  markSynchronised,
  quiet,
  setTick,
  sh,
  startChrony,
  stepSeconds,
} from './guest.ts';

const SLOW = { timeoutMs: 120_000, everyMs: 200 };
const witnesses = (event) => new Set(event.evidence.map(({ witness }) => witness));

function wallMinusMonotonicMs() {
  for (;;) {
    const [beforeMs, wallMs, afterMs] = [performance.now(), Date.now(), performance.now()];
    if (afterMs - beforeMs < 0.5) return wallMs - afterMs;
  }
}

async function okAgent(t, flags = []) {
  const running = await agent(t, flags);
  await quiet(running);
  await running.untilState('ok', SLOW);
  return running;
}

/** Returns how far the clock really moved, which is less than was asked by the time that `date` takes. */
async function dateSet(seconds) {
  const beforeMs = wallMinusMonotonicMs();
  await sh(`date -s '${seconds} seconds'`);
  return wallMinusMonotonicMs() - beforeMs;
}

beforeEach(cleanHost);

test('sources jump by -30 s: refused before the step, one event, settling, then ok', async (t) => {
  const { jump } = await startChrony(t, ['makestep 1 -1']);
  const running = await okAgent(t);
  const unstepped = wallMinusMonotonicMs();
  jump(-30_000);

  const warning = await until(running.health, ({ status }) => status === 503);
  const warnedAt = performance.now();
  assertNear(wallMinusMonotonicMs(), unstepped, 5);
  assert.equal(warning.state, 'untrusted');
  assert.ok(warning.codes.includes('correction_pending'));
  assertNear(warning.pendingStepMs, -30_000, 100);

  const seen = [];
  const watch = async () => {
    const health = await running.health();
    if (seen.at(-1)?.state !== health.state) seen.push({ state: health.state, at: performance.now() });
    return health;
  };
  await until(watch, ({ status }) => status === 200, SLOW);
  assert.deepEqual(
    seen.map(({ state }) => state),
    ['untrusted', 'settling', 'ok'],
  );
  assertNear(seen[2].at - seen[1].at, 60_000, 1500);
  t.diagnostic(`refused ${Math.round(seen[1].at - warnedAt)} ms before the step`);

  const steps = await running.events('step');
  assert.equal(steps.length, 1);
  assertNear(steps[0].sizeMs, -30_000, 100);
  assert.equal(steps[0].cause, 'chronyd');
  assert.deepEqual(witnesses(steps[0]), new Set(['sentinel', 'kernel', 'chrony', 'journal']));
  assert.deepEqual([...(await running.events('slew')), ...(await running.events('clock_set'))], []);
  const metrics = await running.metrics();
  assert.equal(metrics['clockwarden_steps_total{direction="backward"}'], 1);
  assert.equal(metrics['clockwarden_step_causes_total{cause="chronyd"}'], 1);
  assert.equal(metrics['clockwarden_config_risk{code="steps_any_time"}'], 1);
});

test("chronyd's step is known as its own with no journal and no probe", async (t) => {
  const { jump } = await startChrony(t, ['makestep 1 -1']);
  const running = await okAgent(t, ['--journal', 'off', '--native', 'off', '--settle', '2s']);
  jump(30_000);
  await running.untilState('settling');
  const { lastStep } = await running.untilState('ok');
  assert.equal(lastStep.cause, 'chronyd');
  assertNear(lastStep.sizeMs, 30_000, 100);
});

for (const withChrony of [true, false]) {
  for (const seconds of [-20, 20]) {
    test(`date -s by ${seconds} s, ${withChrony ? 'with' : 'without'} chronyd: the next request is 503`, async (t) => {
      if (withChrony) await startChrony(t, []);
      else markSynchronised(10);
      const running = await okAgent(t, ['--settle', '1s']);
      const movedMs = await dateSet(seconds);

      const health = await running.health();
      assert.equal(health.status, 503);
      assert.equal(health.state, 'settling');
      assert.equal(health.codes[0], seconds < 0 ? 'step_backward' : 'step_forward');
      assertNear(movedMs, seconds * 1000, 500);
      assertNear(health.lastStep.sizeMs, movedMs, 3);
      // The hold-down ends, but nothing has put the clock right.
      const after = await until(running.health, ({ state }) => state !== 'settling', SLOW);
      assert.equal(after.state, 'untrusted');
      assert.deepEqual(
        (await running.events('step')).map(({ cause }) => cause),
        ['unknown'],
      );
    });
  }
}

test('date -s that chronyd steps away again is two steps, and ends ok', async (t) => {
  await startChrony(t, ['makestep 1 -1']);
  const running = await okAgent(t, ['--settle', '2s']);
  await dateSet(-30);
  await until(running.health, ({ status }) => status === 200, SLOW);
  const steps = await running.events('step');
  assert.deepEqual(
    steps.map(({ sizeMs, cause }) => [Math.round(sizeMs / 1000), cause]),
    [
      [-30, 'unknown'],
      [30, 'chronyd'],
    ],
  );
  assertNear((await running.metrics()).clockwarden_last_rollback_seconds, 30, 0.5);
});

test('two opposite steps 1 ms apart change the epoch', async (t) => {
  markSynchronised(10);
  const running = await okAgent(t);
  // Stopped, the agent cannot read the clock between the two, so only the probe can know.
  for (const stopped of [true, false]) {
    const { epoch } = await running.health();
    if (stopped) running.signal('SIGSTOP');
    stepSeconds(-30);
    for (const start = performance.now(); performance.now() - start < 1; );
    stepSeconds(30);
    running.signal('SIGCONT');
    assert.notEqual((await running.health()).epoch, epoch);
    if (stopped)
      assert.deepEqual(
        (await running.events()).map(({ kind }) => kind),
        ['clock_set'],
      );
  }
});

test('a step while the agent is down is reported at its next start, with its cause', async (t) => {
  const { jump } = await startChrony(t, ['makestep 1 -1']);
  await (await okAgent(t)).stop('SIGKILL');
  const unstepped = wallMinusMonotonicMs();
  jump(-30_000);
  await until(() => wallMinusMonotonicMs() < unstepped - 29_000);

  const running = await agent(t);
  const health = await running.health();
  assert.equal(health.state, 'settling');
  assertNear(health.lastStep.sizeMs, -30_000, 100);
  const steps = await until(
    () => running.events('step'),
    ([step]) => witnesses(step).has('journal') && step.cause === 'chronyd',
  );
  assert.equal(steps.length, 1);
  assert.ok(witnesses(steps[0]).has('saved_state'));
});

test('a 30 s slew is untrusted, at its real rate, and is no step', async (t) => {
  const { jump } = await startChrony(t, []);
  const running = await okAgent(t);
  const { epoch } = await running.health();
  jump(-30_000);
  const health = await until(running.health, ({ slewPpm, offsetMs }) => slewPpm < -80_000 && offsetMs < 29_500, SLOW);
  assert.equal(health.state, 'untrusted');
  assertNear(health.slewPpm, -83_333, 500);
  assert.equal(health.epoch, epoch);
  assert.deepEqual(await running.events('step'), []);
  assert.equal((await running.events('slew')).length, 1);
  assert.equal((await running.health('?maxErrorMs=60000')).status, 200);
  t.diagnostic(`slewPpm ${health.slewPpm}`);

  await sh('chronyc makestep');
  const [step] = await until(
    () => running.events('step'),
    ([first]) => first.cause === 'chronyd',
  );
  assertNear(step.sizeMs, -health.offsetMs, 1000);
});

test('a line forged with logger changes nothing', async (t) => {
  await startChrony(t, []);
  const running = await okAgent(t);
  const { epoch } = await running.health();
  const forge = "logger -t chronyd 'System clock was stepped by -30.000384 seconds'";
  await sh(`${forge}; setpriv --reuid=nobody --regid=nogroup --clear-groups ${forge}`);
  // The journal keeps order, so once a later, real line has been read, the forged ones have been too.
  await sh('systemctl restart chrony');
  await until(
    () => running.events('daemon_started'),
    (events) => events.length === 1,
  );
  assert.match(await sh('journalctl -t chronyd'), /was stepped by -30/);
  const health = await running.health();
  assert.deepEqual([health.status, health.epoch, health.lastStep], [200, epoch, null]);
});

test('without chrony the kernel is the evidence, and a fast slew is untrusted', async (t) => {
  const running = await agent(t);
  assert.deepEqual((await running.health()).codes, ['no_time_daemon']);
  markSynchronised(10);
  const health = await running.untilState('ok');
  assert.equal(health.evidence, 'kernel');
  assertNear(health.errorBoundMs, 10, 3);
  setTick(9500);
  assert.deepEqual((await running.untilState('untrusted')).codes, ['fast_slew']);
});

test('a user who may not read the journal is told so', async (t) => {
  const running = await agent(t, [], { uid: 65534, gid: 65534 });
  const { body } = await until(
    () => running.get('/livez'),
    ({ text }) => text.includes('"journal"'),
  );
  assert.match(body.problems.find(({ collector }) => collector === 'journal').message, /group systemd-journal/);
  assert.equal((await running.metrics())['clockwarden_collector_up{collector="kernel"}'], 1);
});

test('a full or read-only disk is reported, and stops nothing', async (t) => {
  await sh('mkdir /tmp/state; mount -t tmpfs -o size=256k tmpfs /tmp/state');
  t.after(() => sh('umount --lazy /tmp/state'));
  const storeIs = (running, up) =>
    until(running.metrics, (metrics) => metrics['clockwarden_collector_up{collector="store"}'] === up);
  const first = await agent(t);
  await sh('cat /dev/zero >/tmp/state/filler || true');
  stepSeconds(-5);
  assert.equal((await first.health()).state, 'settling');
  await storeIs(first, 0);
  await sh('rm /tmp/state/filler');
  await storeIs(first, 1);
  await first.stop('SIGKILL');

  await sh('mount -o remount,ro /tmp/state');
  const second = await agent(t);
  await storeIs(second, 0);
  assert.deepEqual(
    (await second.events('step')).map(({ sizeMs }) => Math.round(sizeMs / 10)),
    [-500],
  );
});

test('after a step of -30 s a minutely timer fires twice, and under "clockwarden run" its job runs once', async (t) => {
  const secondOfMinute = () => (Date.now() / 1e3) % 60;
  await sh("date -s '2026-12-01 12:00:00'");
  const { jump } = await startChrony(t, ['makestep 1 -1']);
  await okAgent(t, ['--settle', '1s']);
  const guarded =
    "node /payload/dist/agent/cli/main.js run --job settle --schedule minutely --state-dir /tmp/claims --shell 'printenv CLOCKWARDEN_SLOT >>/tmp/guarded'";
  writeFileSync('/tmp/job', `date -u +%FT%R >>/tmp/plain\n${guarded}\necho $? >>/tmp/statuses\n`);
  await sh('systemd-run -q --unit settle --on-calendar minutely --timer-property AccuracySec=1ms /bin/sh /tmp/job');
  t.after(() => sh('systemctl stop settle.timer'));
  const lines = (name) => readFileSync(`/tmp/${name}`, 'utf8').trim().split('\n');

  await until(() => lines('statuses').length === 1, undefined, SLOW);
  assert.ok(secondOfMinute() < 20, 'the guest was too slow to step back across the minute');
  jump(-30_000);
  await until(() => lines('statuses').length === 2, undefined, SLOW);
  const [minute] = lines('plain');
  assert.deepEqual(
    [lines('plain'), lines('guarded'), lines('statuses')],
    [[minute, minute], [`${minute}:00.000Z`], ['0', '0']],
  );
});

test('with no agent, explain finds a logged and an unlogged step in the journal, and doctor the cause', async (t) => {
  const report = async (command) =>
    JSON.parse(await sh(`node /payload/dist/agent/cli/main.js ${command} --json </dev/null || [ $? = 1 ]`));
  await sh('logger before');
  const unloggedMs = await dateSet(45);
  await sh('logger after');
  const { jump } = await startChrony(t, ['makestep 1 -1']);
  jump(-30_000);
  await until(() => sh('journalctl -t chronyd | grep "was stepped"'), undefined, SLOW);

  const steps = (await report('explain')).events.filter(({ kind }) => kind === 'step').slice(-2);
  assert.deepEqual(
    steps.map(({ cause }) => cause),
    ['unknown', 'chronyd'],
  );
  assertNear(steps[0].sizeMs, unloggedMs, 20);
  assertNear(steps[1].sizeMs, -30_000, 100);
  const { findings, tracking } = await report('doctor');
  assert.equal(tracking.synchronised, true);
  assert.match(findings.find(({ code }) => code === 'steps_any_time').message, /^\/etc\/chrony\/chrony\.conf:6/);
  assert.ok(!findings.some(({ code }) => ['competing_daemon', 'journal_unreadable'].includes(code)));
});

test('an announced leap second is an event, and refuses nothing', async (t) => {
  await sh("date -s '2026-12-31 23:59:00 UTC'");
  const { servers, jump } = await startChrony(t, ['makestep 1 -1'], { leap: 1 });
  const running = await okAgent(t);
  const { epoch } = await running.health();
  const midnightMs = Date.parse('2027-01-01T00:00:00Z');
  assert.ok(Date.now() < midnightMs - 1000, 'the guest was too slow to be ready before midnight');
  const leap = setTimeout(() => {
    jump(-1000);
    for (const server of servers) server.leap = 0;
  }, midnightMs - Date.now());
  t.after(() => clearTimeout(leap));

  const refusals = [];
  const watch = async () => {
    const health = await running.health();
    if (health.status !== 200) refusals.push(health);
    return health;
  };
  const health = await until(watch, () => Date.now() > midnightMs + 10_000, SLOW);
  assert.deepEqual(refusals, []);
  assert.notEqual(health.epoch, epoch);
  const steps = await running.events('step');
  assert.deepEqual(
    steps.map(({ sizeMs, cause }) => [Math.round(sizeMs / 10), cause]),
    [[-100, 'leap_second']],
  );
});
