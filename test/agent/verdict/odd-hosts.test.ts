// Hosts whose clocks are moved by others, or whose sources are not of the plain kind.
import { describe, expect, test } from 'vitest';
import { NTPD_RS, toDaemonReport } from '../../../agent/evidence/ntpd-rs/adapter.ts';
import { POLICY } from '../../rig/policy.ts';
import { ntpdRust, timesyncd } from './simulated-daemons.ts';
import { healthyHost, SimulatedHost } from './simulated-host.ts';

/** A second's slewing may go unseen. */
const neverWronglySafe =
  (host) =>
  ({ safe }) =>
    expect(safe ? Math.abs(host.errorMs) : 0).toBeLessThan(POLICY.maxErrorMs + 110);

describe.for([-1, 1])('with sign %i', (sign) => {
  test.for([false, true])('a slew that chronyd did not make counts against the clock (sources dead: %s)', (dead) => {
    const host = healthyHost({ chrony: { pollSeconds: 1024 } });
    host.chronyd.silenceSources(dead);
    host.foreignPpm = sign * 50_000;
    expect(host.run('10m', neverWronglySafe(host))).toEqual(['ok', 'untrusted']);
  });

  test("chronyd's own slew does not", () => {
    const host = healthyHost({ chrony: { pollSeconds: 64 } });
    host.chronyd.jumpSources(sign * 480);
    expect(host.run('100s')).toEqual(['ok']);
    expect(host.health().errorBoundMs).toBeLessThan(11);
  });

  test("on the kernel's evidence, a slew is not taken for the oscillator's error", () => {
    const host = healthyHost({ chrony: null });
    host.slewPpm = sign * 20_000;
    host.disciplineKernel(100, { frequencyPpm: host.slewPpm });
    host.run('3s');
    expect(host.health().codes).toEqual(['fast_slew']);
  });

  test.for([1, 3])('with xleave on %i sources, a sample from before a step does not clear it', (sources) => {
    const host = healthyHost({ chrony: { sources, pollSeconds: 64 } });
    for (const source of host.chronyd.sources) source.xleave = true;
    host.run('200s');
    host.step(sign * 5000);
    expect(host.run('20m', neverWronglySafe(host)).at(-1)).toBe('ok');
  });

  test('steps that are each under 5 ms add up', () => {
    const host = healthyHost({ chrony: { pollSeconds: 1024 } });
    for (let steps = 0; steps < 400; steps++) {
      host.step(sign * 4);
      neverWronglySafe(host)(host.health());
    }
    expect(host.health()).toMatchObject({ state: 'untrusted', offsetMs: expect.closeTo(sign * 1600, -1) });
  });

  test('a step of exactly the threshold starts a hold-down', () => {
    const host = healthyHost();
    host.step(sign * 99.9);
    expect(host.health().state).toBe('settling');
  });

  test('sources marked noselect do not outvote the one that chronyd follows', () => {
    const host = healthyHost({ chrony: { sources: 1 } });
    for (const name of ['PHC0', 'PHC1']) {
      host.chronyd.sources.push({
        name,
        wrongByMs: sign * 37_000,
        noselect: true,
        state: 'unreach',
        reach: 0,
        sample: null,
      });
    }
    expect(host.run('1m')).toEqual(['ok']);
  });

  test("a restarted chronyd's sources show the known offset again, and it counts once", () => {
    const host = healthyHost({ chrony: { pollSeconds: 1 } });
    host.chronyd.maxSlewPpm = 10;
    for (const ms of [300, 300]) {
      host.chronyd.jumpSources(sign * ms);
      host.run('2s');
    }
    Object.assign(host.chronyd, { update: null, offsetMs: 0 });
    for (const { sample } of host.chronyd.sources)
      Object.assign(sample, { measuredMs: -sign * 600, adjustedMs: -sign * 600 });
    host.pass(1000);
    host.pollChrony();
    expect(host.health()).toMatchObject({
      state: 'holdover',
      offsetMs: expect.closeTo(-sign * 600, -1),
      pendingStepMs: expect.closeTo(sign * 600, -1),
    });
  });

  test('a slew that began while the agent was down is one event', () => {
    const host = healthyHost({ chrony: { makestep: false } });
    host.stopAgent();
    host.chronyd.jumpSources(sign * 30_000);
    host.run('1m');
    host.startAgent();
    host.run('10s');
    expect(host.events()).toMatchObject([{ kind: 'slew', evidence: [{ witness: 'chrony' }, { witness: 'journal' }] }]);
  });
});

test("at its first start, the agent sees a rollback in chronyd's reference time", () => {
  const host = healthyHost({ chrony: { pollSeconds: 64 } });
  host.stopAgent({ loseState: true });
  host.step(-9000);
  host.startAgent();
  expect(host.run('10m', neverWronglySafe(host))).toEqual(['unknown', 'untrusted', 'settling', 'ok']);
});

