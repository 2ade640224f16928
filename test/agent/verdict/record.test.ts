// What the events keep of the verdict, and what they give back when the state file is lost.
import { expect, test } from 'vitest';
import { VERDICT_FAMILIES } from '../../../agent/outputs/metrics/verdict.ts';
import { healthyHost } from './simulated-host.ts';

const details = (host) => host.events('verdict').map(({ evidence }) => evidence[0].detail);

test('each change of state is one event, and a restart of the agent is none', () => {
  const host = healthyHost();
  host.restartAgent();
  host.chronyd.jumpSources(-30_000);
  host.run('2m');
  host.chronyd.stop();
  host.run('1m');
  expect(host.events('verdict').map(({ verdict }) => verdict.state)).toEqual([
    'ok',
    'untrusted',
    'settling',
    'ok',
    'holdover',
  ]);
  expect(details(host)[1]).toBe(
    'the clock is not safe (untrusted): the time sources put the clock 30.0 s ahead; chronyd will step it, by its config',
  );
});

test('each override is one, with its note as plain text', () => {
  const host = healthyHost();
  host.override('unsafe', '1m', 'drain\x1b[2J for work');
  host.override('unsafe', '2m');
  host.run('3m');
  host.override('accept');
  expect(details(host).slice(1)).toEqual([
    'an operator ran "override unsafe" for 60.0 s: drain [2J for work',
    'an operator ran "override unsafe" for 2.0 min',
    'the clock is safe (ok)',
    'an operator ran "override accept"',
  ]);
});

test('without its state file, the agent still pages for a rollback, and refuses until the sources are heard', () => {
  const host = healthyHost({ chrony: { pollSeconds: 1024 } });
  host.run('100s');
  host.step(-30_000);
  host.run('5s');
  host.restartAgent({ loseState: true });
  const gauge = VERDICT_FAMILIES.find(({ name }) => name === 'clockwarden_largest_recent_step_seconds');
  expect(gauge.read({ timeline: host.engine.timeline, now: host.engine.now() })[0]).toEqual([
    expect.closeTo(30, 2),
    'backward',
  ]);
  expect(host.health().lastStep).toMatchObject({ sizeMs: expect.closeTo(-30_000, 0) });
  expect(host.run('10m')).toEqual(['settling', 'untrusted']);
  expect(host.events('step')).toHaveLength(1);
});

test.for([
  ['unsafe', 'override'],
  ['safe', 'ok'],
])('"override %s" is then %s', ([mode, state]) => {
  const host = healthyHost();
  host.override(mode, '10m');
  host.restartAgent({ loseState: true });
  expect(host.run('9m')).toEqual([state]);
  expect(host.run('2m').at(-1)).toBe('ok');
});

test('steps that were measured long ago are not held against it', () => {
  const host = healthyHost();
  host.chronyd.jumpSources(-30_000);
  host.run('5m');
  host.restartAgent({ loseState: true });
  expect(host.run('5s')).toEqual(['ok']);
});
