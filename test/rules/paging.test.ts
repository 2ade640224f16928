import { describe, expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { INHIBIT_RULES } from '../../rules/source/alertmanager.ts';
import { shipped, startAlertmanager, startPrometheus } from '../rig/monitoring.ts';
import { runProcess } from '../rig/process.ts';
import { test } from '../rig/test.ts';
import { until } from '../rig/until.ts';
import { ALERTS } from './recording.ts';

const alert = (alertname, instance?) => ({ alertname, job: 'clockwarden', instance, ...ALERTS[alertname].labels });

describe.concurrent('paging', () => {
  test('a step of -30 s reaches a webhook, with its host, size, time and cause', async ({ rig }) => {
    const clock = rig.fakeClock();
    const [{ agent }, alertmanager] = await Promise.all([rig.host({ env: clock.env }), startAlertmanager(rig)]);
    await agent.untilState('ok');
    const instance = new URL(agent.url).host;
    const prometheus = await startPrometheus(rig, { static_configs: [{ targets: [instance] }] }, alertmanager);
    const steppedAt = Date.now();
    clock.step(-30_000);

    const [page] = await until(
      () => alertmanager.notifications,
      ({ length }) => length > 0,
      { timeoutMs: 110_000 },
    );
    expect(page).toMatchObject({
      path: '/page',
      status: 'firing',
      alerts: [{ labels: { alertname: 'ClockRollback', instance } }],
    });
    const { summary } = page.alerts[0].annotations;
    expect(summary).toMatch(
      new RegExp(`^The clock of ${instance} was stepped back 30s at .* UTC \\(cause: unknown\\)\\. It `),
    );
    // By Prometheus's clock: the host's own is 30 s behind.
    expect(Math.abs(Date.parse(/ at (.*? UTC)/.exec(summary)[1]) - steppedAt)).toBeLessThan(15_000);
    const { groups } = await prometheus.api('rules');
    expect(groups.flatMap(({ rules }) => rules).filter(({ lastError }) => lastError)).toEqual([]);
  });

  test('a second rollback, while the first still fires, is a second notification', async ({ rig }) => {
    const clock = rig.fakeClock();
    const hurried = shipped('alertmanager.yml').replace(/(group_wait|group_interval): \w+/g, '$1: 1s');
    const [{ agent }, alertmanager] = await Promise.all([
      rig.host({ env: clock.env }),
      startAlertmanager(rig, hurried),
    ]);
    await agent.untilState('ok');
    const scrape = { scrape_interval: '1s', scrape_timeout: '1s' };
    await startPrometheus(rig, { ...scrape, static_configs: [{ targets: [new URL(agent.url).host] }] }, alertmanager);
    const pages = () =>
      alertmanager.notifications
        .filter(({ groupLabels }) => groupLabels.alertname === 'ClockRollback')
        .map(({ alerts }) =>
          alerts.map(({ annotations }) => Math.round(/back ([\d.]+)s/.exec(annotations.summary)[1])),
        );
    for (const [sent, ms] of [-2000, -10_000].entries()) {
      clock.step(ms);
      await until(pages, ({ length }) => length > sent);
    }
    expect(pages().map((sizes) => new Set(sizes))).toEqual([new Set([2]), new Set([2, 10])]);
  });

  test('a bad upstream that hits 500 hosts is one notification', async ({ rig }) => {
    // Warnings are made to wait no longer than pages, so that any which escaped would arrive before the marker.
    const alertmanager = await startAlertmanager(
      rig,
      shipped('alertmanager.yml').replace(/group_wait: \w+/g, 'group_wait: 10s'),
    );
    const names = [
      'ClockRollback',
      'ClockCorrectionPending',
      'ClockUnsafeTooLong',
      'ClockErrorBoundHigh',
      'ClockForwardStep',
    ];
    for (const name of names)
      await alertmanager.send(Array.from({ length: 500 }, (_, index) => alert(name, `host${index}`)));
    await alertmanager.send([alert('ClockDisagreesWithPrometheus')]);
    await until(() => alertmanager.notifications.length > 0);
    await alertmanager.send([alert('ClockRiskyConfig', 'marker')]);
    await until(() => alertmanager.notifications.some(({ path }) => path === '/ticket'));
    expect(
      alertmanager.notifications.map(({ path, groupLabels, alerts }) => [path, groupLabels.alertname, alerts.length]),
    ).toEqual([
      ['/page', 'ClockRollback', 500],
      ['/ticket', 'ClockRiskyConfig', 1],
    ]);
  });

  test("a cause silences its own host's symptoms, and no other's", async ({ rig }) => {
    const alertmanager = await startAlertmanager(rig);
    const heard = [
      alert('ClockRollback', 'a'),
      alert('ClockUnsafeTooLong', 'b'),
      alert('ClockSourcesLost', 'c'),
      alert('ClockHoldoverRunningOut', 'c'),
      alert('ClockReferenceLost', 'd'),
    ];
    const symptoms = [
      alert('ClockUnsafeTooLong', 'a'),
      alert('ClockErrorBoundHigh', 'c'),
      alert('ClockTooFewSources', 'd'),
    ];
    await alertmanager.send([...heard, ...symptoms]);
    expect(new Set(await until(alertmanager.uninhibited, ({ length }) => length === heard.length))).toEqual(
      new Set(heard),
    );
  });

  test("amtool accepts the whole config, and the parts in someone else's", async ({ rig }) => {
    const own = {
      route: {
        receiver: 'theirs',
        routes: [...parse(shipped('alertmanager/routes.yml')), { matchers: ['team="db"'], receiver: 'theirs' }],
      },
      inhibit_rules: parse(shipped('alertmanager/inhibit-rules.yml')),
      receivers: ['theirs', 'clockwarden-page', 'clockwarden-ticket'].map((name) => ({ name })),
    };
    const files = [rig.file('whole.yml', shipped('alertmanager.yml')), rig.file('own.yml', stringify(own))];
    const amtool = (...args) => runProcess(rig.program('amtool'), args);
    expect(await amtool('check-config', ...files)).toMatchObject({ status: 0 });
    const route = async (...labels) =>
      (await amtool('config', 'routes', 'test', `--config.file=${files[1]}`, ...labels)).stdout.trim();
    expect(await route('service=clockwarden', 'severity=critical')).toBe('clockwarden-page');
    expect(await route('service=clockwarden', 'severity=warning')).toBe('clockwarden-ticket');
    expect(await route('severity=critical')).toBe('theirs');
  });
});

test('no warning silences a page, and nothing silences a rollback', () => {
  for (const { source_matchers, target_matchers } of INHIBIT_RULES) {
    const [[cause], symptoms] = [source_matchers, target_matchers].map((matchers) => matchers[1].match(/Clock\w+/g));
    const pages = (name) => ALERTS[name].labels.severity === 'critical';
    expect([pages(cause) || !symptoms.some(pages), symptoms.includes('ClockRollback')]).toEqual([true, false]);
  }
});
