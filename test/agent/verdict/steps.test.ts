import { describe, expect, test } from 'vitest';
import { healthyHost, SimulatedHost } from './simulated-host.ts';

const near = (value, digits = -1) => expect.closeTo(value, digits);

describe.for([-1, 1])('with sign %i', (sign) => {
  const code = sign < 0 ? 'step_backward' : 'step_forward';

  test.for([1, 64])('sources jump, at %i s polls: refused before the step, settling, then ok', (pollSeconds) => {
    const host = healthyHost({ chrony: { pollSeconds } });
    host.chronyd.jumpSources(sign * 30_000);
    host.run(`${pollSeconds}s`);
    expect(host.health()).toMatchObject({ state: 'untrusted', pendingStepMs: near(sign * 30_000), lastStep: null });
    expect(host.health().codes).toContain('correction_pending');
    expect(host.run('10m')).toEqual(['untrusted', 'settling', 'ok']);
    expect(host.events()).toMatchObject([{ kind: 'step', sizeMs: near(sign * 30_000), cause: 'chronyd' }]);
    expect(host.counts.causes).toEqual({ chronyd: 1 });
  });

  test('a step that also takes in what was left to slew is one event, and no slew', () => {
    const host = healthyHost();
    host.step(sign * 30_000);
    host.log('chronyd', `System clock wrong by ${sign * 29.969704} seconds`);
    host.log('chronyd', `System clock was stepped by ${sign * 30} seconds`);
    host.chronyd.stop();
    host.run('5s');
    expect(host.events()).toMatchObject([{ kind: 'step', cause: 'chronyd' }]);
  });

  test("chronyd's step is known as its own without the journal or the probe", () => {
    const host = healthyHost({ journal: false, probe: false });
    host.chronyd.jumpSources(sign * 30_000);
    expect(host.run('2m')).toEqual(['ok', 'untrusted', 'settling', 'ok']);
    expect(host.events()).toMatchObject([{ kind: 'step', cause: 'chronyd' }]);
  });

  test('an outside step is refused at the next answer, and holds down past its replay', () => {
    const host = healthyHost();
    const { epoch } = host.health();
    host.step(sign * 400);
    const replayMs = sign < 0 ? 400 : 0;
    expect(host.health()).toMatchObject({
      safe: false,
      state: 'settling',
      codes: [code],
      retryAfterMs: near(30_000 + replayMs),
      replayRemainingMs: near(replayMs),
    });
    expect(host.health().epoch).not.toBe(epoch);
    expect(host.run('29s')).toEqual(['settling']);
    expect(host.run('3s')).toEqual(['settling', 'ok']);
    expect(host.counts.causes).toEqual({ unknown: 1 });
  });

  test('an outside step stays in the bound until the sources have been heard after it', () => {
    const host = healthyHost({ chrony: { pollSeconds: 1024, makestep: false } });
    host.step(sign * 5000);
    expect(host.run('10m')).toEqual(['settling', 'untrusted']);
    expect(host.health()).toMatchObject({ offsetMs: near(sign * 5000), pendingStepMs: near(-sign * 5000) });
    expect(host.run('2h')).toEqual(['untrusted', 'ok']);
    expect(Math.abs(host.errorMs)).toBeLessThan(1);
  });

  test('opposite outside steps cancel in the bound', () => {
    const host = healthyHost({ chrony: { pollSeconds: 1024 } });
    host.step(sign * 5000);
    host.run('1s');
    host.step(-sign * 5000);
    expect(host.run('1m')).toEqual(['settling', 'ok']);
  });

  test('small steps start no hold-down, but add up', () => {
    const host = healthyHost({ chrony: { pollSeconds: 1024 } });
    const states = Array.from({ length: 12 }, () => {
      host.step(sign * 85);
      return host.health().state;
    });
    expect(states).toEqual([...Array(11).fill('ok'), 'untrusted']);
    expect(host.events('step')).toHaveLength(12);
  });

  test.for([
    [4, 'clock_set'],
    [5, 'step'],
  ])('a move of %i ms is a %s, and changes the epoch', ([ms, kind]) => {
    const host = healthyHost();
    const { epoch } = host.health();
    host.step(sign * ms);
    expect(host.events()).toMatchObject([{ kind }]);
    expect(host.health()).toMatchObject({ state: 'ok', epoch: expect.not.stringMatching(`^${epoch}$`) });
  });

  test('a slew is untrusted until it is nearly done, unless the caller allows it', () => {
    const host = healthyHost({ chrony: { makestep: false } });
    host.chronyd.jumpSources(sign * 30_000);
    host.run('2s');
    expect(host.health(60_000).codes).toContain('correction_pending');
    host.run('10s');
    expect(host.health()).toMatchObject({
      state: 'untrusted',
      codes: ['error_bound_exceeded'],
      slewPpm: near(sign * 83_333),
    });
    expect(host.health(60_000).state).toBe('ok');
    expect(host.run('5m')).toEqual(['untrusted']);
    expect(host.run('1m')).toEqual(['untrusted', 'ok']);
    expect(host.events()).toMatchObject([{ kind: 'slew', cause: 'chronyd', sizeMs: near(sign * 30_000) }]);
  });

  test("without the probe, chrony's reports give the rate of a slew", () => {
    const host = healthyHost({ chrony: { makestep: false }, probe: false });
    host.chronyd.jumpSources(sign * 30_000);
    host.run('12s');
    expect(host.health().slewPpm).toBeCloseTo(sign * 83_333, -3);
  });

  test('"chronyc makestep" in mid-slew is a step by chronyd', () => {
    const host = healthyHost({ chrony: { makestep: false }, journal: false });
    host.chronyd.jumpSources(sign * 30_000);
    host.run('20s');
    host.chronyd.stepNow();
    expect(host.run('2m')).toEqual(['settling', 'ok']);
    expect(host.events('step')).toMatchObject([{ cause: 'chronyd' }]);
  });

  test('a step while the agent is down is found at its start', () => {
    const host = healthyHost();
    host.stopAgent();
    host.chronyd.jumpSources(sign * 30_000);
    host.run('5m');
    host.startAgent();
    expect(host.health()).toMatchObject({
      state: 'settling',
      lastStep: { sizeMs: near(sign * 30_000), cause: 'chronyd' },
    });
    expect(host.run('2m')).toEqual(['settling', 'ok']);
    expect(host.events('step')).toHaveLength(1);
  });

  test('two steps while the agent is down are told apart by the journal', () => {
    const host = healthyHost();
    host.stopAgent();
    for (const ms of [30_000, -10_000]) {
      host.chronyd.jumpSources(sign * ms);
      host.run('1m');
    }
    host.startAgent();
    expect(
      host
        .events('step')
        .map(({ sizeMs }) => Math.round((sign * sizeMs) / 1000))
        .sort(),
    ).toEqual([-10, 30]);
    expect(host.run('2m').at(-1)).toBe('ok');
  });

  test.for([false, true])('a restart does not shorten a hold-down (state file lost: %s)', (loseState) => {
    const host = healthyHost();
    host.step(sign * 400);
    host.run('10s');
    const { retryAfterMs } = host.health();
    host.restartAgent({ loseState });
    expect(host.health()).toMatchObject({ state: 'settling', retryAfterMs: near(retryAfterMs) });
  });

  test('an announced leap second is an event, and nothing more', () => {
    const host = healthyHost({ start: '2026-06-30T23:59:00Z' });
    host.chronyd.leap = sign < 0 ? 'insert' : 'delete';
    host.run('50s');
    const { epoch } = host.health();
    host.step(sign * 1000);
    host.trueMs += sign * 1000;
    host.chronyd.leap = 'normal';
    expect(host.run('1m')).toEqual(['ok']);
    expect(host.health().epoch).not.toBe(epoch);
    expect(host.events()).toMatchObject([{ kind: 'step', cause: 'leap_second' }]);
    expect(host.counts.rollbackMs).toBe(0);
  });

  test('a step of one second earlier on that day is no leap second', () => {
    const host = healthyHost({ start: '2026-06-30T23:00:00Z' });
    host.chronyd.leap = sign < 0 ? 'insert' : 'delete';
    host.run('5s');
    host.step(sign * 1000);
    expect(host.health()).toMatchObject({ state: 'settling', lastStep: { cause: 'unknown' } });
  });
});

