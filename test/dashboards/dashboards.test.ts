import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { STATES } from '../../base/health.ts';
import { SKEW } from '../../rules/source/queries.ts';
import { serve, startPrometheus } from '../rig/monitoring.ts';
import { ROOT } from '../rig/root.ts';
import { test } from '../rig/test.ts';
import { until } from '../rig/until.ts';
import { queriesOf, readDashboard, runAsGrafana } from './panel-queries.ts';

test.for(['fleet', 'host'])('%s can be provisioned or imported, and every panel is described', (name) => {
  const board = readDashboard(name);
  expect(board).toMatchObject({ uid: `clockwarden-${name}` });
  expect(Object.keys(board).filter((key) => key === 'id' || key.startsWith('__'))).toEqual([]);
  expect(board.templating.list.map((variable) => variable.name)).toEqual(['datasource', 'job', 'instance']);
  expect(new Set(JSON.stringify(board).match(/"datasource":\{.*?\}"\}/g))).toHaveLength(1);
  expect(JSON.stringify(board)).toContain(`/d/clockwarden-${name === 'fleet' ? 'host' : 'fleet'}?`);
  for (const { description, fieldConfig, gridPos } of board.panels.flatMap((panel) => panel.panels ?? panel)) {
    expect({ description, ...fieldConfig.defaults }).toMatchObject({
      description: expect.stringMatching(/\w/),
      unit: expect.any(String),
      thresholds: { mode: 'absolute' },
    });
    expect(gridPos.x + gridPos.w).toBeLessThanOrEqual(24);
  }
});

/** Real agents, each in another state, by that state. */
async function agentsInEveryState(rig) {
  const own = () => ['--state-dir', rig.path('state')];
  const clock = rig.fakeClock();
  const good = await rig.host({ sources: 3, flags: own() });
  const lost = await rig.host({ flags: own() });
  const wrong = await rig.host({ flags: own(), lines: ['maxchange 1 1 -1'] });
  const agents = {
    ok: good.agent,
    holdover: lost.agent,
    untrusted: wrong.agent,
    settling: await rig.agent([...good.chronyd.flags, ...own(), '--settle', '10m'], clock),
    unknown: await rig.agent(own()),
    override: await rig.agent(own()),
  };
  for (const state of ['holdover', 'untrusted', 'settling']) await agents[state].untilState('ok');
  await lost.chronyd.process.stop();
  wrong.servers[0].offsetMs = -30_000;
  for (const ms of [-30_000, 10_000]) {
    clock.step(ms);
    await agents.settling.health();
  }
  await rig.cli(['override', 'safe', '--for', '1h', '--agent', agents.override.url]);
  for (const state of STATES) await agents[state].untilState(state);
  return agents;
}

test('every query gives data from a real Prometheus that scrapes real agents in every state', async ({ rig }) => {
  const agents = await agentsInEveryState(rig);
  const static_configs = STATES.map((state) => ({
    targets: [new URL(agents[state].url).host],
    labels: { instance: state },
  }));
  const nobody = await serve(rig, (_, response) => response.destroy());
  static_configs.push({ targets: [nobody], labels: { instance: 'dead' } });
  const prometheus = await startPrometheus(rig, { static_configs, scrape_interval: '1s', scrape_timeout: '1s' });
  await until(
    () => prometheus.query('count_over_time(clockwarden_safe[1m]) >= 3'),
    ({ length }) => length === STATES.length,
  );
  await until(
    () => prometheus.query(`${SKEW} offset 2s`),
    ({ length }) => length === STATES.length,
  );
  const run = (query, instance) => runAsGrafana(prometheus, query, { instance, seconds: 60, step: 1 });

  const [fleet, host] = ['fleet', 'host'].map(readDashboard);
  const results = {};
  for (const [board, instances] of [
    [fleet, ['.*']],
    [host, STATES],
  ]) {
    for (const query of queriesOf(board)) {
      const series = (await Promise.all(instances.map((instance) => run(query, instance)))).flat();
      expect(series.length, `${query.title}: ${query.expr}`).toBeGreaterThan(0);
      results[query.title] = series;
    }
    for (const { query } of board.templating.list.slice(1)) {
      const [, series, label] = /^label_values\((.*), (\w+)\)$/.exec(query.replace('$job', 'clockwarden'));
      expect(await prometheus.api(`label/${label}/values`, { 'match[]': series })).not.toEqual([]);
    }
  }

  const value = (title) => Number(results[title][0].value[1]);
  const labels = (title, label) => new Set(results[title].map(({ metric }) => metric[label]));
  expect(['Hosts', 'Unsafe', 'In holdover', 'Agents down'].map(value)).toEqual([6, 4, 1, 1]);
  expect([value('Largest rollback'), value('Spread')]).toEqual([expect.closeTo(30, 1), expect.closeTo(20, -0.5)]);
  const UNSAFE = 'Which hosts are unsafe, and why';
  expect(labels(UNSAFE, 'instance')).toEqual(new Set(['settling', 'untrusted', 'unknown', 'dead']));
  expect(labels(UNSAFE, 'state')).toEqual(new Set(['settling', 'untrusted', 'unknown', undefined]));
  // With no rows, the table says that every host is safe.
  const unsafe = queriesOf(fleet).find(({ title }) => title === UNSAFE);
  const reasonsOf = async (instance) => (await run(unsafe, instance)).map(({ metric }) => metric.reason);
  expect(await Promise.all(['ok', 'ok|dead', 'none'].map(reasonsOf))).toEqual([
    [],
    ['agent_unreachable'],
    ['no target matches'],
  ]);
  expect(labels('State timeline', 'state')).toEqual(new Set(STATES));
  expect(labels('Rollback', 'instance')).toEqual(new Set(['settling']));

  const unproved = queriesOf(fleet).find(({ title }) => title === 'Not proved within 100 ms');
  const unprovedFor = async (seconds) =>
    (await runAsGrafana(prometheus, unproved, { instance: '.*', seconds })).map(({ metric }) => metric.instance).sort();
  const expectUnproved = (...hosts) =>
    until(
      () => unprovedFor(1),
      (found) => found.join() === hosts.join(),
    );
  expect(await unprovedFor(3600)).toEqual([...STATES, 'dead'].sort());
  await agents.settling.stop();
  await expectUnproved('dead', 'override', 'settling', 'unknown', 'untrusted');

  const manual = readFileSync(join(ROOT, 'docs/audit.md'), 'utf8');
  const [unprovedQuery, worstQuery] = manual.match(/^(up\{|max_over_time\().*/gm);
  const hostsOf = async (query) => (await prometheus.query(query)).map(({ metric }) => metric.instance).sort();
  await until(
    () => hostsOf(unprovedQuery.replace('86400', '1')),
    (found) => found.filter((host) => host !== 'dead').join() === 'override,settling,unknown,untrusted',
  );
  expect(await hostsOf(`${worstQuery} > 29`)).toEqual(['settling', 'untrusted']);
});
