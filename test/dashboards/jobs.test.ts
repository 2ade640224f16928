import { expect } from 'vitest';
import { serve, startPrometheus } from '../rig/monitoring.ts';
import { CLI } from '../rig/root.ts';
import { sqlDatabase } from '../rig/stores.ts';
import { test } from '../rig/test.ts';
import { until } from '../rig/until.ts';
import { setUp } from '../tools/run/set-up.ts';
import { queriesOf, readDashboard, runAsGrafana } from './panel-queries.ts';

test('a real Prometheus that scrapes "jobs --listen" fills the row of jobs', async ({ rig }) => {
  const { flags } = await sqlDatabase(rig, 'PostgreSQL');
  const { runAt } = await setUp(rig, flags);
  const schedule = ['--schedule', '2026-01-01..04 03:00 UTC'];
  await runAt('2026-01-01T03:00Z', [...schedule, '--', 'true']);
  await runAt('2026-01-02T03:00Z', [...schedule, '--', 'false']);
  const exporter = rig.start(process.execPath, [CLI, 'jobs', ...flags, '--listen', '127.0.0.1:0']);
  const [, address] = await until(() => / on (\S+)\n/.exec(exporter.stdout));
  // Two replicas of an application, of which one ran the job a day before the other.
  const replicas = await Promise.all(
    ['2026-01-02T03:00Z', '2026-01-03T03:00Z'].map((slot) =>
      serve(rig, (_, response) =>
        response.end(`clockwarden_job_last_success_timestamp_seconds{job_name="export"} ${Date.parse(slot) / 1e3}\n`),
      ),
    ),
  );
  const prometheus = await startPrometheus(rig, {
    static_configs: [{ targets: [address, ...replicas] }],
    scrape_interval: '1s',
    scrape_timeout: '1s',
  });
  await until(
    () => prometheus.query('clockwarden_job_last_success_timestamp_seconds'),
    ({ length }) => length === 3,
  );

  const row = readDashboard('fleet').panels.find(({ title }) => title === 'Jobs');
  const results = {};
  for (const query of queriesOf(row)) {
    const run = () => runAsGrafana(prometheus, query, { seconds: 60, step: 1 });
    results[query.title] = await until(run, ({ length }) => length > 0);
  }
  expect(
    results['Jobs that need a person'].map(({ metric, value }) => [metric.job_name, metric.problem, value[1]]),
  ).toEqual([
    ['settle', 'missed', '2'],
    ['settle', 'failed', '1'],
  ]);
  expect(results['Slots by problem']).toHaveLength(4);
  const age = (slot) => expect.closeTo((Date.now() - Date.parse(slot)) / 1e3, -3);
  expect(results['Since the last success'].map(({ metric, value }) => [metric.job_name, Number(value[1])])).toEqual([
    ['settle', age('2026-01-01T03:00Z')],
    ['export', age('2026-01-03T03:00Z')],
  ]);
  expect(await exporter.stop()).toBe(0);
});
