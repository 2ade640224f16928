import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { STATES } from '../../../base/health.ts';
import { check } from '../../rig/fuzz.ts';
import { ROOT } from '../../rig/root.ts';
import { healthyHost, POLICY } from './simulated-host.ts';

const signed = (least, most) =>
  fc
    .tuple(fc.constantFrom(-1, 1), fc.integer({ min: 0, max: 1000 }))
    .map(([sign, share]) => sign * Math.round(least * (most / least) ** (share / 1000)));

const hosts = fc.record({
  journal: fc.boolean(),
  probe: fc.boolean(),
  chrony: fc.record({
    sources: fc.integer({ min: 1, max: 4 }),
    pollSeconds: fc.constantFrom(1, 4, 16),
    makestep: fc.boolean(),
  }),
});

const ACTIONS = {
  run: (host, seconds, watch) => host.run(`${seconds}s`, watch),
  step: (host, ms) => host.step(ms),
  jumpSources: (host, ms) => host.chronyd.jumpSources(ms),
  suspend: (host, seconds) => host.suspend(`${seconds}s`),
  silenceSources: (host, dead) => host.chronyd.silenceSources(dead),
  stopChronyd: (host, killed) => host.chronyd.stop({ killed }),
  restartChronyd: (host, driftFile) => host.chronyd.restart({ driftFile }),
  restartAgent: (host) => host.restartAgent(),
};
const action = (name, argument = fc.boolean()) => fc.tuple(fc.constant(name), argument);
const run = action('run', fc.integer({ min: 1, max: 70 }));
const step = action('step', signed(5, 200_000));
const losses = [action('silenceSources', fc.constant(true)), action('stopChronyd'), action('restartAgent')];
const quietActions = [
  run,
  run,
  step,
  ...losses,
  action('silenceSources'),
  action('restartChronyd'),
  action('suspend', fc.integer({ min: 1, max: 9000 })),
];
const anyHistory = fc.array(fc.oneof(...quietActions, action('jumpSources', signed(5, 200_000))), {
  maxLength: 25,
  size: 'max',
});

function play(host, history, watch = (_health) => {}) {
  for (const [name, argument] of history) {
    ACTIONS[name](host, argument, watch);
    watch(host.health());
  }
}

test('never safe inside a hold-down', () => {
  let checked = 0;
  check(
    fc.property(hosts, anyHistory, (options, history) => {
      const host = healthyHost(options);
      const now = () => host.monotonicMs + host.suspendedMs;
      let refusedUntil = 0;
      const realStep = host.step.bind(host);
      host.step = (ms) => {
        realStep(ms);
        if (Math.abs(ms) > POLICY.stepThresholdMs + 1) refusedUntil = now() + POLICY.settleMs - 1;
      };
      play(host, history, ({ safe }) => {
        if (now() >= refusedUntil) return;
        expect(safe).toBe(false);
        checked++;
      });
    }),
  );
  expect(checked).toBeGreaterThan(1000);
});

test('lost evidence never turns 503 into 200', () => {
  const spoil = fc.tuple(fc.constantFrom('step', 'jumpSources'), signed(3000, 200_000), fc.nat(4));
  const afterwards = fc.array(fc.oneof(run, ...losses), { maxLength: 8 });
  check(
    fc.property(
      hosts,
      anyHistory,
      spoil,
      fc.nat(2),
      afterwards,
      (options, history, [name, ms, seconds], how, after) => {
        const host = healthyHost(options);
        play(host, history);
        // The evidence goes at some moment while the clock is refused for its error.
        const isRefused = () =>
          host.health().state === 'unknown' || host.health().codes.includes('error_bound_exceeded');
        play(host, [[name, ms]]);
        for (let waited = 0; waited < 60 && !isRefused(); waited++) host.run('1s');
        for (let waited = 0; waited < seconds && isRefused(); waited++) host.run('1s');
        // A run that is skipped does not count, and too many of those fail the test.
        fc.pre(isRefused());
        if (how > 0) host.chronyd.silenceSources();
        if (how === 2) host.chronyd.restart();
        else host.chronyd.stop({ killed: how === 1 });
        play(host, [...after, ['run', 300]], ({ safe }) => expect(safe).toBe(false));
      },
    ),
  );
});

test('every answer fits the schema in spec/', () => {
  const schema = JSON.parse(readFileSync(`${ROOT}spec/health.schema.json`, 'utf8'));
  const fits = new Ajv({ allowUnionTypes: true }).compile(schema);
  expect(schema.required).toEqual(Object.keys(healthyHost().engine.health()));
  expect(schema.properties.state.enum).toEqual(STATES);
  check(
    fc.property(hosts, anyHistory, (options, history) =>
      play(healthyHost(options), history, (health) => expect(fits(health) || fits.errors).toBe(true)),
    ),
  );
});

test('with honest sources, a clock that is called safe is within the limit', () => {
  let safeAnswers = 0;
  check(
    fc.property(hosts, fc.array(fc.oneof(...quietActions), { maxLength: 25, size: 'max' }), (options, history) => {
      const host = healthyHost({ ...options, probe: true });
      // A slew that began after the last report can go unseen for a second.
      play(host, history, ({ safe }) => {
        if (!safe) return;
        expect(Math.abs(host.errorMs)).toBeLessThan(POLICY.maxErrorMs + 100);
        safeAnswers++;
      });
    }),
  );
  expect(safeAnswers).toBeGreaterThan(1000);
});

test('whatever has happened, a host whose chronyd and sources work again ends ok', () => {
  check(
    fc.property(hosts, anyHistory, (options, history) => {
      const host = healthyHost(options);
      play(host, history);
      host.chronyd.silenceSources(false);
      host.chronyd.makestep = true;
      if (!host.chronyd.running) host.chronyd.restart();
      expect(host.run('13m').at(-1)).toBe('ok');
    }),
  );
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
