import { COUNT, type Group, HOST, TIME } from './group.ts';
import { type Select, SKEW, skewFromPrometheus } from './queries.ts';
import type { Threshold } from './thresholds.ts';

export function fleetRules(select: Select, threshold: Threshold) {
  const apart = (expr: string) => `${expr} > ${threshold('disagreement')}\nor ${expr} < -${threshold('disagreement')}`;
  const skew = `(${skewFromPrometheus(select)})`;
  const median = `quantile by (job) (0.5, ${skew})`;
  const hosts = `count by (job) (${select('clockwarden_safe')})`;
  const unsafe = `sum by (job) (1 - ${select('clockwarden_safe')})`;
  return {
    interval: '30s',
    records: {
      [SKEW]: skewFromPrometheus(select),
      'job:clockwarden_skew_from_prometheus_seconds:median': median,
      'job:clockwarden_hosts:count': hosts,
      'job:clockwarden_unsafe_hosts:count': unsafe,
    },
    alerts: {
      ClockFleetRefusing: {
        // Not an inhibit rule, by which one host's rollback would hide a fleet that refuses for another reason.
        expr: `${unsafe} >= 3 and ${unsafe} > ${hosts} / 2
unless sum by (job) (max without (reason) (${select('clockwarden_reason', 'reason=~"correction_pending|step_backward"')})) > ${hosts} / 2`,
        for: '3m',
        severity: 'critical',
        summary: `${COUNT} hosts of {{ $labels.job }}, over half of them, refuse work`,
      },
      ClockHostsDisagree: {
        expr: apart(`(${skew} - on (job) group_left () ${median})`),
        for: '10m',
        severity: 'critical',
        summary: `The clock of ${HOST} differs from the median of its job by ${TIME}`,
      },
      ClockDisagreesWithPrometheus: {
        expr: apart(median),
        for: '10m',
        severity: 'warning',
        summary: `The hosts of {{ $labels.job }} differ from Prometheus's clock by ${TIME}`,
      },
      ClockLeapSecondAnnounced: {
        expr: `sum by (job) (${select('clockwarden_leap_status', 'status=~"insert|delete"')}) > 0`,
        for: '5m',
        severity: 'warning',
        summary: `A leap second is announced for midnight UTC, on ${COUNT} of the hosts of {{ $labels.job }}`,
      },
      ClockAgentsAbsent: {
        expr: `absent(${select('up')})`,
        for: '10m',
        severity: 'warning',
        summary: 'No target matches the selector of the clockwarden rules, so none of them can fire',
      },
    },
  } satisfies Group;
}
