import fc from 'fast-check';
import { expect } from 'vitest';
import { Fault } from '../../agent/errors.ts';

/** Seeded, so that CI gives the same result each time. FUZZ_RUNS and FUZZ_SEED make a longer or another search. */
export const check = (property) =>
  fc.assert(property, { numRuns: Number(process.env.FUZZ_RUNS ?? 300), seed: Number(process.env.FUZZ_SEED ?? 1) });

/** A good input, cut short or with some bytes changed. */
export const damaged = (good) =>
  fc
    .tuple(fc.array(fc.tuple(fc.nat(good.length - 1), fc.nat(255)), { maxLength: 6 }), fc.nat(good.length * 3))
    .map(([changes, length]) => {
      const bytes = Buffer.from(good);
      for (const [index, byte] of changes) bytes[index] = byte;
      return bytes.subarray(0, length);
    });

export function expectFaultOrFinite(parse) {
  const leaves = (value) => (value && typeof value === 'object' ? Object.values(value).flatMap(leaves) : [value]);
  let parsed = null;
  try {
    parsed = parse();
  } catch (error) {
    expect(error).toBeInstanceOf(Fault);
  }
  expect(
    leaves(parsed).filter((leaf) => leaf === undefined || (typeof leaf === 'number' && !Number.isFinite(leaf))),
  ).toEqual([]);
}
