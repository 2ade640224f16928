import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { ROOT } from '../rig/root.ts';
import { HOSTS, score } from './score.ts';

/** In these, only a round could have shown the fault sooner, or that there was none. */
const WITHOUT_ROUNDS = {
  'chrony-dead-pool': { falselySafeS: 340 },
  'chrony-first-boot-daemon-stopped': { falselyRefusedS: 1100 },
  'chrony-half-dead-sources': { falselySafeS: 2230 },
  'chrony-healthy-rtc-rewritten': { falselyRefusedS: 730 },
  'chrony-small-steps-fast-oscillator': { falselyRefusedS: 1100 },
  'chrony-sources-jump-daemon-killed': { falselySafeS: 3680 },
  'ntpsec-sources-jump': { falselySafeS: 590 },
  'ntpsec-step-then-first-start': { falselySafeS: 830 },
};
const over = (sums, limits) => Object.entries(sums).filter(([name, value]) => value > limits[name]);

test.for(HOSTS)('%s is within its limits', (name) => {
  const { sums, limits } = score(name);
  expect(over(sums, limits)).toEqual([]);
  expect(sums.queries).toBeGreaterThan(0);
});

test.for(HOSTS)("%s, where the network drops the agent's queries", (name) => {
  const { sums, limits } = score(name, { dropQueries: true });
  expect(over(sums, { ...limits, queries: Infinity, ...WITHOUT_ROUNDS[name] })).toEqual([]);
});

test('npm run replay prints a line for each poll', () => {
  const input = gunzipSync(readFileSync(`${ROOT}test/replay/hosts/ntpsec-step-then-first-start.jsonl.gz`)).toString();
  const { stdout } = spawnSync('npm', ['run', '--silent', 'replay'], { cwd: ROOT, input, encoding: 'utf8' });
  const answers = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(answers).toHaveLength(input.match(/"poll":true/g).length);
  expect(answers.find(Boolean)).toMatchObject({ safe: false, state: 'untrusted', queries: 4 });
});