test('a rollback of a day holds down for ten minutes, and the replay is still reported', () => {
  const host = healthyHost();
  host.chronyd.jumpSources(-86_400_000);
  expect(host.run('10m')).toEqual(['ok', 'untrusted', 'settling']);
  expect(host.run('10s')).toEqual(['settling', 'ok']);
  expect(host.health().replayRemainingMs).toBeCloseTo(86_400_000 - 604_000, -4);
});

test('a forward step ends the replay, and does not hide the rollback', () => {
  const host = healthyHost();
  host.step(-120_000);
  host.run('6s');
  expect(host.events('step').map(({ cause }) => cause)).toEqual(['unknown', 'chronyd']);
  expect(host.health()).toMatchObject({ replayRemainingMs: near(0), retryAfterMs: near(30_000) });
  expect(host.engine.timeline.lastRollback.sizeMs).toBeCloseTo(-120_000, -1);
});

test('steps that cancel between two readings change the epoch', () => {
  const host = healthyHost();
  const { epoch } = host.health();
  host.step(-30_000);
  host.step(30_000);
  expect(host.health().epoch).not.toBe(epoch);
  expect(host.events()).toMatchObject([{ kind: 'clock_set', sizeMs: null }]);
});

test('a resume is no step, and needs new samples', () => {
  const host = healthyHost({ chrony: { pollSeconds: 1024 } });
  host.suspend('8h');
  expect(host.health()).toMatchObject({ state: 'settling', lastStep: null, replayRemainingMs: 0 });
  expect(host.health().codes[0]).toBe('resumed');
  expect(host.run('20m')).toEqual(['settling', 'untrusted', 'ok']);
  expect(host.events()).toMatchObject([{ kind: 'resume', sizeMs: near(8 * 3600_000) }]);
});

