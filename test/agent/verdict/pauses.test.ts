import { describe, expect, test } from 'vitest';
import { healthyHost } from './simulated-host.ts';

/** At chronyd's default polls, and with the agent's own rounds dropped, unless `options` say otherwise. */
const guest = (rtcAheadMs = 0, options = {}) => {
  const host = healthyHost({ chrony: { pollSeconds: 64 }, rtcAheadMs, ...options });
  host.run('2s');
  return host;
};
const holdsTheTruth = (host) => (health) => expect(health.errorBoundMs).toBeGreaterThanOrEqual(Math.abs(host.errorMs));

test.for([0, -40_000, 7_200_000])(
  'with the RTC %i ms ahead, a pause is refused at once, until the sources are heard',
  (aheadMs) => {
    const host = guest(aheadMs);
    const { epoch } = host.health();
    host.pause('30s');
    host.run('1s');
    const health = host.health();
    expect(health).toMatchObject({ state: 'untrusted', codes: ['paused', 'error_bound_exceeded'] });
    expect(health.epoch).not.toBe(epoch);
    host.run('1s');
    expect(host.events()).toMatchObject([{ kind: 'pause', sizeMs: expect.closeTo(30_000, -2) }]);
    expect(host.health().offsetMs).toBeCloseTo(-30_000, -2.3);
    expect(host.run('10m', holdsTheTruth(host))).toEqual(['untrusted', 'settling', 'ok']);
  },
);

describe.for([0, 130, 470, 900])('with the tick %i ms into the second', (phaseMs) => {
  test.for([1.1, 1.8, 2, 3.3])('a pause of %d s is refused within 5 s, and measured', (seconds) => {
    const host = guest(phaseMs);
    host.pause(`${seconds}s`);
    expect(host.run('5s')).toEqual(['ok', 'untrusted']);
    expect(host.events()).toMatchObject([{ kind: 'pause', sizeMs: expect.closeTo(seconds * 1000, -2) }]);
  });

  test('a pause of 0.3 s is in the bound', () => {
    const host = guest(phaseMs);
    host.pause('300ms');
    expect(host.run('5s')).toEqual(['ok']);
    holdsTheTruth(host)(host.health());
  });

  test.for(['200ms', '6.2s', '3h'])('a migration of %s costs only the hold-down, even in holdover', (duration) => {
    const host = guest(phaseMs);
    host.chronyd.stop();
    host.migrate(duration);
    expect(host.run('31s')).toEqual(['settling', 'holdover']);
    expect(host.health().errorBoundMs).toBeLessThan(130);
    expect(host.events().map(({ kind }) => kind)).toEqual(['step', 'pause']);
  });
});

test.for([-200, 200])('so does one whose step misses the pause by %i ms, which stays in the bound', (missMs) => {
  const host = guest(130);
  host.chronyd.stop();
  host.pause('6s');
  host.step(6000 + missMs);
  expect(host.run('31s')).toEqual(['settling', 'holdover']);
  expect(host.health().errorBoundMs).toSatisfy((ms) => ms > 200 && ms < 350);
});

test('so does one whose first reads are slow', () => {
  const host = guest(130);
  host.chronyd.stop();
  host.migrate('6s');
  for (let reads = 0; reads < 5; reads++) host.readRtc(400);
  expect(host.run('31s')).toEqual(['settling', 'holdover']);
  expect(host.health().errorBoundMs).toBeLessThan(130);
});

test('so does one whose guest tools step the clock a minute later', () => {
  const host = guest();
  host.chronyd.stop();
  host.pause('20s');
  host.run('1m');
  host.step(20_000);
  expect(host.run('31s')).toEqual(['settling', 'holdover']);
});

test.for([
  ['hwclock, a moment later', (host) => host.pass(300)],
  ['timedatectl, before the agent has looked', () => {}],
])('a step that is written to the RTC by %s confirms nothing', ([who, wait]) => {
  const host = guest();
  host.chronyd.stop();
  host.step(30_000);
  if (who.startsWith('hwclock')) host.readRtc();
  else host.log('timedated', 'Changed local time to Tue 2026-06-30 12:11:12 UTC');
  wait(host);
  host.rtcAheadMs = 30_000;
  host.readJournal();
  expect(host.run('5m', holdsTheTruth(host))).toEqual(['settling', 'untrusted']);
  expect(host.events('pause')).toEqual([]);
});

test('a pause while the agent is down is found at its start, and cancels "override safe"', () => {
  const host = guest();
  host.override('safe', '1h');
  host.stopAgent();
  host.run('5m');
  host.pause('30s');
  host.startAgent();
  expect(host.health()).toMatchObject({ state: 'untrusted', codes: expect.arrayContaining(['paused']) });
});

test.for([
  ['a write that puts it right', -90_000, (host) => (host.rtcAheadMs = 0)],
  ['a write that is a second late', -90_000, (host) => (host.rtcAheadMs = -1000)],
  ['a write that puts it back', 90_000, (host) => (host.rtcAheadMs = 0)],
  ['a write that restarts its second', -300, (host) => (host.rtcAheadMs = 450)],
  ['a write of local time', 0, (host) => (host.rtcAheadMs = host.zoneMs = 19_800_000)],
  ['a read that takes 20 s', 0, (host) => host.readRtc(20_000)],
  ['a suspend', 0, (host) => host.suspend('1h', -3000)],
  ['drift of 500 ppm', 0, (host) => host.run('1h', () => (host.rtcAheadMs += 0.5))],
  ['the fastest slew', 0, (host) => Object.assign(host, { foreignPpm: -100_000 }).run('5m')],
])('%s is no pause', ([, aheadMs, happen]) => {
  const host = guest(aheadMs);
  happen(host);
  host.run('5s');
  expect(host.events('pause')).toEqual([]);
  host.pause('30s');
  host.run('3s');
  expect(host.events('pause')).toHaveLength(1);
});

test('pauses that are each too short to be seen add up', () => {
  const host = guest();
  host.chronyd.stop();
  for (let count = 0; count < 50; count++) {
    host.pause('30ms');
    host.run('2s');
  }
  expect(host.health().codes[0]).toBe('paused');
});

test('an RTC that jumps by itself is overruled by the next round', () => {
  const host = guest(0, { resample: true, chrony: { pollSeconds: 1024 } });
  host.rtcAheadMs += 5000;
  expect(host.run('3s').at(-1)).toBe('ok');
  expect(host.events('verdict').map(({ verdict }) => verdict.state)).toEqual(['ok', 'untrusted', 'ok']);
});

test("chronyd's step forward is known as its own, though it has updated again before the RTC is timed", () => {
  const host = guest(130, { chrony: { pollSeconds: 1 }, journal: false });
  host.chronyd.jumpSources(30_000);
  host.run('2m');
  expect(host.events('step')).toMatchObject([{ cause: 'chronyd' }]);
});
