import * as fs from 'node:fs';
import { expect } from 'vitest';
import { startPrometheus } from '../../rig/monitoring.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';

const iso = () => new Date().toISOString();

test('real hosts that leave a real Prometheus are still judged, alive or dead', { timeout: 240_000 }, async ({
  rig,
}) => {
  const clock = rig.fakeClock();
  const { agent: stays, chronyd } = await rig.host();
  const another = (options?) => rig.agent([...chronyd.flags, '--state-dir', rig.path('state')], options);
  const [stepped, steppedAndDead, dead] = await Promise.all([another(clock), another(clock), another()]);
  const agents = { stays, stepped, steppedAndDead, dead };
  const file = rig.path('targets');
  const list = (...names) => {
    const groups = names.map((instance) => ({ targets: [agents[instance].url.slice(7)], labels: { instance } }));
    fs.writeFileSync(`${file}.new`, JSON.stringify(groups));
    fs.renameSync(`${file}.new`, `${file}.json`);
  };
  list(...Object.keys(agents));
  const file_sd_configs = [{ files: [`${file}.json`], refresh_interval: '1s' }];
  const prometheus = await startPrometheus(rig, {
    static_configs: [],
    file_sd_configs,
    scrape_interval: '2s',
    scrape_timeout: '2s',
  });
  const untilFound = (query, count) =>
    until(
      () => prometheus.query(query),
      ({ length }) => length === count,
    );
  await untilFound('clockwarden_within_limit_seconds{limit="1"} >= 2', 4);
  const [from, folder] = [iso(), rig.path('archive')];
  const collectNow = () =>
    rig.cli(['audit', 'collect', '--into', folder], {
      CLOCKWARDEN_PROMETHEUS: prometheus.address,
      CLOCKWARDEN_URL: stays.url,
    });
  expect(await collectNow()).toMatchObject({ status: 0, stderr: '' });

  clock.step(29_000);
  await untilFound(`timestamp(clockwarden_worst_error_bound_seconds) > ${Date.now() / 1e3 + 2}`, 4);
  await Promise.all([steppedAndDead.stop('SIGKILL'), dead.stop('SIGKILL')]);
  list('stays');
  await until(
    () => prometheus.api('targets'),
    ({ activeTargets }) => activeTargets.length === 1,
  );
  const to = iso();
  async function audit(start, ...flags) {
    const { status, stdout } = await rig.cli([
      'audit',
      '--from',
      start,
      '--to',
      to,
      '--limit',
      '1s',
      '--json',
      ...flags,
    ]);
    const { hosts, unanswered, unseen } = JSON.parse(stdout);
    const results = Object.fromEntries(
      [...hosts, ...unanswered].map(({ host, result = 'no_answer' }) => [host, result]),
    );
    return { status, results, unseen: unseen.length };
  }
  const gone = { stepped: 'no_answer', steppedAndDead: 'no_answer', dead: 'no_answer' };
  expect(await audit(from, '--prometheus', prometheus.address)).toEqual({
    status: 1,
    results: { stays: 'within', ...gone },
    unseen: 0,
  });

  expect(await collectNow()).toMatchObject({ status: 0, stderr: '' });
  const results = { stays: 'within', stepped: 'exceeded', steppedAndDead: 'not_proved', dead: 'within' };
  expect(await audit(from, '--archive', folder)).toEqual({ status: 1, results, unseen: 0 });
  for (const where of [
    ['--prometheus', prometheus.address],
    ['--archive', folder],
  ]) {
    expect((await audit('90d', ...where)).unseen).toBe(1);
  }
});