test('a boot into an earlier time than the last trusted one is a rollback', () => {
  const host = healthyHost();
  host.reboot({ movedMs: -80_000 });
  expect(host.health()).toMatchObject({ state: 'settling', lastStep: { sizeMs: near(-60_000) } });
});

test('a time that was never trusted leaves no mark for the next boot', () => {
  const host = new SimulatedHost({ offsetMs: 3600_000, chrony: { dead: true } });
  host.override('safe', '1h');
  host.run('1m');
  host.reboot({ movedMs: -3600_000, chrony: {} });
  expect(host.run('5s')).toEqual(['unknown', 'ok']);
  expect(host.events()).toEqual([]);
});

describe('an override', () => {
  test('of unsafe refuses a good clock until it expires, across a restart and a reboot', () => {
    const host = healthyHost();
    host.override('unsafe', '1m');
    host.restartAgent();
    expect(host.health()).toMatchObject({
      safe: false,
      state: 'override',
      codes: ['override'],
      retryAfterMs: near(60_000),
    });
    host.reboot({ chrony: {} });
    expect(host.run('61s')).toEqual(['override', 'ok']);
  });

  test('of safe passes a hold-down, until a later step', () => {
    const host = healthyHost({ chrony: { pollSeconds: 64 } });
    host.step(-5000);
    host.override('safe', '1h');
    expect(host.health()).toMatchObject({ safe: true, state: 'override' });
    host.step(500);
    expect(host.health()).toMatchObject({ safe: false, state: 'settling' });
  });

  test('of safe does not outlive the boot, and off ends either', () => {
    const host = healthyHost();
    host.override('safe', '1h');
    host.reboot();
    expect(host.health().state).toBe('unknown');
    host.override('unsafe', '1h');
    host.override('off');
    expect(host.health().state).toBe('unknown');
  });
});
