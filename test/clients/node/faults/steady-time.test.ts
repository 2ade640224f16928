// examples/steady-time.ts through steps below the threshold and above, and the catch-up after them.
import { describe, expect } from 'vitest';
import { TestGuard } from '../../../../clients/node/testing.ts';
import { idGenerator, openSession, rateLimiter } from '../../../../examples/steady-time.ts';
import { stubAgent } from '../../../rig/stubs.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';
import { workerOf } from './workers.ts';

const START_MS = Date.UTC(2027, 2, 1);
/** Each has its steps, by the millisecond in which they come. */
const FAULTS = {
  'a small rollback': { 5050: -80 },
  'a large rollback': { 5050: -30_000 },
  'a rollback that is undone': { 5000: -30_000, 9750: 30_000 },
  'a small forward step': { 5050: 80 },
  'a large forward step': { 5050: 3_600_475 },
  'a forward step that is undone': { 5050: 3_600_475, 40000: -3_600_475 },
};

/** Calls what `make` makes in each millisecond of 80 s, on a guard that goes through the steps. */
function through(steps, make) {
  const guard = new TestGuard({ nowMs: START_MS });
  const look = make(guard);
  return Array.from({ length: 80_000 }, (_, ms) => {
    if (steps[ms]) guard.step(steps[ms]);
    const seen = look(ms);
    guard.advance(1);
    return seen;
  });
}

const falls = (ids) => ids.filter((id, index) => index > 0 && id <= ids[index - 1]).length;
const changes = (seen) => seen.flatMap((each, ms) => (each === seen[ms - 1] ? [] : ms));

describe.for(Object.keys(FAULTS))('through %s', (fault) => {
  const steps = FAULTS[fault];

  test('ids keep rising, and on the wall clock they fall at each rollback', () => {
    const onWall = (guard) => idGenerator({ steadyNow: () => guard.now().earliestMs }, 7);
    expect(falls(through(steps, (guard) => idGenerator(guard, 7)))).toBe(0);
    expect(falls(through(steps, onWall))).toBe(Object.values(steps).filter((ms) => ms < 0).length);
  });

  test('each window of a rate limiter has its limit and its length, the first one too', () => {
    const allowed = through(steps, (guard) => {
      guard.advance(475);
      return rateLimiter(guard, 3, 1000);
    });
    expect(changes(allowed)).toEqual(Array.from({ length: 80 }, (_, index) => [index * 1000, index * 1000 + 3]).flat());
  });

  test.for([
    [0, 5020],
    [0, 60_000],
    [10_000, 60_000],
  ])('a session that opens at %i ms lasts %i ms, and does not come back', ([opensAtMs, lifetimeMs]) => {
    const valid = through(steps, (guard) => {
      let session = null;
      return (ms) => {
        if (ms === opensAtMs) session = openSession(guard, lifetimeMs);
        // Other users of the guard keep its steady time going.
        guard.steadyNow();
        return session?.isValid();
      };
    });
    expect(changes(valid)).toEqual([opensAtMs, opensAtMs + lifetimeMs]);
  });
});

test('the floor of an id generator ends no session and no window', () => {
  const clock = new TestGuard({ nowMs: START_MS - 30_000 });
  const [session, allow] = [openSession(clock, 10_000), rateLimiter(clock, 1, 1000)];
  allow();
  idGenerator(clock, 7, idGenerator(new TestGuard({ nowMs: START_MS }), 7)());
  expect([clock.steadyNow(), session.isValid(), allow()]).toEqual([START_MS + 1, true, false]);
});

describe.for([-80, -30_000])('through a rollback of %i ms', (stepMs) => {
  test('ids keep rising on the real guard, with a real step of its process', async ({ rig }) => {
    const [{ url }, { env }] = [await stubAgent(rig), rig.fakeClock()];
    const settings = { url, stepFile: env.FAKETIME_TIMESTAMP_FILE, stepSeconds: stepMs / 1000 };
    const worker = workerOf(rig, 'test/clients/node/faults/id-worker.ts')(settings, env);
    const { made, steady, plain } = await until(() => worker.reports('ids')[0]);
    expect([made > 1, steady]).toEqual([true, 0]);
    // A busy machine may stall the worker for longer than the small rollback.
    if (stepMs < -1000) expect(plain).toBe(1);
  });

  test('ids keep rising over a restart, and when one millisecond is too short for them', () => {
    const before = Array.from({ length: 10_000 }, idGenerator(new TestGuard({ nowMs: START_MS }), 7));
    const after = idGenerator(new TestGuard({ nowMs: START_MS + stepMs }), 7, before.at(-1));
    expect(falls([...before, after()])).toBe(0);
  });
});

test('steadyNow does not stand still when it is called every 100 ns', () => {
  const clock = new TestGuard({ nowMs: START_MS });
  clock.steadyNow();
  clock.step(-30_000);
  for (let call = 0; call < 105_000; call++) {
    clock.advance(0.0001);
    clock.steadyNow();
  }
  expect(clock.steadyNow() - START_MS).toBeGreaterThanOrEqual(8);
});
