import { expect, test } from 'vitest';
import { recordedHost } from './recorded-host.ts';

const DAY_MS = 86_400_000;
const kinds = ({ periods }) => periods.map(({ kind }) => kind);
const faults = ({ periods }) => periods.filter(({ kind }) => kind !== 'within');
const reasons = ({ periods }) => periods.flatMap((period) => period.reasons);

function hostAfter(duration, options = {}) {
  const host = recordedHost(options);
  host.run(duration);
  return host;
}

test('a healthy hour is one pass, in a few lines', () => {
  const host = hostAfter('1h', { chrony: { pollSeconds: 64 } });
  expect(host.audit({ toMs: host.beganMs + 3000_000 })).toMatchObject({
    result: 'within',
    worstBoundMs: expect.closeTo(11, 0),
    withinMs: 3000_000,
    sources: ['chrony 10.0.0.1'],
    stateSeconds: { ok: expect.closeTo(3000, 0), untrusted: 0 },
    provisionalFromMs: null,
  });
  expect(host.lines().length).toBeLessThanOrEqual(7);
});

test('a bound that is over the limit accuses no clock that may be right', () => {
  const host = hostAfter('1m');
  host.chronyd.silenceSources();
  host.run('150m');
  const audit = host.audit();
  expect(audit).toMatchObject({ result: 'not_proved', excursionMs: 0, worstBoundMs: expect.closeTo(145, -1) });
  expect(faults(audit)).toMatchObject([{ reasons: ['wide_bound'], worstOffsetMs: expect.closeTo(0, 0) }]);
});

test.for([
  [95, 'not_proved'],
  [105, 'not_proved'],
  [115, 'exceeded'],
])('a clock that is %i ms off, give or take 10, is %s at 100', ([ms, result]) => {
  const host = hostAfter('2m');
  host.chronyd.stop();
  host.step(ms);
  host.run('10s');
  expect(host.audit().result).toBe(result);
});

test('an excursion ends where the clock may be right again, though its bound is still over the limit', () => {
  const host = hostAfter('2m');
  host.chronyd.stop();
  host.step(300);
  host.run('10s');
  host.foreignPpm = -10_000;
  host.run('20s');
  host.foreignPpm = 0;
  host.run('1m');
  expect(kinds(host.audit())).toEqual(['within', 'excursion', 'gap']);
});

test.for([
  [{ trust: 1, against: 3 }, 'not_proved'],
  [{ trust: 1, against: 1, of: 2 }, 'not_proved'],
  [{ trust: 1, against: 1 }, 'within'],
  [{ trust: 1, against: 1, of: 2, option: 'noselect' }, 'within'],
  [{ trust: 0, against: 1 }, 'within'],
])('with sources that are 200 ms apart, %j is %s', ([{ trust, against, of = 4, option }, result]) => {
  const host = hostAfter('2m', { chrony: { sources: of } });
  const { config, sources } = host.chronyd;
  if (trust) config.directives[0].args.push('trust');
  if (option) config.directives[1].args.push(option);
  host.chronyd.config = { ...config };
  // The model knows no trust. Told to ignore the others, it follows the first source as chronyd would.
  for (const source of sources.slice(-against))
    Object.assign(source, { wrongByMs: 200, noselect: true, state: option ? 'unreach' : 'falseticker' });
  host.run('1m');
  expect([host.health().state, host.health().errorBoundMs < 11, host.audit().result]).toEqual(['ok', true, result]);
});

test.for([
  [0.02, 'within'],
  [0.095, 'not_proved'],
])('at a limit of 100 µs, samples that are good to %d ms each second are %s', ([errorMs, result]) => {
  const host = recordedHost();
  const reports = host.chronyd.reports.bind(host.chronyd);
  host.chronyd.reports = () => {
    const { tracking, sources } = reports();
    return { tracking, sources: sources.map((one) => ({ ...one, sample: { ...one.sample, errorMs } })) };
  };
  host.run('20m');
  expect(host.audit({ fromMs: host.beganMs + 900_000, limitMs: 0.1 }).result).toBe(result);
});

