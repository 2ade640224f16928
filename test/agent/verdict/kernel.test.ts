// Hosts whose daemon cannot be asked.
import { expect, test } from 'vitest';
import { healthyHost, SimulatedHost } from './simulated-host.ts';

/** A daemon that refreshes maxerror each 16 s, whatever the clock's error. */
function refreshing(host, duration, news = {}) {
  let seconds = 0;
  return host.run(duration, () => seconds++ % 16 || host.disciplineKernel(10, news));
}

test("a timesyncd host is ok between its longest polls, which the kernel's own bound would refuse", () => {
  const host = healthyHost({ chrony: null });
  host.disciplineKernel();
  for (let poll = 0; poll < 5; poll++) {
    expect(host.run('2048s')).toEqual(['ok']);
    expect(host.kernel.maxErrorMs).toBeGreaterThan(1000);
    expect(host.health()).toMatchObject({ evidence: 'kernel', offsetMs: null, errorBoundMs: expect.closeTo(41, -1) });
    host.disciplineKernel();
  }
});

test('a daemon that falls silent gives holdover, and then untrusted', () => {
  const host = healthyHost({ chrony: null });
  host.disciplineKernel();
  expect(host.run('18h')).toEqual(['ok', 'holdover']);
  expect(host.run('1h')).toEqual(['holdover', 'untrusted']);
});

test.for([-1, 1])('a fast slew (sign %i) is untrusted', (sign) => {
  const host = healthyHost({ chrony: null });
  host.slewPpm = sign * 50_000;
  host.run('2s');
  expect(host.health()).toMatchObject({ state: 'untrusted', codes: ['fast_slew'] });
  expect(host.events()).toMatchObject([{ kind: 'slew' }]);
});

test.for([
  [[], true, ['no_time_daemon']],
  [['phc2sys'], true, ['not_synchronised']],
  [['systemd-timesyncd'], false, ['daemon_unreachable', 'not_synchronised']],
  [['chronyd'], true, ['chrony_unreachable', 'not_synchronised']],
])('with %j running and nothing measured (probe: %s), the state is unknown', ([running, probe, codes]) => {
  const host = new SimulatedHost({ chrony: null, probe });
  if (!probe) host.disciplineKernel();
  host.engine.observe({ type: 'daemons', running });
  expect(host.run('1m')).toEqual(['unknown']);
  expect(host.health().codes).toEqual(codes);
});

test.for([-30_000, 3000])('a fresh maxerror does not clear a step of %i ms, and a step back does', (sizeMs) => {
  const host = healthyHost({ chrony: null });
  host.step(sizeMs);
  host.run('1s');
  expect(refreshing(host, '20m')).toEqual(['settling', 'untrusted']);
  expect(host.health().errorBoundMs).toBeGreaterThan(Math.abs(sizeMs));
  host.step(-sizeMs + 12);
  host.run('1s');
  expect(refreshing(host, '2m')).toEqual(['settling', 'ok']);
  expect(host.health().errorBoundMs).toBeLessThan(15);
});

test.for([
  [-500, 'ok'],
  [500, 'untrusted'],
])('after a step of 3 s, slewing at %i ppm for 100 minutes ends %s', ([ppm, state]) => {
  const host = healthyHost({ chrony: null });
  host.step(3000);
  host.run('1s');
  host.slewPpm = ppm;
  let seconds = 0;
  host.run('100m', (health) => {
    if (seconds++ % 16 === 0) host.disciplineKernel();
    expect(health.errorBoundMs + 100).toBeGreaterThan(Math.abs(host.errorMs));
  });
  expect(host.health().state).toBe(state);
});

test.for([
  ['keeps the sync flag', (host) => host.disciplineKernel(0)],
  ['logs it', (host) => host.log('ntpd', 'CLOCK: time stepped by 5.000000')],
])('a step by a daemon that %s is a correction', ([, admit]) => {
  const host = healthyHost({ chrony: null });
  host.step(5000);
  admit(host);
  host.run('1s');
  expect(refreshing(host, '1m')).toEqual(['settling', 'ok']);
});

