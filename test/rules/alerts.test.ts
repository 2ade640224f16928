// Each scenario plays a fault on simulated hosts, and promtool checks the whole set of alerts that fire.
import { join } from 'node:path';
import { Registry } from 'prom-client';
import { describe, expect } from 'vitest';
import { Fault } from '../../base/fault.ts';
import { prometheusMetrics } from '../../clients/node/metrics.ts';
import { renderTextfile } from '../../tools/run/textfile.ts';
import { timesyncd } from '../agent/verdict/simulated-daemons.ts';
import { healthyHost } from '../agent/verdict/simulated-host.ts';
import { runProcess } from '../rig/process.ts';
import { ROOT } from '../rig/root.ts';
import { test } from '../rig/test.ts';
import { HEALTHY_FLEETS, HEALTHY_SCENARIOS, risksOf } from './healthy-hosts.ts';
import { JOB_SCENARIOS } from './job-scenarios.ts';
import { LASTING_FLEETS, LASTING_SCENARIOS } from './lasting-faults.ts';
import { ALERTS, record } from './recording.ts';
import { loadVictoriaMetrics } from './vmalert.ts';

const hosts = (count, options?) => () => Array.from({ length: count }, () => healthyHost(options));
/** promtool's time begins at the first scrape. */
const at = (time) => `1970-01-01 ${time} UTC`;
const ofStep = (host, direction, index = 0) => ({
  instance: 'host0',
  direction,
  event: `${host.events('step')[index].id}`,
});
const rollback = (host, text, index?) => [
  `The clock of host0 was stepped back ${text}`,
  ofStep(host, 'backward', index),
];
const undo = (host, ms) => {
  host.step(ms);
  host.health();
  host.step(-ms);
};

const ofJob = (outcome) => ({ instance: 'host0', job_name: 'settle', outcome });

function jobMetricsOn(target) {
  let text = '';
  target.otherMetrics = () => text;
  return (outcomes) => {
    text = renderTextfile('settle', text, { outcomes });
  };
}

