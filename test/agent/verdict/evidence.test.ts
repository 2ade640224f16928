import { describe, expect, test } from 'vitest';
import { healthyHost, SimulatedHost } from './simulated-host.ts';

const LOSSES = {
  'the sources die': [({ chronyd }) => chronyd.silenceSources(), 'sources_lost'],
  'chronyd stops': [({ chronyd }) => chronyd.stop(), 'chrony_unreachable'],
  'chronyd restarts, and hears no source': [
    ({ chronyd }) => {
      chronyd.silenceSources();
      chronyd.restart();
    },
    'not_synchronised',
  ],
  'chronyd falls back to local': [
    ({ chronyd }) => {
      chronyd.local = true;
      chronyd.silenceSources();
    },
    'local_reference',
  ],
};

describe.for(Object.entries(LOSSES))('when %s', ([, [lose, code]]) => {
  test('a good host stays safe for the hours that it said it would', () => {
    const host = healthyHost();
    lose(host);
    expect(host.run('1m')).toEqual(['ok', 'holdover']);
    const { safe, codes, holdoverRemainingMs } = host.health();
    expect([safe, codes]).toEqual([true, expect.arrayContaining([code])]);
    expect(holdoverRemainingMs / 3600_000).toBeGreaterThan(17);
    expect(host.run(`${holdoverRemainingMs - 60_000}ms`)).toEqual(['holdover']);
    expect(host.run('2m')).toEqual(['holdover', 'untrusted']);
  });

  test.for([-1, 1])('a host that is wrong (sign %i) stays refused, across a restart of the agent', (sign) => {
    const host = healthyHost({ chrony: { makestep: false, pollSeconds: 16 } });
    host.chronyd.jumpSources(sign * 3600_000);
    host.run('20s');
    lose(host);
    host.disciplineKernel();
    expect(host.run('1h')).toEqual(['untrusted']);
    host.restartAgent();
    expect(host.run('1m')).toEqual(['untrusted']);
  });
});

describe.for([-1, 1])('with sign %i', (sign) => {
  test.for([
    [4, 'ok'],
    [3, 'ok'],
    [2, 'holdover'],
  ])('one falseticker in %i leaves the host in %s', ([sources, state]) => {
    const host = healthyHost({ chrony: { sources } });
    host.chronyd.jumpSources(sign * 30_000, 1);
    expect(host.run('10m')).toEqual([...new Set(['ok', state])]);
    expect(host.health().codes).toEqual(sources === 2 ? ['sources_disagree', 'not_synchronised'] : []);
  });

  test('a lone source must be wrong twice', () => {
    const host = healthyHost({ chrony: { sources: 1, pollSeconds: 64 } });
    host.chronyd.jumpSources(sign * 30_000);
    host.run('64s', ({ safe }) => expect(safe).toBe(true));
    host.run('64s');
    expect(host.health().codes).toContain('correction_pending');
  });

  test('a correction is no longer pending once the sources come back', () => {
    const host = healthyHost();
    host.chronyd.jumpSources(sign * 30_000);
    host.run('3s');
    host.chronyd.jumpSources(-sign * 30_000);
    expect(host.run('3s')).toEqual(['untrusted', 'ok']);
    expect(host.events()).toEqual([]);
  });

  test('a chronyd killed in mid-slew leaves a clock that runs away', () => {
    const host = healthyHost({ chrony: { makestep: false } });
    host.chronyd.jumpSources(sign * 400);
    host.run('3s');
    host.chronyd.stop({ killed: true });
    const wrongByMs = () => Math.abs(host.errorMs - sign * 400);
    expect(host.run('1m', ({ safe }) => expect(safe && wrongByMs() > 1000).toBe(false))).toEqual([
      'ok',
      'holdover',
      'untrusted',
    ]);
  });

  test('with sources closed to the agent, tracking alone still judges', () => {
    const host = healthyHost({ chrony: { sourcesClosed: true, makestep: false } });
    host.step(sign * 5000);
    expect(host.run('2m')).toEqual(['settling', 'untrusted', 'ok']);
  });
});

test.for([true, false])('a restart of chronyd refuses nothing (drift file: %s)', (driftFile) => {
  const host = healthyHost({ chrony: { pollSeconds: 64 } });
  host.chronyd.restart({ driftFile });
  expect(host.run('10m')).toEqual(['ok', 'holdover', 'ok']);
});

test.for([
  [{ dead: true }, ['sources_lost', 'not_synchronised']],
  [{ dead: true, local: true }, ['local_reference', 'sources_lost']],
])('placeholders are no measurements: %j', ([chrony, codes]) => {
  const host = new SimulatedHost({ chrony });
  host.disciplineKernel();
  expect(host.run('1h')).toEqual(['unknown']);
  expect(host.health()).toMatchObject({ safe: false, codes, offsetMs: null, errorBoundMs: null, sampleAgeMs: null });
});

test('holdover does not outlive the boot', () => {
  const host = healthyHost();
  host.reboot({ chrony: { dead: true } });
  expect(host.run('1m')).toEqual(['unknown']);
});

test('an answer of chronyd that has grown old is not current', () => {
  const host = healthyHost();
  host.pass(6000);
  expect(host.health()).toMatchObject({ state: 'holdover', codes: ['chrony_unreachable'] });
});

test("the bound is the last sample's offset and error, and 15 ppm since", () => {
  const host = healthyHost({ chrony: { pollSeconds: 1024 } });
  host.run('999s');
  const { errorBoundMs, sampleAgeMs } = host.health();
  expect(sampleAgeMs).toBeCloseTo(999_000, -3);
  expect(errorBoundMs).toBeCloseTo(10 + 15, 1);
  expect(host.health(10)).toMatchObject({ state: 'untrusted', codes: ['error_bound_exceeded'] });
});
