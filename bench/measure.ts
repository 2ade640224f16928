// How the benchmarks measure: alternating rounds, and what the kernel says of a process.
import { readdirSync, readFileSync } from 'node:fs';
import { runProcess } from '../test/rig/process.ts';

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 7);

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 6 });
export const spread = (values, unit = '') =>
  `${figure(median(values))}${unit} (${figure(Math.min(...values))} to ${figure(Math.max(...values))})`;

/** Each side's results, by its name. A first round warms up and is dropped, and the order turns round each time. */
export async function alternate(sides, rounds = ROUNDS) {
  const results = Object.fromEntries(Object.keys(sides).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, measure] of round % 2 ? Object.entries(sides) : Object.entries(sides).reverse()) {
      const value = await measure();
      if (round > 0) results[name].push(value);
    }
  }
  return results;
}

export const atLeast = (limit) => ({ text: `at least ${limit}`, isMet: (ratio) => ratio >= limit });
export const atMost = (limit) => ({ text: `at most ${limit}`, isMet: (ratio) => ratio <= limit });

/** A row of the table. The ratio is taken round by round, so that a busy moment hits both of its sides. */
export function compare({ what, ours, beside, theirs, unit, target }) {
  const ratios = ours.map((value, round) => value / theirs[round]);
  return {
    cells: [what, spread(ours, unit), `${beside}: ${spread(theirs, unit)}`, spread(ratios), target?.text ?? ''],
    isMet: target?.isMet(median(ratios)) ?? true,
  };
}

export async function elapsedMs(work) {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

export const residentMiB = (pid, field = 'VmRSS') =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'ascii'))[1]) / 1024;

/** From the scheduler's nanoseconds. The ticks of /proc/PID/stat are too coarse for an idle process. */
export const cpuMs = (pid) =>
  readdirSync(`/proc/${pid}/task`).reduce(
    (sum, task) => sum + Number.parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'ascii'), 10) / 1e6,
    0,
  );

/** Requests a second, all of them answered with 200. */
export async function requestRate(rig, url, connections, seconds = 1) {
  const { stdout, stderr } = await runProcess(rig.program('wrk'), ['-t1', `-c${connections}`, `-d${seconds}s`, url]);
  const rate = Number(/Requests\/sec: +(\S+)/.exec(stdout)?.[1]);
  if (!rate || /Non-2xx|Socket errors/.test(stdout)) throw new Error(`wrk failed on ${url}: ${stdout}${stderr}`);
  return rate;
}