const SCENARIOS = {
  ...HEALTHY_SCENARIOS,
  ...LASTING_SCENARIOS,
  async 'a rollback pages at the next scrape, and resolves'({ run, fires }, host) {
    await run('1m');
    undo(host, -1000);
    await run('15s');
    fires({
      ClockRollback: rollback(
        host,
        `1s at ${at('00:00:45')} (cause: unknown). It refuses work (step_forward), and recovers by itself at ${at('00:01:15')}.`,
      ),
      ClockForwardStep: 1,
    });
    await run('13m');
    fires();
  },
  async 'from 100 ms a rollback warns'({ run, fires }, host) {
    host.step(-90);
    await run('1m');
    fires();
    host.step(-100);
    await run('15s');
    fires({
      ClockSmallRollback: rollback(
        host,
        `100ms at ${at('00:00:45')} (cause: unknown). It refuses work (step_backward), and recovers by itself at ${at('00:01:15')}.`,
        1,
      ),
    });
  },
  async 'a rollback before the first scrape, hidden behind a small one'({ run, fires }, host) {
    undo(host, -30_000);
    host.health();
    host.step(-10);
    host.run('3m');
    await run('15s');
    fires({ ClockRollback: 1, ClockForwardStep: 1 });
  },
  async "a rollback's page follows the host, and keeps to its own step"({ run, fires }, host) {
    await run('1m');
    host.chronyd.jumpSources(-30_000);
    await run('30s');
    const made = `30s at ${at('00:00:51')} (cause: chronyd). `;
    fires({
      ClockRollback: rollback(
        host,
        `${made}It refuses work (step_backward), and recovers by itself at ${at('00:01:51')}.`,
      ),
    });
    await run('30s');
    expect(host.health().safe).toBe(false);
    await run('15s');
    fires({ ClockRollback: rollback(host, `${made}It takes work again.`) });
    await run('3m');
    host.step(-10);
    host.override('safe', '1m');
    await run('15s');
    fires({ ClockRollback: rollback(host, `${made}It takes work, by an override.`) });
    await run('6m');
    fires({ ClockRollback: rollback(host, '30s. It takes work again.'), ClockDisagreesWithPrometheus: 1 });
  },
  async 'a rollback that no daemon corrects promises no recovery'({ run, fires }, host) {
    await run('1m');
    host.chronyd.silenceSources();
    host.step(-5000);
    await run('15s');
    const made = `5s at ${at('00:00:45')} (cause: unknown). `;
    const known = 'until its clock is known to be right.';
    fires({
      ClockRollback: rollback(
        host,
        `${made}It refuses work (correction_pending, error_bound_exceeded, sources_lost, step_backward) at least until ${at('00:01:20')}, and ${known}`,
      ),
    });
    await run('1m');
    fires({
      ClockRollback: rollback(
        host,
        `${made}It refuses work (correction_pending, error_bound_exceeded, sources_lost) ${known}`,
      ),
      ClockCorrectionPending: 1,
    });
    const silent = rollback(host, '5s. Its agent does not answer now.');
    host.stopAgent();
    await run('1m');
    fires({ ClockRollback: silent });
  },
  async 'an agent that has been down for hours, and one that never answered'({ run, fires, targets }, host) {
    targets[0].job = 'other';
    await run('75s');
    host.stopAgent();
    targets[0].job = undefined;
    await run('6m');
    fires({ ClockAgentDown: ['The agent on host0 has not answered for a day, or ever'] });
    host.startAgent();
    await run('1m');
    host.stopAgent();
    await run('70m');
    fires({ ClockAgentDown: [`The agent on host0 has not answered since ${at('00:08:00')}`] });
  },
  async 'a rollback while the agent is down'({ run, fires }, host) {
    await run('1m');
    host.stopAgent();
    host.chronyd.jumpSources(-30_000);
    await run('1m');
    fires();
    await run('19m');
    fires({ ClockAgentDown: [`The agent on host0 has not answered since ${at('00:00:45')}`] });
    host.startAgent();
    await run('15s');
    fires({ ClockRollback: 1 });
  },
  async 'restarts of the agent and of chronyd, and a slow scrape'({ run, fires, targets }, host) {
    targets[0].slowBySeconds = 4;
    await run('1m');
    host.stopAgent();
    await run('30s');
    host.startAgent();
    host.chronyd.restart({ driftFile: false });
    for (let scrape = 0; scrape < 50; scrape++) {
      await run('15s');
      fires();
    }
  },
  async "steps before a boot's first ok"({ run, fires }, host) {
    await run('1m');
    host.reboot({ movedMs: -100_000, chrony: { dead: true } });
    for (const ms of [200_000, -50_000]) {
      host.step(ms);
      await run('15s');
    }
    host.chronyd.silenceSources(false);
    for (let scrape = 0; scrape < 50; scrape++) {
      await run('15s');
      fires();
    }
    expect(host.events('step')).toHaveLength(4);
  },
  async 'a forward step, and then two more'({ run, fires }, host) {
    await run('5m');
    host.step(400);
    await run('2m');
    const summary = `The clock of host0 was stepped forward 400ms at ${at('00:04:45')} (cause: unknown). It takes work again.`;
    fires({ ClockForwardStep: [summary, ofStep(host, 'forward')] });
    for (const ms of [500, 600]) {
      host.step(ms);
      await run('3m');
    }
    fires({ ClockForwardStep: 1, ClockRepeatedSteps: ['The clock of host0 was stepped 3 times in 30 minutes'] });
  },
  async 'a bad upstream: the warning before the step, and no second page for the fleet'({ run, fires }, ...all) {
    for (const host of all) host.chronyd.jumpSources(-30_000);
    await run('5m');
    fires({ ClockCorrectionPending: 4 });
    await run('90s');
    fires({ ClockRollback: 4, ClockUnsafeTooLong: 4 });
    await run('13m');
    fires({ ClockDisagreesWithPrometheus: ["The hosts of clockwarden differ from Prometheus's clock by -30s", {}] });
  },
  async 'timesyncd follows its one server 10 hours ahead, and is then stopped'({ run, fires }, host) {
    host.other.sources[0].wrongByMs = 36_000_000;
    await run('4m');
    const summary = 'host0 refuses work: its clock shows 1970-01-01 10:03:45 +0000 UTC, which nothing else confirms';
    fires({ ClockTimeImplausible: [summary], ClockForwardStep: 1 });
    host.override('accept');
    host.other.report = () => null;
    await run('4m');
    fires({
      ClockDaemonDown: ['The time daemon on host0 does not answer, and the clock has not been measured for 4m 26s'],
      ClockForwardStep: 1,
    });
  },
  async 'a witness disagrees'({ run, fires }, host) {
    host.witnesses.w1.wrongByMs = 30_000;
    await run('6m');
    fires({ ClockWitnessDisagrees: ['The clock of host0 differs from a witness by 30s'] });
  },
  async 'a machine is paused'({ run, fires }, host) {
    host.rtcAheadMs = 0;
    host.chronyd.makestep = false;
    await run('2m');
    host.pause('3s');
    await run('1m');
    fires({ ClockPaused: ['The machine host0 was paused, and its clock fell behind; the count in 15 minutes is 1'] });
  },
  async 'a leap second is announced'({ run, fires }, host) {
    host.chronyd.leap = 'insert';
    await run('6m');
    fires({
      ClockLeapSecondAnnounced: ['A leap second is announced for midnight UTC, on 1 of the hosts of clockwarden', {}],
    });
  },
  async 'a long slew'({ run, fires }, host) {
    host.chronyd.makestep = false;
    host.chronyd.maxSlewPpm = 500;
    host.chronyd.jumpSources(2000);
    await run('4m');
    fires({ ClockCorrectionPending: 1 });
    await run('2m');
    fires({
      ClockCorrectionPending: 1,
      ClockUnsafeTooLong: [
        'host0 has refused work for too long, and for 100% of the last hour. It refuses work (error_bound_exceeded) until its clock is known to be right.',
      ],
    });
    await run('6m');
    fires({
      ClockUnsafeTooLong: 1,
      ClockErrorBoundHigh: 1,
      ClockCorrectionPending: 1,
      ClockLongSlew: ['The clock of host0 is still being slewed, at 500 ppm'],
    });
  },
  async 'a fleet that boots with no time source'({ run, fires }, ...all) {
    for (const host of all.slice(0, 3)) host.reboot({ chrony: { dead: true } });
    await run('2m');
    fires();
    await run('4m');
    fires({
      ClockFleetRefusing: ['3 hosts of clockwarden, over half of them, refuse work', {}],
      ClockNeverSynchronised: 3,
      ClockUnsafeTooLong: 3,
    });
  },
  async 'one host that boots with no time source'({ run, fires }, host) {
    host.reboot({ chrony: { dead: true } });
    await run('6m');
    fires({
      ClockNeverSynchronised: [
        'host0 refuses work: its clock has not been seen synchronised since it booted 6m 5s ago',
      ],
      ClockUnsafeTooLong: 1,
    });
  },
  async 'the sources are lost, and holdover runs out'({ run, fires }, host) {
    host.chronyd.silenceSources();
    await run('6m');
    fires();
    await run('5m');
    fires({
      ClockSourcesLost: [
        'host0 has no usable time source, and its last sample is 11m 0s old. It stays safe for 18h 8m 0s more.',
      ],
    });
    host.run('845m');
    await run('11m');
    fires({
      ClockSourcesLost: 1,
      ClockErrorBoundHigh: ['The clock of host0 may be wrong by 790.4ms'],
      ClockHoldoverRunningOut: ['host0 has no time source, and will refuse work in 3h 52m 55s'],
    });
  },
  async 'one source of three dies'({ run, fires }, host) {
    host.chronyd.sources[2].dead = true;
    await run('32m');
    fires({ ClockTooFewSources: ['host0 reaches 2 of its time sources, and it takes 3 to outvote a wrong one'] });
  },
  async 'a falseticker'({ run, fires }, host) {
    host.chronyd.sources[2].givenName = 'c.example';
    host.chronyd.jumpSources(-5000, 1);
    await run('16m');
    const source = {
      instance: 'host0',
      source_address: '10.0.0.3',
      source_name: '10.0.0.3',
      configured_name: 'c.example',
    };
    fires({ ClockFalseticker: ['The source 10.0.0.3 (c.example) of host0 disagrees with the others, by 5s', source] });
  },
  async 'chronyd stops'({ run, fires, targets }, host) {
    host.chronyd.stop();
    targets[0].collectors.chrony.fails(new Fault('unavailable', ''));
    await run('20m');
    fires({ ClockChronydDown: ['chronyd on host0 does not answer, and the clock has not been measured for 20m 0s'] });
  },
  async 'the journal is forbidden, the config is risky, and an override is left on'({ run, fires, targets }, host) {
    targets[0].collectors.journal.fails(new Fault('not_permitted', ''));
    targets[0].risks = risksOf('makestep 1 -1');
    host.override('unsafe', '2h');
    await run('50m');
    fires({
      ClockCollectorDown: [
        'The journal collector on host0 is down, with an error count of 1',
        { instance: 'host0', collector: 'journal' },
      ],
    });
    await run('11m');
    fires({
      ClockCollectorDown: 1,
      ClockRiskyConfig: [
        "chrony's config on host0 has the risk steps_any_time",
        { instance: 'host0', code: 'steps_any_time' },
      ],
      ClockOverrideLeftOn: ['host0 is still declared unsafe by an override'],
    });
  },
  async 'one host is ok by sources that are wrong'({ run, fires }, host) {
    host.chronyd.jumpSources(5000);
    host.run('15m');
    await run('11m');
    fires({ ClockHostsDisagree: ['The clock of host0 differs from the median of its job by 5s'] });
  },
  async 'a job gives up before its file is first scraped, and later finds a claim abandoned'({ run, fires, targets }) {
    const write = jobMetricsOn(targets[0]);
    write({ gave_up: 1 });
    await run('1m');
    fires({
      ClockJobGaveUp: ['The job settle on host0 gave up waiting, and left 1 of its runs undone', ofJob('gave_up')],
    });
    write({ succeeded: 1, abandoned: 1 });
    await run('1m');
    fires({ ClockJobAbandoned: ['The job settle on host0 found 1 of its earlier runs abandoned', ofJob('abandoned')] });
  },
  async 'a job loses its lease, and its next run ends before a scrape'({ run, fires, targets }) {
    const write = jobMetricsOn(targets[0]);
    for (const outcome of ['succeeded', 'already_claimed']) {
      write({ [outcome]: 1 });
      await run('2m');
      fires();
    }
    write({ lease_lost: 1 });
    write({ succeeded: 1 });
    await run('1m');
    fires({ ClockJobLeaseLost: ['The job settle on host0 lost its lease in 1 of its runs', ofJob('lease_lost')] });
    await run('1h');
    fires();
  },
  ...JOB_SCENARIOS,
  async 'an application loses a lease'({ run, fires, targets }) {
    const registry = new Registry();
    const metrics = prometheusMetrics(registry);
    targets[0].otherMetrics = () => registry.metrics();
    await run('5m');
    fires();
    metrics.lockLoss('taken');
    await run('1m');
    fires({
      ClockLockLeaseLost: ['host0 lost 1 of its leases in 15 minutes (taken)', { instance: 'host0', reason: 'taken' }],
    });
  },
  async 'the selector matches nothing'({ run, fires, targets }, host) {
    targets[0].job = 'other';
    host.step(-30_000);
    await run('11m');
    fires({
      ClockAgentsAbsent: ['No target matches the selector of the clockwarden rules, so none of them can fire', {}],
    });
  },
};

