// What PTP adds to the matrix: a card's clock, grandmasters that mislead, and chronyd fed by ptp4l.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, afterEach, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../rig/until.ts';
import { DAEMONS, installDaemons, resetHost, SLOW, service, startDaemon } from './daemons.ts';
import { HEALTHY } from './grandmaster.ts';
import { assertNear, quiet, sh } from './guest.ts';
import { startRecorder } from './recorder.ts';
import { startTrueTime } from './true-time.ts';

await installDaemons();
const truth = await startTrueTime();
const { grandmaster } = truth;
after(() => truth.close());
afterEach(async () => {
  if (process.env.STORY)
    console.log(await sh('journalctl -q -n 40 -o cat -u ptp4l -u phc2sys -u clockwarden -u timemaster'));
});
const DROP_INS = '/etc/systemd/system/clockwarden.service.d';
const doctor = () => sh('clockwarden doctor || true');
const untilWhy = (pattern) => until(service.health, ({ reasons }) => pattern.test(JSON.stringify(reasons)), SLOW);
const phc2sys = (flags) => sh(`systemd-run -q --unit phc2sys /usr/sbin/phc2sys -S 1 ${flags}`);

/** The agent comes last, so that it has seen nothing of ptp4l's start. */
async function host({ stamps, readsCard = false, master = {}, lines = '', first = async () => {} }) {
  await sh(`systemctl stop phc2sys timemaster 2>&1 || true; rm -f ${DROP_INS}/ptp-clock.conf`);
  await resetHost(truth);
  if (readsCard) await sh(`cp /usr/share/clockwarden/systemd/drop-ins/ptp-clock.conf ${DROP_INS}`);
  await sh('systemctl daemon-reload');
  Object.assign(grandmaster, { domain: 0 }, HEALTHY, master);
  // linreg locks in 4 s, where the default servo takes 16 s with software stamps.
  const config =
    () => `[global]\ntime_stamping ${stamps}\nclock_servo linreg\nstep_threshold 1\ntx_timestamp_timeout 100
domainNumber ${grandmaster.domain}\n${lines}\n[${stamps === 'software' ? 'veth0' : 'card0'}]`;
  await startDaemon({ ...DAEMONS.ptp4l, config }, []);
  await sh(`until journalctl -qu ptp4l | grep -q 'to SLAVE'; do sleep 1; done`);
  await first();
  await sh('systemctl start clockwarden');
  await quiet(service);
}

/** No safe answer may be further from the true time than its bound. */
async function watch(t, name, seconds, { cause = () => {}, ptpClock = null } = {}) {
  const [recorder, answers] = [startRecorder('ptp4l', truth, ptpClock), []];
  for (let second = 0; second < seconds; second++) {
    if (second === 5) await cause();
    await recorder.record();
    const health = await service.health();
    // The guest can stall between the two clocks of one reading.
    const errorMs = Math.min(...[1, 2, 3].map(() => Math.abs(truth.errorMs())));
    assert.ok(!health.safe || errorMs <= health.errorBoundMs + 1.5, `${errorMs} ms wrong: ${JSON.stringify(health)}`);
    answers.push(health);
    await sleep(900);
  }
  if (name) recorder.save(name);
  const bounds = answers.map(({ errorBoundMs }) => errorBoundMs).sort((a, b) => a - b);
  t.diagnostic(
    `${[...new Set(answers.map(({ state, codes }) => `${state} ${codes}`))]}; bounds ${bounds[0]}, ${bounds[seconds >> 1]}, ${bounds.at(-1)}`,
  );
  return answers;
}
const states = (answers) => [...new Set(answers.map(({ state }) => state))];

for (const readsCard of [false, true]) {
  const [how, name, ptpClock] = readsCard ? ['read', 'card', '/dev/ptp0'] : ['not read', 'unread-card', null];

  test(`a card that is ${how}: a healthy host is ok, and one whose phc2sys has died is refused once it is wrong`, async (t) => {
    await host({ stamps: 'hardware', readsCard, first: () => phc2sys('-a -r').then(() => sleep(8000)) });
    await service.untilState('ok', SLOW);
    const healthy = await watch(t, `${name}-none`, 40, { ptpClock });
    assert.deepEqual(states(healthy), ['ok']);
    assert.ok(healthy.at(-1).errorBoundMs < (readsCard ? 15 : 100));
    const report = await doctor();
    t.diagnostic(report);
    assert.equal(/ptp-clock.conf/.test(report), !readsCard);
    await sh('systemctl kill -s KILL phc2sys');
    truth.jump(-2000);
    assertNear((await service.untilState('untrusted', SLOW)).offsetMs, 2000, 150);
  });

  test(`a card that is ${how}: phc2sys with a wrong UTC offset`, async (t) => {
    await host({ stamps: 'hardware', readsCard, first: () => phc2sys('-s card0 -O 0').then(() => sleep(5000)) });
    const answers = await watch(t, `${name}-wrong-utc-offset`, 12, { ptpClock });
    assert.deepEqual(states(answers), ['untrusted']);
    assertNear(answers.at(-1).offsetMs, 37_000, 150);
    assert.match(await doctor(), /37\.\d s.*\n.*phc2sys/);
  });
}

