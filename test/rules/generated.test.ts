import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { dashboardFiles } from '../../dashboards/source/files.ts';
import { DEFAULTS, ruleFiles } from '../../rules/source/files.ts';
import { thresholdsOption } from '../../rules/source/options.ts';
import { shipped } from '../rig/monitoring.ts';
import { runProcess } from '../rig/process.ts';
import { ROOT } from '../rig/root.ts';
import { test } from '../rig/test.ts';

const writeRules = (...flags) =>
  runProcess(join(ROOT, 'node_modules/.bin/tsx'), ['rules/source/write.ts', ...flags], { cwd: ROOT });

test.for([
  ['rules', ruleFiles(DEFAULTS)],
  ['dashboards', dashboardFiles()],
])('the files in %s/ are current', ([folder, files]) => {
  for (const [name, text] of Object.entries(files)) {
    expect(readFileSync(join(ROOT, folder, name), 'utf8'), `${name} is out of date; run: npm run ${folder}`).toBe(text);
  }
});

test('no rule reads a recorded series', () => {
  const rules = parse(shipped('clockwarden.rules.yml')).groups.flatMap((group) => group.rules);
  const read = JSON.stringify(rules.map(({ expr, annotations }) => [expr, annotations]));
  expect(rules.filter(({ record }) => record && read.includes(record))).toEqual([]);
});

test('the PrometheusRule holds the same rules', () => {
  expect(parse(shipped('prometheus-rule.yml'))).toMatchObject({
    kind: 'PrometheusRule',
    spec: parse(shipped('clockwarden.rules.yml')),
  });
});

test("the operator's selector is on every series, the thresholds are set, and promtool accepts the result", async ({
  rig,
}) => {
  const selector = 'job="time", env=~"prod|stage"';
  const settings = ['--runbook-url', 'https://wiki.example.com/clock', '--thresholds', 'accuracy=100us', 'rollback=2s'];
  await writeRules('--selector', selector, ...settings, '--out', rig.folder);
  const check = await runProcess(rig.program('promtool'), [
    'check',
    'config',
    '--lint-fatal',
    join(rig.folder, 'prometheus.yml'),
  ]);
  expect(check).toMatchObject({ status: 0, stdout: expect.stringContaining('rules found') });
  const read = (name) => parse(readFileSync(join(rig.folder, name), 'utf8'));
  expect(read('prometheus.yml').scrape_configs[0].job_name).toBe('time');
  const marked = readFileSync(join(rig.folder, 'clockwarden.rules.yml'), 'utf8').match(/[\d.]+ # threshold: \w+/g);
  expect(Object.fromEntries(marked.map((text) => text.split(' # threshold: ').reverse()))).toEqual({
    accuracy: '0.0001',
    rollback: '2',
    step: '0.1',
    disagreement: '1',
    holdover: '14400',
  });
  // Jobs and locks are reported by other targets than the agents.
  const agentGroups = read('clockwarden.rules.yml').groups.filter(({ name }) => name !== 'clockwarden-jobs');
  for (const { expr, annotations } of agentGroups.flatMap(({ rules }) => rules)) {
    for (const [, matchers] of expr.matchAll(/\{([^}]*)\}/g)) expect(matchers.startsWith(selector), expr).toBe(true);
    if (annotations) expect(annotations.runbook_url).toMatch(/^https:\/\/wiki.example.com\/clock#clock/);
  }
});

test.for(['job=time', '{job="time"}', 'job="a"} or vector(1) or up{job="b"'])(
  'the selector %s is refused',
  async (selector, { rig }) => {
    expect(await writeRules('--selector', selector, '--out', rig.folder)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('--selector takes'),
    });
  },
);

test.for(['accuracy=250', 'accuracy=0s', 'acuracy=1s'])('the threshold %s is refused', (text) => {
  expect(() => thresholdsOption.parseArg(text, DEFAULTS.thresholds)).toThrow('accuracy=50ms');
});
