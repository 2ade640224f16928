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
  expect(host.lines().length).toBeLessThanOrEqual(6);
  expect(host.audit({ limitMs: 1 }).result).toBe('exceeded');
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
  expect(faults(host.audit())).toMatchObject([{ fromMs: expect.closeTo(lostMs, -4), reasons: ['unconfirmed'] }]);
});

test('time without the agent is a gap, and an excursion if the clock was stepped in it', () => {
  for (const stepMs of [0, -30_000]) {
    const host = hostAfter('1m');
    const fromMs = host.trueMs;
    host.stopAgent();
    host.run('1m');
    host.chronyd.silenceSources();
    if (stepMs) host.step(stepMs);
    host.startAgent();
    host.chronyd.silenceSources(false);
    host.run('2m');
    expect(host.audit({ fromMs, toMs: fromMs + 59_000 }).periods).toMatchObject([
      stepMs ? { kind: 'excursion' } : { kind: 'gap', reasons: expect.arrayContaining(['not_recorded']) },
    ]);
    expect(host.audit({ fromMs: fromMs + 90_000 }).result).toBe('within');
  }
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
  expect(host.audit({ fromMs: downMs, toMs: backMs })).toMatchObject({ result: 'exceeded', withinMs: 0 });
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
  expect([audit.result, kinds(audit)]).toEqual(['not_proved', ['gap', 'within', 'gap']]);
  expect([audit.periods[0].reasons[0], audit.periods[2].reasons.at(-1)]).toEqual(['not_recorded', 'future']);
  expect(host.audit({ record: [] }).periods).toMatchObject([{ kind: 'gap', reasons: ['not_recorded'] }]);
});

test('a change to any byte of a line makes it a gap', () => {
  const host = hostAfter('50m');
  const lines = host.lines();
  for (let place = 0; place < lines[2].length; place++) {
    const changed = `${lines[2].slice(0, place)}${lines[2][place] === '1' ? '2' : '1'}${lines[2].slice(place + 1)}`;
    const audit = host.audit({ record: lines.with(2, changed) });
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