/** Where it is not one healthy host. */
const FLEETS = {
  ...HEALTHY_FLEETS,
  ...LASTING_FLEETS,
  'timesyncd follows its one server 10 hours ahead, and is then stopped': hosts(1, {
    chrony: null,
    other: timesyncd(),
  }),
  'a witness disagrees': hosts(1, { witnesses: 1 }),
  'a bad upstream: the warning before the step, and no second page for the fleet': hosts(4, {
    chrony: { pollSeconds: 64 },
  }),
  'a fleet that boots with no time source': hosts(4),
  'one host that boots with no time source': hosts(4),
  'one host is ok by sources that are wrong': hosts(3),
};

const played = {};
const play = (title) => (played[title] ??= playAnew(title));

async function playAnew(title) {
  const fleet = (FLEETS[title] ?? hosts(1))();
  const recording = record(fleet);
  await SCENARIOS[title](recording, ...fleet);
  return recording.promtoolTest();
}

describe.concurrent('promtool', () => {
  test.for(Object.keys(SCENARIOS))('%s', async (title, { rig }) => {
    const file = {
      rule_files: [join(ROOT, 'rules/clockwarden.rules.yml')],
      evaluation_interval: '15s',
      tests: [await play(title)],
    };
    const { status, stdout, stderr } = await runProcess(rig.program('promtool'), [
      'test',
      'rules',
      rig.file('test.yml', JSON.stringify(file)),
    ]);
    expect(status, stdout + stderr).toBe(0);
  });
});

test('vmalert fires the same alerts with the same words, with no recorded series', { timeout: 300_000 }, async ({
  rig,
}) => {
  const titles = Object.keys(SCENARIOS);
  const tests = await Promise.all(titles.map(play));
  const { firing, summaries } = await loadVictoriaMetrics(rig, tests);
  const [fired, said] = [await firing(), await summaries()];
  for (const [index, { promql_expr_test, alert_rule_test }] of tests.entries()) {
    const counts = promql_expr_test.map(({ exp_samples }) =>
      Object.fromEntries(exp_samples.map(({ labels, value }) => [/Clock\w+/.exec(labels)[0], value])),
    );
    expect.soft(fired[index], titles[index]).toEqual(counts);
    expect
      .soft(said[index], titles[index])
      .toEqual(alert_rule_test.map(({ exp_alerts }) => exp_alerts[0].exp_annotations.summary));
  }
});

test('every alert fires in some scenario, with its summary checked', async () => {
  const tests = await Promise.all(Object.keys(SCENARIOS).map(play));
  const checked = tests.flatMap(({ alert_rule_test }) => alert_rule_test.map(({ alertname }) => alertname));
  expect(new Set(checked)).toEqual(new Set(Object.keys(ALERTS)));
});
