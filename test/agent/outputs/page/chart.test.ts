import { expect, test } from 'vitest';
import { chart } from '../../../../agent/outputs/page/chart.ts';
import { HISTORY_MS, History } from '../../../../agent/outputs/page/history.ts';

const GOOD = { safe: true, offsetMs: 0.3, errorBoundMs: 5 };
const UNMEASURED = { safe: false, offsetMs: null, errorBoundMs: null };
const seconds = (from, count, health) =>
  Array.from({ length: count }, (_, index) => ({ ...health, at: (from + index) * 1e3 }));
const draw = (points, steps = []) => chart({ points, steps, limitMs: 1000 }).source;

test('nothing is drawn where nothing was measured, or across a suspend', () => {
  const source = draw([
    ...seconds(0, 5, GOOD),
    ...seconds(5, 5, UNMEASURED),
    ...seconds(10, 5, GOOD),
    ...seconds(56, 5, GOOD),
  ]);
  const ends = [...source.matchAll(/class="offset" points="([\d.]+),[^"]* ([\d.]+),[\d.]+"/g)];
  expect(ends.map(([, from, to]) => [from, to].map((percent) => Math.round(percent * 0.6)))).toEqual([
    [0, 4],
    [10, 14],
    [56, 60],
  ]);
  expect(source.match(/class="refusal"[^>]*width="[^"]*"/g)).toEqual(['class="refusal" x="8.33%" width="8.34%"']);
});

test.for([0, 0.001, -30_000, 1.8e12])('an offset of %d ms is on the chart, inside its band', (offsetMs) => {
  const source = draw(seconds(0, 2, { safe: true, offsetMs, errorBoundMs: Math.abs(offsetMs) + 1 }));
  const heights = (kind) =>
    [...new RegExp(`"${kind}" points="([^"]*)`).exec(source)[1].matchAll(/,(\S+)/g)].map(([, y]) => Number(y));
  const order = [0, Math.min(...heights('band')), heights('offset')[0], Math.max(...heights('band')), 100];
  expect(order).toEqual(order.toSorted((a, b) => a - b));
  expect(order).not.toContain(Number.NaN);
  expect(Math.sign(50 - order[2])).toBe(Math.sign(offsetMs));
});

test('every step is marked, and of those that are near each other the largest is labelled', () => {
  const steps = [
    [1, 8],
    [50, 20],
    [51, -30_000],
    [52, 900],
  ].map(([second, sizeMs]) => ({ at: second * 1e3, sizeMs }));
  const source = draw(seconds(0, 61, GOOD), steps);
  expect(source.match(/<line class="step"/g)).toHaveLength(4);
  expect(source.match(/(back|forward) [^<]*/g)).toEqual(['back 30.0 s', 'forward 8 ms']);
});

test('the history is bounded, and keeps a refusal however short', () => {
  const history = new History();
  for (let at = 0; at <= 2 * HISTORY_MS; at += 10) history.add(at, { ...GOOD, safe: at !== 2 * HISTORY_MS - 5010 });
  expect(history.points.length).toBeLessThan(1010);
  expect(history.points.filter(({ safe }) => !safe)).toHaveLength(1);
});