test.for([-30_000, 30_000, -150, 365 * DAY_MS])('a step of %i ms is one excursion, with sharp edges', (ms) => {
  const host = hostAfter('5m');
  const steppedMs = host.trueMs;
  host.step(ms);
  host.run('20m');
  const audit = host.audit();
  expect(kinds(audit)).toEqual(['within', 'excursion', 'within']);
  const [{ fromMs, toMs, worstBoundMs, worstOffsetMs }] = faults(audit);
  expect([steppedMs - fromMs < 3000, fromMs <= steppedMs, toMs > steppedMs, toMs - steppedMs < 15_000]).not.toContain(
    false,
  );
  expect(worstBoundMs).toBeGreaterThanOrEqual(Math.abs(ms));
  expect(worstBoundMs).toBeLessThan(1.1 * Math.abs(ms));
  expect(worstOffsetMs / ms).toBeCloseTo(1, 2);
});

test('a step within the limit passes, and two that add up to more do not', () => {
  for (const [steps, result] of [
    [1, 'within'],
    [2, 'exceeded'],
  ]) {
    const host = hostAfter('1m');
    for (let count = 0; count < steps; count++) host.step(80);
    host.run('1m');
    expect(host.audit()).toMatchObject({ result, worstOffsetMs: expect.closeTo(80 * steps, 0) });
  }
});

test('wrong sources leave no pass between the last time that the witnesses agreed and their dissent', () => {
  const host = hostAfter('130s', { witnesses: 3 });
  const fromMs = host.trueMs;
  host.chronyd.makestep = false;
  host.chronyd.jumpSources(500);
  host.run('2m');
  expect(kinds(host.audit({ fromMs }))).toEqual(['excursion']);
  expect(host.audit({ toMs: fromMs - 20_000 }).result).toBe('within');
});

test("a pause that shows only as a fast slew in the kernel leaves no pass since the daemon's last update", () => {
  const host = hostAfter('20s', { chrony: null });
  host.disciplineKernel();
  host.run('20s');
  const fromMs = host.trueMs;
  host.pause('5s');
  host.run('20s');
  host.foreignPpm = 83_333;
  host.disciplineKernel(5000);
  host.run('30s');
  expect(host.audit({ fromMs }).withinMs).toBe(0);
});

test('a step and its undoing between two readings is a gap', () => {
  const host = hostAfter('1m');
  host.step(30_000);
  host.pass(3);
  host.step(-30_000);
  host.run('1m');
  expect(faults(host.audit())).toMatchObject([{ kind: 'gap', reasons: ['clock_set'] }]);
});

test.for([true, false])('a pause counts from before it was found (hardware clock: %s)', (hasRtc) => {
  const host = Object.assign(recordedHost({ chrony: { pollSeconds: 64 } }), { rtcAheadMs: hasRtc ? 0 : null });
  host.run('5m');
  const pausedMs = host.trueMs;
  host.pause('40s');
  host.run('20m');
  expect(host.audit({ fromMs: pausedMs, toMs: pausedMs + 60_000 })).toMatchObject({ result: 'exceeded', withinMs: 0 });
  expect(host.audit({ fromMs: pausedMs + 900_000 }).result).toBe('within');
});

test('time that no measurement has confirmed yet is provisional', () => {
  const host = hostAfter('1m');
  const lostMs = host.trueMs;
  host.chronyd.silenceSources();
  host.run('10m');
  expect(host.audit()).toMatchObject({ result: 'within', provisionalFromMs: expect.closeTo(lostMs, -4) });
  host.stopAgent();
  host.run('10m');
  host.startAgent();
  host.run('5s');
  expect(faults(host.audit())).toMatchObject([
    { fromMs: expect.closeTo(lostMs, -4), reasons: ['unconfirmed', 'not_recorded'] },
  ]);
});

function restarted(whileDown, how = {}) {
  const host = hostAfter('12m');
  const downMs = host.trueMs;
  host.stopAgent(how);
  whileDown(host);
  host.startAgent();
  host.run('2m');
  return Object.assign(host, { downMs });
}

test.for(['0s', '2s', '4m'])('a restart of the agent that takes %s is bridged', (duration) => {
  const audit = restarted((host) => host.run(duration)).audit();
  expect([kinds(audit), Math.round(audit.bridgedMs / 1000)]).toEqual([
    ['within'],
    { '0s': 0, '2s': 2, '4m': 240 }[duration],
  ]);
});

