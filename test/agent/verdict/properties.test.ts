import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { STATES } from '../../../base/health.ts';
import { check } from '../../rig/fuzz.ts';
import { POLICY } from '../../rig/policy.ts';
import { ROOT } from '../../rig/root.ts';
import { ntpdRust, ntpsec, timesyncd } from './simulated-daemons.ts';
import { healthyHost } from './simulated-host.ts';

const signed = (least, most) =>
  fc
    .tuple(fc.constantFrom(-1, 1), fc.integer({ min: 0, max: 1000 }))
    .map(([sign, share]) => sign * Math.round(least * (most / least) ** (share / 1000)));

const chrony = fc.record({
  sources: fc.integer({ min: 1, max: 4 }),
  pollSeconds: fc.constantFrom(1, 16, 64),
  makestep: fc.boolean(),
});
const other = (model, ...polls) => ({ chrony: fc.constant(null), other: fc.constantFrom(...polls).map(model) });
/** With the polls that it takes to show a jump of the sources. A lone source must say it twice, and a filter must settle. */
const DAEMONS = {
  chronyd: [{ chrony }, 2],
  timesyncd: [other(timesyncd, 32, 128), 2],
  ntpsec: [other(ntpsec, 16, 64), 2],
  'ntpd-rs': [other(ntpdRust, 16), 50],
};
const anyHost = {
  journal: fc.boolean(),
  resample: fc.boolean(),
  oscillatorPpm: fc.integer({ min: -80, max: 80 }),
  rtcAheadMs: fc.constantFrom(0, 180, -40_000),
};

/** For each daemon. A history is up to half an hour, second by second. */
const RUNS = 60;

const ACTIONS = {
  run: (host, seconds, watch) => host.run(`${seconds}s`, watch),
  step: (host, ms) => host.step(ms),
  pause: (host, ms) => host.pause(`${Math.abs(ms)}ms`),
  migrate: (host, ms) => host.migrate(`${Math.abs(ms)}ms`),
  suspend: (host, seconds) => host.suspend(`${seconds}s`),
  /** Their new time is the truth. */
  jumpSources(host, ms) {
    host.trueMs += ms;
    host.rtcAheadMs -= ms;
  },
  falseticker: ({ daemon: { sources } }, ms) => sources.length > 2 && Object.assign(sources.at(-1), { wrongByMs: ms }),
  silenceSources: (host, dead) => host.daemon.silenceSources(dead),
  stopDaemon: (host, killed) => host.daemon.stop({ killed }),
  restartDaemon: (host, driftFile) => host.daemon.restart({ driftFile }),
  restartAgent: (host) => host.restartAgent(),
  loseState: (host) => host.restartAgent({ loseState: true }),
};
const action = (name, argument = fc.boolean()) => fc.tuple(fc.constant(name), argument);
const run = action('run', fc.integer({ min: 1, max: 100 }));
const losses = [action('silenceSources', fc.constant(true)), action('stopDaemon'), action('restartAgent')];
const anyHistory = fc.array(
  fc.oneof(
    { arbitrary: run, weight: 5 },
    ...['step', 'jumpSources', 'falseticker', 'pause', 'migrate'].map((name) => action(name, signed(5, 200_000))),
    ...[...losses, action('silenceSources'), action('restartDaemon')],
    action('suspend', fc.integer({ min: 1, max: 9000 })),
  ),
  { maxLength: 16, size: 'max' },
);

function play(host, history, watch = (_health) => {}, before = (_name, _argument) => {}) {
  for (const [name, argument] of history) {
    before(name, argument);
    ACTIONS[name](host, argument, watch);
    // The hardware clock's next tick is what shows a pause, and its first is what a pause is measured from.
    if (['pause', 'migrate', 'suspend'].includes(name)) host.run('5s');
    watch(host.health());
  }
}