test('the steps of a boot, and of a laptop that wakes, leave nothing behind', () => {
  const host = new SimulatedHost({ chrony: null, offsetMs: -86_400_000 });
  host.step(86_400_000);
  host.run('1s');
  expect(refreshing(host, '1m')).toEqual(['settling', 'ok']);
  host.suspend('8h', -2500);
  host.run('1s');
  host.step(2500);
  host.disciplineKernel(0);
  expect(refreshing(host, '1m')).toEqual(['settling', 'ok']);
});

test('a maxerror of 0 is no bound, and stops nothing', () => {
  const host = healthyHost({ chrony: null });
  host.disciplineKernel(0, { isErrorUnknown: true });
  host.run('2s');
  host.restartAgent();
  expect(host.health()).toMatchObject({ state: 'ok', errorBoundMs: null, codes: ['bound_unmeasured'] });
});

test('a daemon that gives up leaves the clock refused, though the kernel looks well', () => {
  const host = healthyHost({ chrony: null });
  host.log('ntpd', 'CLOCK: Panic: offset too big: -2000.004');
  expect(refreshing(host, '1h')).toEqual(['ok', 'untrusted']);
  expect(host.health().errorBoundMs).toBeCloseTo(2_000_004, -3);
  expect(host.events()).toMatchObject([{ kind: 'daemon_gave_up', cause: 'ntpd' }]);
});

test('a good host that moves from chrony to a daemon that cannot be asked stays safe', () => {
  const host = healthyHost();
  host.chronyd.stop();
  expect(refreshing(host, '10m')).toEqual(['ok', 'holdover', 'ok']);
  expect(host.health()).toMatchObject({ evidence: 'kernel', codes: [] });
});

test('a refused one stays refused, until an operator accepts its time', () => {
  const host = healthyHost({ chrony: { makestep: false } });
  host.chronyd.jumpSources(30_000);
  host.run('2s');
  host.chronyd.stop();
  expect(refreshing(host, '10m')).toEqual(['untrusted']);
  host.override('accept');
  expect(refreshing(host, '1m')).toEqual(['unknown', 'ok']);
});

test("chronyd's logged step undoes an outside one, where it cannot be asked", () => {
  const host = healthyHost({ chrony: null });
  host.step(30_000);
  host.run('5s');
  host.step(-30_000);
  host.log('chronyd', 'System clock was stepped by -30.000000 seconds');
  host.run('1s');
  expect(refreshing(host, '2m')).toEqual(['settling', 'ok']);
});

test('a fast slew undoes all of a step, though the frequency has changed', () => {
  const host = healthyHost({ chrony: null });
  host.step(300_000);
  host.run('1s');
  host.slewPpm = -83_333;
  refreshing(host, '1h', { frequencyPpm: -83_333 });
  host.slewPpm = 0;
  expect(refreshing(host, '1m', { frequencyPpm: 0 }).at(-1)).toBe('ok');
});

test('losing the state file does not let a fresh maxerror clear a step', () => {
  const host = healthyHost({ chrony: null });
  host.step(30_000);
  host.run('1m');
  host.restartAgent({ loseState: true });
  expect(refreshing(host, '5m').at(-1)).toBe('untrusted');
});

test('"override accept" takes nothing from a good host in holdover', () => {
  const host = healthyHost();
  host.chronyd.stop();
  host.run('5s');
  host.override('accept');
  expect(host.run('1m')).toEqual(['holdover']);
});

test("an old measurement does not stand against the step of chronyd's successor", () => {
  const host = healthyHost();
  host.chronyd.stop();
  refreshing(host, '5m');
  host.step(5000);
  host.disciplineKernel(0);
  expect(refreshing(host, '2m')).toEqual(['settling', 'ok']);
});

test('losing the state file in a hold-down whose steps have cancelled costs only the hold-down', () => {
  const host = healthyHost({ chrony: null });
  for (const ms of [5000, -5000]) {
    host.step(ms);
    host.run('1s');
  }
  host.restartAgent({ loseState: true });
  expect(refreshing(host, '1m')).toEqual(['settling', 'ok']);
});