test.for([
  ['took over 5 minutes', (host) => host.run('6m'), 'not_proved'],
  ['lost its state', (host) => host.run('1m'), 'not_proved', { loseState: true }],
  ['hides a step within the limit', (host) => [host.step(20), host.run('1m')], 'not_proved'],
  ['hides a suspend', (host) => host.suspend('1m'), 'not_proved'],
  ['hides a step', (host) => [host.run('1m'), host.step(-30_000)], 'exceeded'],
  ['hides a step that chronyd undid', (host) => [host.step(29_000), host.run('1m')], 'exceeded'],
  [
    'hides a slew',
    (host) => [host.chronyd.stop(), Object.assign(host, { slewPpm: 10_000 }).run('1m'), host.chronyd.restart()],
    'exceeded',
  ],
])('a restart that %s is not', ([, whileDown, result, how]) => {
  const host = restarted(whileDown, how);
  expect([host.audit().result, host.audit().bridgedMs]).toEqual([result, 0]);
});

test('a restart does not bridge lines that were lost before it', () => {
  const host = hostAfter('12m');
  host.step(29_000);
  host.run('1m');
  const count = host.lines().length;
  host.restartAgent();
  host.run('1m');
  const record = host.lines().toSpliced(count - 2, 2);
  expect([host.audit().result, host.audit({ record }).result]).toEqual(['exceeded', 'not_proved']);
});

test.for([
  ['right', {}],
  ['most of a second slow', { movedMs: -900 }],
  ['an hour fast', { movedMs: 3600_000 }],
  ['right, after a week that the journal shows it was off', { offMs: 7 * DAY_MS, hasJournal: true }],
])('a reboot into a clock that is %s is counted apart', ([, how]) => {
  const host = hostAfter('12m');
  host.reboot(how);
  host.run('12m');
  const audit = host.audit();
  expect([audit.result, kinds(audit), audit.worstBoundMs <= 100]).toEqual([
    'within',
    ['within', 'apart', 'within'],
    true,
  ]);
  expect(audit.apartMs - (how.offMs ?? 0)).toSatisfy((ms) => ms >= 20_000 && ms < 40_000);
});

test.for([
  ['an hour', '1h', false],
  ['an hour, by the journal', '1h', true],
  ['6 minutes', '6m', false],
])('a machine that ran without its agent for %s before a reboot was not off', ([, duration, hasJournal]) => {
  const host = hostAfter('12m');
  host.stopAgent();
  const fromMs = host.trueMs;
  host.run(duration);
  const toMs = host.trueMs - 1000;
  host.reboot({ hasJournal });
  host.run('1m');
  expect(kinds(host.audit({ fromMs, toMs }))).toEqual(['gap']);
});

test.for([
  [
    'is not measured for 11 minutes',
    'not_proved',
    { chrony: { dead: true } },
    (host) => [host.run('11m'), host.chronyd.silenceSources(false)],
  ],
  ['is measured, and left 30 s wrong', 'exceeded', { movedMs: 30_000, chrony: { makestep: false } }, () => {}],
  ['is right, and is then stepped', 'exceeded', {}, (host) => [host.run('10s'), host.step(29_000)]],
  [
    'starts its agent after 11 minutes',
    'not_proved',
    {},
    (host) => [host.stopAgent({ loseState: true }), host.run('11m'), host.startAgent()],
  ],
])('the start-up of a host that %s excuses nothing', ([, result, how, fault]) => {
  const host = hostAfter('12m');
  host.reboot(how);
  fault(host);
  host.run('10m');
  expect(host.audit().result).toBe(result);
});

test('a maintenance window excuses its own hosts and time, and shows what it excused', () => {
  const host = hostAfter('5m');
  const window = {
    fromMs: Math.floor(host.trueMs - 10_000),
    toMs: Math.floor(host.trueMs + 60_000),
    hosts: ['web1'],
    reason: 'a test',
  };
  host.step(29_000);
  host.run('5m');
  const audit = (changes) => host.audit({ exceptions: [{ ...window, ...changes }] });
  expect(faults(audit({}))).toMatchObject([
    { kind: 'apart', reasons: ['excepted'], worstOffsetMs: expect.closeTo(29_000, -1) },
  ]);
  const others = [{}, { hosts: ['*'] }, { hosts: ['web'] }, { toMs: window.fromMs + 11_000 }];
  expect(others.map((changes) => audit(changes).result)).toEqual(['within', 'within', 'exceeded', 'exceeded']);
});