test('a restart of the agent in holdover does not take an ended slew to have gone on', () => {
  const host = healthyHost();
  host.chronyd.maxSlewPpm = 200;
  host.chronyd.jumpSources(20);
  host.run('5s');
  host.chronyd.stop();
  host.run('2h');
  const { errorBoundMs } = host.health();
  host.restartAgent();
  expect(host.run('5s')).toEqual(['holdover']);
  expect(host.health().errorBoundMs).toBeCloseTo(errorBoundMs, 0);
});

test("on the kernel's evidence, the first update after a resume counts, and the lack of one does not", () => {
  const host = healthyHost({ chrony: null });
  host.suspend('1h');
  expect(host.run('1m')).toEqual(['settling', 'untrusted']);
  host.disciplineKernel(32);
  expect(host.run('2s')).toEqual(['untrusted', 'ok']);
});

test('a short suspend costs only the hold-down', () => {
  const host = healthyHost({ chrony: { pollSeconds: 1024 } });
  host.suspend('150ms');
  expect(host.run('31s')).toEqual(['settling', 'ok']);
});

test('after a resume, sources that have just died are waited for two polls, not eight', () => {
  const host = healthyHost({ chrony: { sources: 4, pollSeconds: 64 } });
  for (const source of host.chronyd.sources.slice(2)) source.dead = true;
  host.suspend('5s');
  expect(host.run('130s')).toEqual(['settling', 'untrusted', 'ok']);
});

test.for([
  ['answer late', false, ['holdover', 'ok']],
  ['never answer', true, ['holdover', 'untrusted']],
])(
  'after a restart, a wrong source that answers first is lone only if the others stay silent: they %s',
  ([, dead, states]) => {
    const host = healthyHost({ chrony: { sources: 4 } });
    const [wrong, ...others] = host.chronyd.sources;
    host.chronyd.restart();
    // The real chronyd needs three samples that pass its tests before it can select a source.
    Object.assign(wrong, { wrongByMs: -30_000, noselect: true });
    for (const source of others) source.dead = true;
    host.pollChrony();
    expect(host.run('5s')).toEqual(['holdover']);
    for (const source of others) source.dead = dead;
    expect(host.run('5s')).toEqual(states);
  },
);

test('after one slow reply, the bound of timesyncd covers the step that it makes', () => {
  const host = healthyHost({ chrony: null, other: timesyncd() });
  host.other.lateMs = 1082;
  host.run('2m', ({ errorBoundMs }) => expect(errorBoundMs).toBeGreaterThan(Math.abs(host.errorMs)));
  expect(host.events('step').map(({ sizeMs }) => Math.round(sizeMs))).toEqual([-541, 541]);
  expect(host.health().state).toBe('ok');
});

test('a host that moves from chrony to timesyncd and back is never refused', () => {
  const host = healthyHost();
  host.chronyd.stop();
  host.other = timesyncd()(host);
  host.run('1m', ({ safe }) => expect(safe).toBe(true));
  expect(host.health()).toMatchObject({ state: 'ok', evidence: 'timesyncd', codes: [] });
  host.chronyd.restart();
  host.run('1m', ({ safe }) => expect(safe).toBe(true));
  expect(host.health()).toMatchObject({ state: 'ok', evidence: 'chrony', codes: [] });
});

/** An ntpd-rs whose filter says 0, whatever the truth is. */
const quietFilter = (host) => ({
  daemon: NTPD_RS,
  report() {
    const time = host.wallMs - (host.monotonicMs % 16_000);
    const source = { address: 'a', offset: 0, uncertainty: 1, delay: 10, remote_delay: 0, remote_uncertainty: 0 };
    const sources = [{ ...source, last_update: Math.round(time / 10) * 10, unanswered_polls: 0, poll_interval: 4 }];
    const system = { leap_indicator: 'NoWarning', root_variance_base_time: Math.round(time / 10) * 10 };
    return toDaemonReport({ system, sources }, false, host.wallMs);
  },
});

test.for([
  ['small steps', (host, second) => second % 16 || host.step(-60)],
  ['its frequency', (host) => Object.assign(host, { slewPpm: -495 }).disciplineKernel(10, { frequencyPpm: -495 })],
])('while ntpd-rs overshoots by %s, the bound follows the clock', ([, overshoot]) => {
  const host = healthyHost({ chrony: null, other: quietFilter });
  host.step(3000);
  host.run('1s');
  host.step(-3000);
  let second = 0;
  host.run('20m', ({ errorBoundMs }) => {
    expect(errorBoundMs).toBeGreaterThan(Math.abs(host.errorMs));
    overshoot(host, second++);
  });
  expect(host.errorMs).toBeLessThan(-500);
  host.step(-host.errorMs);
  Object.assign(host, { slewPpm: 0 }).disciplineKernel(10, { frequencyPpm: 0 });
  host.run('6m');
  expect(host.health()).toMatchObject({ state: 'ok', errorBoundMs: expect.closeTo(6, -1) });
});

