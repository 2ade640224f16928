import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect } from 'vitest';
import { Fault } from '../../base/fault.ts';

/** Seeded, so that CI gives the same result each time. FUZZ_RUNS and FUZZ_SEED make a longer or another search. */
export const check = (property, runs = 300) =>
  fc.assert(property, { numRuns: Number(process.env.FUZZ_RUNS ?? runs), seed: Number(process.env.FUZZ_SEED ?? 1) });

/** A good input, cut short or with some bytes changed. */
export const damaged = (good) =>
  fc
    .tuple(fc.array(fc.tuple(fc.nat(good.length - 1), fc.nat(255)), { maxLength: 6 }), fc.nat(good.length * 3))
    .map(([changes, length]) => {
      const bytes = Buffer.from(good);
      for (const [index, byte] of changes) bytes[index] = byte;
      return bytes.subarray(0, length);
    });

const leaves = (value) => (value && typeof value === 'object' ? Object.values(value).flatMap(leaves) : [value]);

export function expectFinite(value) {
  const isBroken = (leaf) => leaf === undefined || (typeof leaf === 'number' && !Number.isFinite(leaf));
  expect(leaves(value).filter(isBroken)).toEqual([]);
}

/**
 * `parse` reads `good`, and either refuses each input or gives finite numbers. It throws only Faults.
 * A parser that refuses everything fails, and so does one that gives the same answer to everything.
 */
export function checkParser(good, parse, inputs = damaged(good)) {
  const undamaged = parse(good);
  expect(undamaged).not.toBeInstanceOf(Error);
  expect(leaves(undamaged).filter(Boolean), 'what was read from the good input').not.toEqual([]);
  let noticed = 0;
  check(
    fc.property(inputs, (input) => {
      let parsed = null;
      try {
        parsed = parse(input);
      } catch (error) {
        expect(error).toBeInstanceOf(Fault);
      }
      expectFinite(parsed);
      if (!isDeepStrictEqual(parsed, undamaged)) noticed++;
    }),
  );
  expect(noticed, 'inputs whose damage was noticed').toBeGreaterThan(0);
}
