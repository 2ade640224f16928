import fc from 'fast-check';
import { expect, test } from 'vitest';
import { timesyncd } from '../../agent/verdict/simulated-daemons.ts';
import { check } from '../../rig/fuzz.ts';
import { recordedHost } from './recorded-host.ts';

const signed = (least, most) =>
  fc
    .tuple(fc.constantFrom(-1, 1), fc.integer({ min: 0, max: 1000 }))
    .map(([sign, share]) => sign * Math.round(least * (most / least) ** (share / 1000)));

const hosts = fc.record({
  journal: fc.boolean(),
  rtc: fc.boolean(),
  isChrony: fc.constantFrom(true, true, false),
  chrony: fc.record({
    sources: fc.integer({ min: 1, max: 4 }),
    pollSeconds: fc.constantFrom(1, 4, 16),
    makestep: fc.boolean(),
  }),
});

function newHost({ isChrony, rtc, journal, chrony }) {
  const other = timesyncd(chrony.pollSeconds);
  const host = recordedHost(isChrony ? { journal, chrony } : { journal, chrony: null, other });
  if (rtc) host.rtcAheadMs = 300;
  return host;
}

function silence(host, dead) {
  if (host.chronyd) host.chronyd.silenceSources(dead);
  else host.other.sources[0].dead = dead;
}

const ACTIONS = {
  run: (host, seconds) => host.run(`${seconds}s`),
  step: (host, ms) => host.step(ms),
  // No reading falls between the two. The probe wakes the agent before a third could hide them.
  blip(host, ms) {
    host.engine?.now();
    host.step(ms);
    host.pass(300);
    host.step(-ms);
    host.engine?.now();
  },
  pause: (host, seconds) => host.pause(`${seconds}s`),
  suspend: (host, seconds) => host.suspend(`${seconds}s`, 700),
  silence,
  stopChronyd: (host, killed) => host.chronyd?.stop({ killed }),
  restartChronyd: (host, driftFile) => host.chronyd?.restart({ driftFile }),
  stopAgent: (host, loseState) => host.engine && host.stopAgent({ loseState }),
  startAgent: (host) => host.engine || host.startAgent(),
  restartAgent(host, seconds) {
    host.stopAgent();
    host.run(`${seconds}s`);
    host.startAgent();
  },
  override: (host) => host.engine && host.override('safe', '10m'),
  reboot(host, movedMs, { isChrony, chrony }) {
    if (!host.engine) host.startAgent();
    if (isChrony) host.reboot({ movedMs, chrony });
  },
};
const action = (name, argument = fc.boolean()) => fc.tuple(fc.constant(name), argument);
const run = action('run', fc.integer({ min: 1, max: 70 }));
const history = fc.array(
  fc.oneof(
    ...[run, run, run, action('step', signed(5, 200_000)), action('blip', signed(500, 200_000))],
    ...['pause', 'suspend'].map((name) => action(name, fc.integer({ min: 1, max: 400 }))),
    ...['silence', 'stopChronyd', 'restartChronyd', 'stopAgent', 'startAgent', 'override'].map((name) => action(name)),
    action('reboot', signed(5, 40_000_000_000)),
  ),
  { maxLength: 14, size: 'max' },
);

/** Notes the true times at which the clock was wrong by over `limitMs`. */
function watchTruth(host, limitMs) {
  const bad = [];
  for (const name of ['pass', 'pause', 'suspend']) {
    const move = host[name].bind(host);
    host[name] = (...args) => {
      const [fromMs, errorMs] = [host.trueMs, host.errorMs];
      move(...args);
      if (Math.min(Math.abs(errorMs), Math.abs(host.errorMs)) <= limitMs && name !== 'pause') return;
      if (bad.at(-1)?.toMs === fromMs) bad.at(-1).toMs = host.trueMs;
      else bad.push({ fromMs, toMs: host.trueMs });
    };
  }
  // Steps that cancel while no agent runs leave no trace. That is the price of bridging a restart.
  const [stop, start] = [host.stopAgent.bind(host), host.startAgent.bind(host)];
  const steppedMs = () => host.wallMs - host.monotonicMs;
  let down = null;
  host.stopAgent = (how) => {
    // As the real agent does before it stops.
    host.engine?.now();
    if (host.engine) down = { count: bad.length, steppedMs: steppedMs(), hasStepped: false };
    stop(how);
  };
  const step = host.step.bind(host);
  host.step = (ms) => {
    if (!host.engine) down.hasStepped = true;
    step(ms);
  };
  host.startAgent = () => {
    if (down.hasStepped && Math.abs(steppedMs() - down.steppedMs) < 5) bad.splice(down.count);
    start();
  };
  return bad;
}

test('with honest sources, no time at which the clock was wrong is a pass, whatever is lost', () => {
  const seen = { badMs: 0, withinMs: 0 };
  const losses = fc.array(fc.tuple(fc.nat(), fc.boolean()), { maxLength: 2 });
  check(
    fc.property(hosts, history, losses, fc.constantFrom(100, 250), (options, actions, lost, limitMs) => {
      const host = newHost(options);
      const bad = watchTruth(host, limitMs);
      for (const [name, argument] of [['run', 40], ...actions]) ACTIONS[name](host, argument, options);
      ACTIONS.startAgent(host);
      silence(host, false);
      if (host.chronyd && !host.chronyd.running) host.chronyd.restart();
      host.run('2m');

      const record = host.lines();
      for (const [place, isGone] of lost) {
        // The open interval is served from memory.
        const index = place % Math.max(1, record.length - 1);
        if (index < record.length - 1) record.splice(index, 1, ...(isGone ? [] : [record[index].replace(' ', ' 0')]));
      }
      const { periods, withinMs, excursionMs, gapMs, apartMs } = host.audit({ limitMs, record });
      expect(withinMs + excursionMs + gapMs + apartMs).toBe(periods.at(-1).toMs - host.beganMs);
      for (const pass of periods.filter(({ kind }) => kind === 'within')) {
        // A date is only as good as the clock that gave it.
        const overlaps = ({ fromMs, toMs }) => Math.min(toMs, pass.toMs) - Math.max(fromMs, pass.fromMs) > limitMs;
        expect(bad.filter(overlaps), JSON.stringify(pass)).toEqual([]);
      }
      seen.withinMs += withinMs;
      for (const { fromMs, toMs } of bad) seen.badMs += toMs - fromMs;
    }),
  );
  expect(Math.min(seen.badMs, seen.withinMs)).toBeGreaterThan(3600_000);
});

test('a healthy host passes, through small steps, lost sources, and restarts of its daemon and its agent', () => {
  const harmless = fc.oneof(
    run,
    run,
    action('step', signed(6, 7)),
    ...['silence', 'stopChronyd', 'override'].map((name) => action(name, fc.constant(name === 'silence'))),
    action('restartChronyd', fc.constant(true)),
    action('restartAgent', fc.integer({ min: 0, max: 30 })),
  );
  check(
    fc.property(hosts, fc.array(harmless, { maxLength: 6 }), (options, actions) => {
      const host = newHost(options);
      for (const [name, argument] of actions) {
        ACTIONS[name](host, argument, options);
        host.run('1s');
      }
      host.run('5s');
      expect(host.audit().periods).toMatchObject([{ kind: 'within' }]);
    }),
  );
});