test('a jump of which the filter of ntpd-rs shows only 60 ms is found by a round', () => {
  const host = healthyHost({ chrony: null, other: ntpdRust(16), resample: true });
  host.run('10m');
  host.other.poll = () => {
    for (const [{ sample }] of host.other.ask()) Object.assign(sample, { offsetMs: 60, wallMs: host.wallMs });
  };
  host.other.jumpSources(-30_000);
  host.run('20s');
  expect(host.health()).toMatchObject({ state: 'untrusted', errorBoundMs: expect.closeTo(30_000, -3) });
});

test.for([0, 3])("ntpd-rs's first frequency is not taken for the rate, though it answers %i s late", (seconds) => {
  const host = new SimulatedHost({ chrony: null, other: quietFilter });
  const { report } = host.other;
  if (seconds > 0) host.other.report = () => null;
  host.disciplineKernel(10, { frequencyPpm: 495 });
  host.restartAgent({ loseState: true });
  host.run(`${seconds}s`);
  host.other.report = report;
  host.run('20s');
  host.other.report = () => null;
  host.slewPpm = 495;
  host.run('10m', ({ errorBoundMs }) => expect(errorBoundMs).toBeGreaterThan(Math.abs(host.errorMs)));
  expect(host.errorMs).toBeGreaterThan(290);
});

test.for([
  ['stays', (host) => (host.other.sources[0].dead = true)],
  ['is killed', (host) => host.other.stop()],
])('when a daemon has set a wild frequency, loses its sources and %s, the bound follows the clock', ([, lose]) => {
  const host = healthyHost({ chrony: null, other: timesyncd() });
  Object.assign(host, { steadyPpm: 495 }).disciplineKernel(0, { frequencyPpm: 495 });
  host.run('40s');
  lose(host);
  const states = host.run('40m', ({ errorBoundMs }) => expect(errorBoundMs).toBeGreaterThan(Math.abs(host.errorMs)));
  expect(states.at(-1)).toBe('untrusted');
});

test("an oscillator's steady error is learnt, and is then no slew", () => {
  const host = healthyHost({ chrony: null, other: timesyncd() });
  host.disciplineKernel(0, { frequencyPpm: 80 });
  host.run('4h', () => (host.rawMs -= 0.08));
  expect(Math.abs(host.health().slewPpm)).toBeLessThan(5);
});

test('a lone sample that chronyd has begun to slew by counts at once', () => {
  const host = healthyHost({ chrony: { sources: 1, pollSeconds: 64, makestep: false, sourcesClosed: true } });
  host.chronyd.maxSlewPpm = 1000;
  host.pause('30s');
  host.run('10m', ({ safe }) => expect(safe && Math.abs(host.chronyd.offsetMs) > 1000).toBe(false));
  expect(host.health().offsetMs).toBeCloseTo(host.errorMs, -2);
});

test('without the probe, the bound covers what timesyncd slews after a late reply', () => {
  const host = healthyHost({ chrony: null, other: timesyncd(1024), probe: false });
  host.other.lateMs = 700;
  host.run('40m', ({ errorBoundMs }) => expect(errorBoundMs).toBeGreaterThan(Math.abs(host.errorMs)));
});

test.for([
  ['has slewed it', (host) => host.run('20s'), 'ok'],
  ['stops, and the clock is stepped', (host) => [host.chronyd.stop(), host.step(800), host.run('1m')], 'untrusted'],
])('a leap second that is slewed refuses nothing, and excuses nothing once chronyd %s', ([, then, state]) => {
  const host = healthyHost({ start: '2026-06-30T23:59:00Z', chrony: { pollSeconds: 4 } });
  host.chronyd.leap = 'insert';
  host.run('20s');
  host.trueMs -= 1000;
  Object.assign(host.chronyd, { leap: 'normal', offsetMs: 1000 });
  expect(host.run('2s')).toEqual(['ok']);
  expect(host.health().errorBoundMs).toBeGreaterThan(host.errorMs);
  then(host);
  expect(host.health().state).toBe(state);
});

test('a first start takes the old samples of sources that have just missed some polls', () => {
  const host = healthyHost({ chrony: { pollSeconds: 64 } });
  host.stopAgent({ loseState: true });
  host.chronyd.silenceSources();
  host.run('200s');
  host.startAgent();
  expect(host.run('1h')).toEqual(['ok', 'holdover']);
});
