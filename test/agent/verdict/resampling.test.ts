// The agent's own rounds, beside daemons at their longest polls.
import { describe, expect, test } from 'vitest';
import { ntpdRust, ntpsec, timesyncd } from './simulated-daemons.ts';
import { healthyHost, SimulatedHost } from './simulated-host.ts';

function slowHost(options = {}) {
  const host = new SimulatedHost({ resample: true, chrony: { pollSeconds: 1024, sources: 5 }, ...options });
  expect(host.run('100s')).toEqual(['ok']);
  return host;
}

test('a healthy host sends one round, at its start, and none when that is switched off', () => {
  const hosts = [slowHost(), slowHost({ policy: { resample: false } })];
  for (const host of hosts) expect(host.run('2h')).toEqual(['ok']);
  expect(hosts.map(({ rounds }) => rounds)).toEqual([1, 0]);
});

test('no storm of faults or of restarts brings two rounds within 64 s', () => {
  const host = slowHost();
  const seconds = [];
  for (let second = 0; second < 300; second++) {
    const { rounds } = host;
    host.step(second % 2 ? 5000 : -5000);
    host.restartAgent();
    host.run('1s');
    if (host.rounds > rounds) seconds.push(second);
  }
  expect(seconds).toHaveLength(5);
  expect(Math.min(...seconds.slice(1).map((second, index) => second - seconds[index]))).toBeGreaterThanOrEqual(63);
});

test('rounds that a firewall drops are tried three times, and change nothing', () => {
  const host = slowHost({ resample: false });
  expect(host.run('3h')).toEqual(['ok']);
  expect(host.rounds).toBe(3);
  // A new doubt has three tries of its own.
  host.suspend('200ms');
  host.run('1h');
  expect(host.rounds).toBe(6);
});

test('they back off while the clock stays wrong', () => {
  const host = slowHost();
  host.chronyd.stop();
  host.step(5000);
  expect(host.run('3h')).toEqual(['settling', 'untrusted']);
  // At the start and at the step, and then after 64, 256, 1,024 and twice 4,096 s.
  expect(host.rounds).toBe(7);
});

test('they keep a good host whose daemon has died safe, past the end of its holdover', () => {
  const host = slowHost({ policy: { maxErrorMs: 100 } });
  host.chronyd.stop();
  expect(host.run('3h')).toEqual(['ok', 'holdover']);
});

describe('sources that die', () => {
  function secondsToHoldover(host) {
    let seconds = 0;
    for (; host.health().state === 'ok'; seconds++) host.run('1s');
    expect(host.health()).toMatchObject({ state: 'holdover', safe: true, codes: ['sources_lost'] });
    return seconds;
  }

  test.for([
    ['chronyd', {}, 925],
    ['chronyd with one', { chrony: { pollSeconds: 1024, sources: 1 } }, 925],
    ['ntpsec', { chrony: null, other: ntpsec(1024) }, 925],
    ['timesyncd', { chrony: null, other: timesyncd(1024) }, 935],
    ['chronyd, where no round is answered,', { resample: false }, 1948],
  ])('are lost to %s long before its eighth poll', ([, options, seconds]) => {
    const host = slowHost(options);
    host.daemon.silenceSources();
    expect(secondsToHoldover(host)).toBeCloseTo(seconds, -1);
  });

  test('are lost though chronyd has yet to count the poll as missed, and found again by the next round', () => {
    const host = slowHost();
    host.chronyd.pollSeconds = 2048;
    host.chronyd.reports = ((reports) => () => ({
      ...reports(),
      tracking: { ...reports().tracking, updateIntervalMs: 1024_000 },
    }))(host.chronyd.reports.bind(host.chronyd));
    host.chronyd.silenceSources();
    expect(secondsToHoldover(host)).toBeCloseTo(1028, -1);
    host.chronyd.silenceSources(false);
    expect(host.run('70s')).toEqual(['holdover', 'ok']);
  });

  test.for([true, false])('are not a server whose reply timesyncd took for a spike (rounds: %s)', (resample) => {
    const host = slowHost({ resample, chrony: null, other: timesyncd(1024) });
    // It keeps the sample before, and halves its poll.
    Object.assign(host.other, { poll() {}, pollSeconds: 512 });
    expect(host.run('25m')).toEqual(['ok']);
  });
});

describe.for([-1, 1])('with sign %i', (sign) => {
  test('servers that have died do not outvote the live ones', () => {
    const host = slowHost();
    for (const source of host.chronyd.sources.slice(2)) source.dead = true;
    host.chronyd.jumpSources(sign * 4000);
    host.run('925s');
    expect(host.health()).toMatchObject({ state: 'untrusted', offsetMs: expect.closeTo(-sign * 4000, -1) });
  });

  test('a falseticker that is the last to die does not win', () => {
    const host = healthyHost({ chrony: { sources: 3 } });
    host.chronyd.jumpSources(sign * 4000, 1);
    host.run('10s');
    host.chronyd.silenceSources();
    host.chronyd.sources[2].dead = false;
    host.run('2s');
    host.chronyd.silenceSources();
    expect(host.run('1m')).toEqual(['ok', 'holdover']);
  });

  test.for([
    ['chronyd', {}],
    ['ntpsec', { chrony: null, other: ntpsec(1024) }],
    ['ntpd-rs', { chrony: null, other: ntpdRust(1024) }],
  ])("a first start just after a step gives no 200 on %s's old report", ([, options]) => {
    const host = slowHost(options);
    host.stopAgent({ loseState: true });
    host.step(sign * 30_000);
    host.startAgent();
    expect(host.run('5m')).toEqual(['untrusted']);
  });

  test('nor does one reply lose to the old samples of the servers whose replies were lost', () => {
    const host = slowHost();
    host.stopAgent({ loseState: true });
    host.step(sign * 30_000);
    for (const source of host.chronyd.sources.slice(1)) source.dead = true;
    host.startAgent();
    expect(host.run('5m')).toEqual(['untrusted']);
  });

  test('sources that jump and come back teach no rate', () => {
    const host = slowHost({ resample: false });
    for (const ms of [2000, -2000]) {
      host.chronyd.jumpSources(sign * ms);
      host.run('1024s');
    }
    host.chronyd.silenceSources();
    expect(host.run('3h')).toEqual(['ok', 'holdover']);
  });

  test('sources that are far apart, but all put the clock off, refuse it', () => {
    const host = healthyHost();
    for (const [index, source] of host.chronyd.sources.entries()) source.wrongByMs = sign * (index + 1) * 3000;
    expect(host.run('1m')).toEqual(['ok', 'untrusted']);
  });

  test('rounds learn the rate of an oscillator that the daemon had wrong', () => {
    const host = slowHost({ policy: { maxErrorMs: 100 } });
    host.chronyd.stop();
    host.oscillatorPpm = sign * 20;
    host.steadyPpm = sign * 20;
    host.run('3h');
    expect(host.engine.state.rate.ppm).toBeCloseTo(sign * 20, 0);
  });
});

test.for([true, false])('a restart with the probe switched %s keeps the bound', (probe) => {
  const host = healthyHost({ probe: !probe });
  host.chronyd.jumpSources(400);
  host.run('1m');
  host.chronyd.pollSeconds = 1024;
  host.step(90);
  host.suspend('50ms');
  const before = host.health();
  host.options.probe = probe;
  host.restartAgent();
  expect(host.health().errorBoundMs).toBeCloseTo(before.errorBoundMs, 0);
});
