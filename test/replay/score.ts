// How a replay's answers compare with the true time, in seconds.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { replay } from './replay.ts';

const FOLDER = join(import.meta.dirname, 'hosts');
const [WRONG_MS, RIGHT_MS] = [1000, 500];

export const HOSTS = readdirSync(FOLDER).map((file) => file.replace('.jsonl.gz', ''));

export function score(name, { dropQueries = false } = {}) {
  const lines = gunzipSync(readFileSync(join(FOLDER, `${name}.jsonl.gz`)))
    .toString()
    .trim()
    .split('\n');
  const [{ scoreFromS, limits, ...host }, ...frames] = lines.map((line) => JSON.parse(line));
  const answers = replay(
    host,
    frames.map(({ trueMs, ...seen }) => (dropQueries ? { ...seen, servers: {} } : seen)),
  );
  const sums = { falselySafeS: 0, overBoundS: 0, falselyRefusedS: 0, queries: 0 };
  const polls = frames.filter(({ poll }) => poll);
  for (const [index, { t, wallMs, trueMs }] of polls.entries()) {
    const [answer, errorMs] = [answers[index], Math.abs(wallMs - trueMs)];
    sums.queries += answer?.queries ?? 0;
    const fault = answer && t >= scoreFromS && faultOf(answer, errorMs);
    if (fault) sums[fault] += (polls[index + 1]?.t ?? t) - t;
  }
  return { sums, limits };
}

function faultOf({ safe, state, errorBoundMs }, errorMs) {
  if (!safe) return state !== 'settling' && errorMs < RIGHT_MS && 'falselyRefusedS';
  if (errorMs > WRONG_MS) return 'falselySafeS';
  return (errorBoundMs === null || errorMs > errorBoundMs + 1) && 'overBoundS';
}
