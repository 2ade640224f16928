import fc from 'fast-check';
import { expect, test } from 'vitest';
import { systemClocks } from '../../../../base/clocks.ts';
import { Sentinel } from '../../../../base/sentinel.ts';
import { check } from '../../../rig/fuzz.ts';

/** Each read of a clock takes a moment, or as long as the next of `stallsMs`. */
function fakeClocks(stallsMs = []) {
  const time = { monotonicMs: 5000.37, wallMinusMonotonicMs: 1.8e12 + 0.21, suspendedMs: 0 };
  const read = (clock) => () => {
    time.monotonicMs += stallsMs.shift() ?? 0.003;
    return clock();
  };
  const clocks = {
    monotonicMs: read(() => time.monotonicMs),
    wallMs: read(() => Math.floor(time.monotonicMs + time.wallMinusMonotonicMs)),
    uptimeMs: read(() => Math.floor((time.monotonicMs + time.suspendedMs) / 10) * 10),
  };
  return { time, clocks };
}

const stalls = fc.array(
  fc.oneof(fc.constant(0.003), fc.constant(0.003), fc.constant(0.003), fc.double({ min: 0, max: 5000, noNaN: true })),
  { maxLength: 40, size: 'max' },
);

test('a process that stalls between any two reads sees no step, and still sees a real one', () => {
  check(
    fc.property(stalls, (stallsMs) => {
      const pending = [];
      const { time, clocks } = fakeClocks(pending);
      const sentinel = new Sentinel(clocks);
      pending.push(...stallsMs);
      for (let reading = 0; reading < 50; reading++) expect(sentinel.read().jump).toBeNull();
      time.wallMinusMonotonicMs -= 200;
      expect(sentinel.read().jump?.stepMs).toBeCloseTo(-200, -1);
    }),
  );
});

test('a step of 5 ms to a year is seen once, at the next reading, with its size', () => {
  const size = fc.tuple(
    fc.constantFrom(-1, 1),
    fc.oneof(fc.integer({ min: 5, max: 200 }), fc.integer({ min: 5, max: 31_536e6 })),
  );
  check(
    fc.property(size, fc.double({ min: 0, max: 1e6, noNaN: true }), ([sign, ms], idleMs) => {
      const { time, clocks } = fakeClocks();
      const sentinel = new Sentinel(clocks);
      time.monotonicMs += idleMs;
      time.wallMinusMonotonicMs += sign * ms;
      expect(sentinel.read().jump).toMatchObject({ stepMs: expect.closeTo(sign * ms, 0), suspendedMs: 0 });
      expect(sentinel.read().jump).toBeNull();
    }),
  );
});

test('a suspend is no step, and its time counts on the timeline', () => {
  const { time, clocks } = fakeClocks();
  const sentinel = new Sentinel(clocks);
  const before = sentinel.read();
  time.suspendedMs += 60_003;
  time.wallMinusMonotonicMs += 60_003;
  const after = sentinel.read();
  expect(after.jump).toMatchObject({ stepMs: 0, suspendedMs: expect.closeTo(60_003, 0) });
  expect(after.at - before.at).toBeCloseTo(60_003, -1);
});

test('a saved anchor tells a step from a suspend that both came while nobody read', () => {
  const { time, clocks } = fakeClocks();
  const { anchor } = new Sentinel(clocks);
  time.suspendedMs += 60_000;
  time.wallMinusMonotonicMs += 60_000 - 5000;
  expect(new Sentinel(clocks, anchor).read().jump).toMatchObject({
    stepMs: expect.closeTo(-5000, -2),
    suspendedMs: expect.closeTo(60_000, -2),
  });
});

test("the machine's own clocks give no step", () => {
  const sentinel = new Sentinel(systemClocks);
  expect(Array.from({ length: 100_000 }, () => sentinel.read().jump).filter(Boolean)).toEqual([]);
});