test('phc2sys goes on copying the card when the grandmaster has gone, and then ptp4l', async (t) => {
  await host({ stamps: 'hardware', readsCard: true, first: () => phc2sys('-s card0 -w').then(() => sleep(8000)) });
  await service.untilState('ok', SLOW);
  const answers = await watch(t, 'card-sources-die', 25, { cause: () => truth.silence(), ptpClock: '/dev/ptp0' });
  assert.deepEqual(states(answers), ['ok', 'holdover']);
  assert.match(await doctor(), /no PTP grandmaster is heard/);
  await sh('systemctl kill -s KILL ptp4l');
  assert.deepEqual(states(await watch(t, null, 70)), ['holdover']);
  assert.equal(await sh('systemctl is-active phc2sys'), 'active');
});

test('in domain 127, a grandmaster runs free, stops its Syncs, and announces a UTC offset of 0', async (t) => {
  await host({ stamps: 'software', master: { domain: 127 } });
  for (const [name, fault, why, ends] of [
    ['grandmaster-runs-free', { clockClass: 248, accuracy: 0xfe }, /runs free/, 'holdover'],
    ['syncs-stop', { sendsSync: false }, /no new measurement/, 'holdover'],
    // linuxptp 3 takes up a new offset only when something else changes too.
    ['grandmaster-wrong-utc-offset', { utcOffset: 0, accuracy: 0x22 }, /UTC offset of 0 s/, 'settling'],
  ]) {
    Object.assign(grandmaster, HEALTHY);
    await service.untilState('ok', SLOW);
    const answers = await watch(t, name, 25, { cause: () => Object.assign(grandmaster, fault) });
    assert.equal(answers.at(-1).state, ends);
    await untilWhy(why);
  }
  assertNear((await service.untilState('untrusted', SLOW)).offsetMs, 37_000, 150);
  assert.equal((await service.events('step')).at(-1).cause, 'ptp4l');
});

test('a ptp4l that cannot be asked is named, with the fix', async (t) => {
  await sh(`mkdir /tmp/kept; cp -rT ${DROP_INS} /tmp/kept; rm -f ${DROP_INS}/*`);
  t.after(() => sh(`cp -rT /tmp/kept ${DROP_INS}`));
  await host({ stamps: 'software', first: () => sh('find /run -name ptp4lro -delete') });
  t.diagnostic(JSON.stringify(await untilWhy(/ptp4l runs, but this user may not use .*ptp-socket.conf/)));
  const report = await sh('setpriv --reuid clockwarden --regid clockwarden --clear-groups clockwarden doctor || true');
  assert.match(report, /this user may not use/);
});

test('chronyd under timemaster is not believed while the grandmaster runs free', async (t) => {
  await host({ stamps: 'hardware' });
  writeFileSync(
    '/etc/linuxptp/timemaster.conf',
    '[ptp_domain 0]\ninterfaces card0\nntp_poll 1\n[ptp4l.conf]\ntx_timestamp_timeout 100\n[chrony.conf]\nmakestep 1 3\n',
  );
  await sh('systemctl stop ptp4l; systemd-run -q --unit timemaster timemaster -f /etc/linuxptp/timemaster.conf');
  await until(service.health, ({ state, evidence }) => state === 'ok' && evidence === 'chrony', SLOW);
  Object.assign(grandmaster, { clockClass: 248 });
  const health = await untilWhy(
    /chronyd is not synchronised: the clock follows PTP0, and the PTP grandmaster .* runs free/,
  );
  assert.equal(health.state, 'holdover');
  assert.match(await sh('chronyc -n sources'), /#\* PTP0/);
  const report = await doctor();
  t.diagnostic(report);
  assert.match(report, /runs free/);
  assert.doesNotMatch(report, /competing_daemon|each steer/);
  Object.assign(grandmaster, HEALTHY);
  await service.untilState('ok', SLOW);
});

test('a host that is the grandmaster is judged by its chronyd, and not by its own word', async () => {
  await host({ stamps: 'software' });
  const config = () => '[global]\ntime_stamping software\nclockClass 6\npriority1 0\ntx_timestamp_timeout 100\n[veth0]';
  await startDaemon({ ...DAEMONS.ptp4l, config }, []);
  assert.equal((await untilWhy(/is the PTP grandmaster/)).state, 'holdover');
  await startDaemon(DAEMONS.chrony, truth.servers);
  await until(service.health, ({ state, evidence }) => state === 'ok' && evidence === 'chrony', SLOW);
  assert.doesNotMatch(await doctor(), /each steer/);
});
