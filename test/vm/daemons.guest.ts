// What the matrix does not cover, with the real daemons and the agent in its unit.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { startNtpServer } from '../rig/ntp-server.ts';
import { until } from '../rig/until.ts';
import { DAEMONS, healthyHost, installDaemons, resetHost, SLOW, service, startDaemon } from './daemons.ts';
import { assertNear, sh, stepSeconds } from './guest.ts';
import { startTrueTime } from './true-time.ts';

await installDaemons();
const truth = await startTrueTime();
after(() => truth.close());
const untilReason = (code) =>
  until(service.health, ({ state, codes }) => state === 'untrusted' && codes.includes(code), SLOW);
const misleadBy = (ms) => truth.servers.map((server) => (server.offsetMs = ms));

test('the agent follows a host from daemon to daemon, and doctor reads each', async () => {
  await healthyHost(truth, 'chrony');
  let last = DAEMONS.chrony;
  for (const [name, daemon] of Object.entries(DAEMONS).filter(([, { unit }]) => unit !== 'chrony')) {
    await sh(`systemctl stop ${last.unit}`);
    await startDaemon(daemon, truth.servers);
    await until(service.health, ({ state, evidence }) => state === 'ok' && evidence === (daemon.id ?? name), SLOW);
    await until(
      () => service.get('/livez'),
      ({ body }) => body.problems.length === 0,
      SLOW,
    );
    assert.match(await sh('clockwarden doctor'), /^FINE.*\nClock .*within/);
    last = daemon;
  }
  assert.equal(await sh('systemctl is-active systemd-timesyncd || true'), 'inactive');
});

test("status and the page show each daemon's sources by the name in its config", async () => {
  await sh(`printf '192.0.2.%s time%s.example\\n' 1 1 2 2 3 3 >>/etc/hosts`);
  const named = [1, 2, 3].map((n) => ({ host: `time${n}.example` }));
  for (const name of ['chrony', 'timesyncd', 'ntpsec', 'ntpd-rs']) {
    await resetHost(truth);
    await startDaemon(DAEMONS[name], named);
    await sh('systemctl start clockwarden');
    const label = /time1\.example \(192\.0\.2\.1/;
    await until(
      () => service.get('/'),
      ({ text }) => label.test(text),
      SLOW,
    );
    assert.match(await sh('clockwarden status || true'), label);
  }
});

test('timesyncd follows its one server 10 hours ahead, and is refused until that is accepted', async (t) => {
  await healthyHost(truth, 'timesyncd');
  t.after(() => misleadBy(0));
  misleadBy(36_000_000);
  await until(service.health, ({ state, codes }) => state === 'untrusted' && `${codes}` === 'implausible_jump', SLOW);
  assert.deepEqual((await service.events('step')).at(-1).cause, 'timesyncd');
  assert.match(await sh('clockwarden override accept --note checked'), /^SAFE/);
  assert.match(await sh('clockwarden events'), /override accept": checked/);
  assert.deepEqual(await service.events('pause'), []);
});

test('ntpsec that cannot be asked: its start clears nothing, and its panic is refused', async (t) => {
  const silent = {
    ...DAEMONS.ntpsec,
    config: (servers) =>
      DAEMONS.ntpsec
        .config(servers)
        .replace(/restrict [1:].*/g, '')
        .replace(' limited', ''),
  };
  await healthyHost(truth, 'ntpsec');
  await startDaemon(silent, truth.servers);
  await until(
    service.health,
    ({ state, evidence, codes }) => state === 'ok' && evidence === 'kernel' && `${codes}` === 'daemon_unreachable',
    SLOW,
  );
  t.after(() => misleadBy(0));
  misleadBy(2_000_000);
  const [panic] = await until(
    () => service.events('daemon_gave_up'),
    ({ length }) => length > 0,
    SLOW,
  );
  assert.equal(panic.cause, 'ntpd');
  assertNear((await untilReason('error_bound_exceeded')).errorBoundMs, 2_000_000, 2000);
  truth.silence();
  await startDaemon(silent, truth.servers);
  const { clockwarden_host_uptime_seconds: from } = await service.metrics();
  await until(service.metrics, (metrics) => metrics.clockwarden_host_uptime_seconds > from + 10, SLOW);
  assert.equal((await service.health()).safe, false);
});

test('a write to the hardware clock is no pause', async () => {
  await healthyHost(truth, 'chrony');
  const verdicts = await service.events('verdict');
  await sh(
    `hwclock --utc --noadjfile --set --date '-90 seconds'; sleep 5; hwclock --utc --noadjfile --systohc; sleep 5`,
  );
  assert.deepEqual([await service.events('pause'), await service.events('verdict')], [[], verdicts]);
});

/** With no daemon and no server, only the hardware clock can tell what has happened. */
async function hostInHoldover() {
  await healthyHost(truth, 'chrony');
  truth.silence();
  await sh('systemctl stop chrony');
  await service.untilState('holdover');
}

test('in holdover, a pause of 1.8 s is seen and measured', async (t) => {
  await hostInHoldover();
  await truth.pause(1.8);
  await untilReason('paused');
  const [{ sizeMs }] = await until(
    () => service.events('pause'),
    ({ length }) => length > 0,
  );
  t.diagnostic(`measured: ${sizeMs} ms`);
  assertNear(sizeMs, 1800, 150);
});

test('in holdover, a migration costs only the hold-down', async (t) => {
  await hostInHoldover();
  await truth.pause(6);
  stepSeconds(6);
  const health = await until(service.health, ({ state }) => state !== 'settling', SLOW);
  t.diagnostic(`the bound afterwards: ${health.errorBoundMs} ms`);
  assert.equal(health.state, 'holdover');
});

test('in holdover, setting both clocks by hand is no migration', async () => {
  for (const command of [
    `date -s '+30 seconds'; hwclock --utc --noadjfile --systohc`,
    `timedatectl set-time "$(date -d '+30 seconds' '+%F %T')"`,
  ]) {
    await hostInHoldover();
    await sh(`timedatectl set-ntp false; ${command}`);
    await service.untilState('settling');
    assert.equal((await until(service.health, ({ state }) => state !== 'settling', SLOW)).state, 'untrusted', command);
  }
});

test("each daemon's servers answer the agent's round, through the unit's socket", async () => {
  for (const name of ['chrony', 'timesyncd', 'ntpsec', 'ntpd-rs']) {
    await healthyHost(truth, name);
    await sh('systemctl stop clockwarden; rm /var/lib/clockwarden/*; systemctl start clockwarden');
    await until(service.metrics, (metrics) => metrics.clockwarden_resample_rounds_answered_total === 1, SLOW);
  }
});

test('under the drop-in, witnesses refuse a clock that has followed wrong sources', async (t) => {
  const witnesses = await Promise.all([11, 12, 13].map((n) => startNtpServer(`192.0.2.${n}`, truth.nowMs, 123)));
  t.after(() => witnesses.map((witness) => witness.close()));
  await sh(`mkdir -p /etc/systemd/system/clockwarden.service.d
    sed 's/192.0.2./&1/g' /usr/share/clockwarden/systemd/drop-ins/witnesses.conf >/etc/systemd/system/clockwarden.service.d/w.conf
    systemctl daemon-reload`);
  await healthyHost(truth, 'timesyncd');
  misleadBy(30_000);
  assertNear((await untilReason('witness_disagrees')).offsetMs, 30_000, 500);
  misleadBy(0);
  await service.untilState('ok', SLOW);
});