test('an override does not make a wrong clock pass, or a right one fail', () => {
  const host = hostAfter('1m');
  host.override('unsafe', '1m');
  host.run('70s');
  expect(host.audit()).toMatchObject({ result: 'within', stateSeconds: { override: expect.closeTo(57, -1) } });
  host.chronyd.silenceSources();
  host.step(5000);
  host.override('safe', '1h');
  const fromMs = host.trueMs;
  host.run('10m');
  expect(host.health().safe).toBe(true);
  expect(kinds(host.audit({ fromMs }))).toEqual(['excursion']);
});

test('a host that boots into the last hour neither passes in the meantime, nor spoils that hour', () => {
  const host = hostAfter('1h');
  const downMs = host.trueMs;
  host.reboot({ movedMs: -3000_000, chrony: { dead: true } });
  host.run('20m');
  const backMs = host.trueMs;
  host.chronyd.silenceSources(false);
  host.run('5m');
  expect(host.audit({ toMs: downMs - 5000 }).result).toBe('within');
  expect(host.audit({ fromMs: downMs + 1, toMs: backMs })).toMatchObject({ result: 'exceeded', withinMs: 0 });
  expect(host.audit({ fromMs: backMs + 5000 }).result).toBe('within');
});

test('sources that roll the clock back leave no pass in the time that it shows twice', () => {
  const host = hostAfter('20m');
  const jumpedMs = host.trueMs;
  host.chronyd.jumpSources(-600_000);
  host.run('30m');
  const audit = host.audit({ fromMs: jumpedMs - 590_000, toMs: jumpedMs + 5000 });
  expect([audit.withinMs, kinds(audit), reasons(audit)]).toEqual([0, ['gap', 'excursion'], ['replayed']]);
});

test('a single source that moves the clock by a year moves no date in the record', () => {
  const host = hostAfter('5m', { chrony: { sources: 1 } });
  const fromMs = host.trueMs;
  host.chronyd.jumpSources(365 * DAY_MS);
  host.run('40m');
  host.override('safe', '1h');
  host.run('40m');
  expect(host.audit({ fromMs }).withinMs).toBe(0);
  expect(host.lines().filter((line) => Number(line.split(' ')[3]) > host.trueMs)).toEqual([]);
});

test('the time before the record, and the future, are gaps', () => {
  const host = hostAfter('1m');
  const audit = host.audit({ fromMs: host.beganMs - DAY_MS, toMs: host.trueMs + DAY_MS });
  expect([audit.result, kinds(audit)]).toEqual(['not_proved', ['gap', 'apart', 'within', 'gap']]);
  expect([audit.periods[0].reasons[0], audit.periods[3].reasons.at(-1)]).toEqual(['not_recorded', 'future']);
  expect(host.audit({ record: [] }).periods).toMatchObject([{ kind: 'gap', reasons: ['not_recorded'] }]);
});

test('a change to any byte of a line makes it a gap', () => {
  const host = hostAfter('50m');
  const lines = host.lines();
  for (let place = 0; place < lines[3].length; place++) {
    const changed = `${lines[3].slice(0, place)}${lines[3][place] === '1' ? '2' : '1'}${lines[3].slice(place + 1)}`;
    const audit = host.audit({ record: lines.with(3, changed) });
    expect([reasons(audit), audit.gapMs > 890_000], changed).toEqual([['unconfirmed', 'damaged'], true]);
  }
});

test('a frozen agent and a suspended host have gaps', () => {
  for (const stall of [(host) => host.pass(60_000), (host) => host.suspend('1m')]) {
    const host = hostAfter('1m');
    stall(host);
    host.run('1m');
    expect(faults(host.audit({ limitMs: 2000 }))).toMatchObject([{ reasons: ['stalled'] }]);
  }
});

test('a leap second is no excursion', () => {
  const host = recordedHost({ start: '2026-06-30T23:58:00Z' });
  host.chronyd.leap = 'insert';
  while (host.wallMs < Date.parse('2026-06-30T23:59:59Z')) host.run('1s');
  host.pass(Date.parse('2026-07-01T00:00:00Z') - host.wallMs);
  host.step(-1000);
  host.trueMs -= 1000;
  host.chronyd.leap = 'normal';
  host.run('2m');
  expect([host.events('step')[0].cause, host.audit().result]).toEqual(['leap_second', 'within']);
});
