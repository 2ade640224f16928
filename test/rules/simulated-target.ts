import { CollectorStatus } from '../../agent/collector-status.ts';
import { COLLECTORS } from '../../agent/collectors.ts';
import { RISK_FAMILIES } from '../../agent/evidence/chrony/config/collector.ts';
import { CHRONY_EXPORTER_FAMILIES } from '../../agent/evidence/chrony/exporter-metrics.ts';
import { CHRONY_FAMILIES } from '../../agent/evidence/chrony/metrics.ts';
import { HOST_FAMILY } from '../../agent/evidence/host/collector.ts';
import { WITNESS_FAMILIES } from '../../agent/evidence/sntp/witnesses.ts';
import { answersFrom } from '../../agent/outputs/answers.ts';
import { renderer } from '../../base/metric-family.ts';

/** The /metrics of a simulated host, by the agent's own code. `collectors` and `risks` are the test's to change. */
export function targetOf(host) {
  const statuses = [...COLLECTORS, { name: 'store' }, { name: 'kernel' }].map(({ name }) => new CollectorStatus(name));
  for (const status of statuses) status.works();
  const collectorOf = (families, read) => {
    const render = renderer(families);
    return { metrics: () => render(read()) };
  };
  const collectors = [
    collectorOf([...CHRONY_FAMILIES, ...CHRONY_EXPORTER_FAMILIES], () => chronyView(host.chronyd)),
    collectorOf(WITNESS_FAMILIES, () =>
      Object.entries(host.witnesses).map(([name, { wrongByMs }]) => ({
        name,
        outcome: { offsetMs: host.errorMs - wrongByMs },
      })),
    ),
    collectorOf(RISK_FAMILIES, () => target.risks),
    collectorOf([HOST_FAMILY], () => ({ kernel: '6.1.0', arch: 'x86_64', virtual: true, hypervisor: 'KVM' })),
  ];
  const answers = new WeakMap();
  const target = {
    host,
    collectors: Object.fromEntries(statuses.map((status) => [status.name, status])),
    risks: [],
    scrape() {
      const { engine, clockReader, counts, auditSummary } = host;
      if (!answers.has(engine))
        answers.set(engine, answersFrom({ engine, clockReader, counts, auditSummary, collectors, statuses }));
      return answers.get(engine).metrics();
    },
  };
  return target;
}

function chronyView(chronyd) {
  if (!chronyd?.answers) return { reports: {}, outcomes: { tracking: 'unavailable' } };
  const { tracking, sources } = chronyd.reports();
  const sourcestats = sources.map(({ name, sample }) => ({
    ...{ name, samples: sample ? 12 : 0, runs: 7, spanMs: 700_000, frequencyPpm: 0.01, skewPpm: 0.1 },
    ...{ offsetMs: sample?.adjustedMs, standardDeviationMs: 0.02 },
  }));
  const outcomes = { tracking: 'ok', sources: 'ok', sourcestats: 'ok', activity: 'ok' };
  const refused = { serverstats: 'not_permitted', ntpdata: 'not_permitted', authdata: 'not_permitted' };
  return {
    reports: { tracking, sources, sourcestats, activity: { unresolved: 0 } },
    outcomes: { ...outcomes, ...refused },
  };
}