describe.for(Object.entries(DAEMONS))('under %s', ([, [options, pollsToShow]]) => {
  const hosts = fc.record({ ...anyHost, ...options });
  const withAnyProbe = fc.record({ ...anyHost, ...options, probe: fc.boolean() });

  test('the true time is inside the bound, once evidence could have arrived', () => {
    let checked = 0;
    check(
      fc.property(hosts, anyHistory, (options, history) => {
        const host = healthyHost(options);
        const { daemon } = host;
        let [blindSeconds, slackMs] = [0, 2];
        const before = (name, ms) => {
          // Half a second of a pause can pass for a write of the hardware clock, if that leaves it at the system's time.
          if (name === 'pause' || name === 'migrate') slackMs += Math.abs(ms) < 1000 ? Math.abs(ms) : 0;
          // A sample cannot tell a jump that is within its own error.
          if (name === 'jumpSources') [blindSeconds, slackMs] = [pollsToShow * daemon.pollSeconds + 1, slackMs + 25];
        };
        const watch = ({ errorBoundMs }) => {
          if (blindSeconds > 0 || errorBoundMs === null) return;
          expect(errorBoundMs + slackMs).toBeGreaterThanOrEqual(Math.abs(host.errorMs));
          checked++;
        };
        const tick = daemon.tick.bind(daemon);
        daemon.tick = () => {
          tick();
          if (daemon.running && !daemon.sources[0].dead) blindSeconds--;
          else if (blindSeconds > 0) blindSeconds = pollsToShow * daemon.pollSeconds + 1;
        };
        play(host, history, watch, before);
      }),
      RUNS,
    );
    expect(checked).toBeGreaterThan(1000);
  });

  test('losing evidence never turns 503 into 200', () => {
    const spoil = fc.tuple(fc.constantFrom('step', 'jumpSources', 'pause'), signed(3000, 200_000));
    const afterwards = fc.array(fc.oneof(run, ...losses, action('loseState')), { minLength: 1, maxLength: 6 });
    check(
      fc.property(withAnyProbe, anyHistory, spoil, afterwards, (options, history, fault, after) => {
        const host = healthyHost(options);
        play(host, history);
        // The evidence goes at the first moment at which a wrong clock is refused for its error.
        const isWrong = () => Math.abs(host.errorMs) > 2 * POLICY.maxErrorMs;
        const isRefused = () => isWrong() && host.health().state === 'untrusted';
        ACTIONS[fault[0]](host, fault[1]);
        for (let waited = 0; waited < 250 && !isRefused(); waited++) host.run('1s');
        // A run that is skipped does not count, and too many of those fail the test.
        fc.pre(isRefused() && Math.abs(host.health().offsetMs - host.errorMs) < POLICY.maxErrorMs / 2);
        host.daemon.silenceSources();
        host.disciplineKernel();
        // A slew that goes on can still put the clock right.
        play(host, [...after, ['run', 100]], ({ safe }) => expect(safe && isWrong()).toBe(false));
      }),
      RUNS,
    );
  });

  test('no answer is safe inside a hold-down, and every one fits the schema in spec/', () => {
    const schema = JSON.parse(readFileSync(`${ROOT}spec/health.schema.json`, 'utf8'));
    const fits = new Ajv({ allowUnionTypes: true }).compile(schema);
    expect(schema.required).toEqual(Object.keys(healthyHost().engine.health()));
    expect(schema.properties.state.enum).toEqual(STATES);
    let checked = 0;
    check(
      fc.property(withAnyProbe, anyHistory, (options, history) => {
        const host = healthyHost(options);
        const now = () => host.monotonicMs + host.suspendedMs;
        let refusedUntil = 0;
        const realStep = host.step.bind(host);
        host.step = (ms) => {
          realStep(ms);
          if (Math.abs(ms) > POLICY.stepThresholdMs + 1) refusedUntil = now() + POLICY.settleMs - 1;
        };
        play(host, history, (health) => {
          expect(fits(health) || fits.errors).toBe(true);
          if (now() >= refusedUntil) return;
          expect(health.safe).toBe(false);
          checked++;
        });
      }),
      RUNS,
    );
    expect(checked).toBeGreaterThan(100);
  });

  test('whatever has happened, a host whose daemon and sources work again ends ok', () => {
    check(
      fc.property(withAnyProbe, anyHistory, (options, history) => {
        const host = healthyHost(options);
        play(host, history);
        Object.assign(host.daemon, { makestep: true }).silenceSources(false);
        if (!host.daemon.running) host.daemon.restart();
        const isWell = () => host.health().state === 'ok' && Math.abs(host.errorMs) < POLICY.maxErrorMs;
        for (let minutes = 0; minutes < 40 && !isWell(); minutes++) host.run('1m');
        expect(isWell() || host.health()).toBe(true);
      }),
      RUNS,
    );
  });
});

test('one physical step is one event, in any order of witnesses', () => {
  const witnesses = ['sentinel', 'chrony', 'wrong by', 'stepped', 'journald', 'audit'];
  const order = fc.shuffledSubarray(witnesses, { minLength: 1 });
  check(
    fc.property(
      signed(20, 31_536_000_000),
      order,
      fc.boolean(),
      fc.integer({ min: 0, max: 300 }),
      (sizeMs, heard, probe, gapMs) => {
        const host = healthyHost({ probe });
        const seconds = (sizeMs / 1e3).toFixed(6);
        const whole = Math.floor(sizeMs / 1e3);
        const lines = {
          'wrong by': ['chronyd', `System clock wrong by ${seconds} seconds`],
          stepped: ['chronyd', `System clock was stepped by ${seconds} seconds`],
          journald: ['journald', sizeMs < 0 ? 'Time jumped backwards, rotating.' : ''],
          audit: ['audit', `TIME_INJOFFSET sec=${whole} nsec=${(sizeMs - whole * 1e3) * 1e6}`],
        };
        host.chronyd.jumpSources(sizeMs);
        // "wrong by" is written before the step, and may be read before it too.
        const order = [...heard];
        if (order[0] === 'wrong by') {
          host.log(...lines[order.shift()]);
          host.readJournal();
        }
        host.step(sizeMs);
        host.chronyd.update = { lastOffsetMs: -sizeMs, refTimeMs: host.wallMs };
        for (const witness of order) {
          host.pass(gapMs);
          if (witness === 'sentinel') host.health();
          else if (witness === 'chrony') host.pollChrony();
          else host.log(...lines[witness]);
          host.readJournal();
        }
        host.run('10s');
        expect(host.events()).toMatchObject([{ kind: 'step', sizeMs: expect.closeTo(sizeMs, 0) }]);
        if (heard.some((witness) => ['wrong by', 'stepped', 'chrony'].includes(witness)))
          expect(host.events()[0].cause).toBe('chronyd');
        expect(Object.values(host.counts.causes)).toEqual([1]);
      },
    ),
  );
});
