import { COUNT, type Group, HOST } from './group.ts';

/** These series come from node_exporter's textfile collector and from applications, so they take no selector. */
export function jobRules() {
  // The gauge covers a file that was first scraped after the event.
  const lately = (outcome: string) => `round(increase(clockwarden_job_outcomes_total{outcome="${outcome}"}[1h])) > 0
or clockwarden_job_last_outcome{outcome="${outcome}"} == 1`;
  const job = `The job {{ $labels.job_name }} on ${HOST}`;
  return {
    interval: '30s',
    records: {},
    alerts: {
      ClockJobGaveUp: {
        expr: lately('gave_up'),
        severity: 'critical',
        summary: `${job} gave up waiting, and left ${COUNT} of its runs undone`,
      },
      ClockJobAbandoned: {
        expr: lately('abandoned'),
        severity: 'critical',
        summary: `${job} found ${COUNT} of its earlier runs abandoned`,
      },
      ClockJobLeaseLost: {
        expr: lately('lease_lost'),
        severity: 'critical',
        summary: `${job} lost its lease in ${COUNT} of its runs`,
      },
      ClockLockLeaseLost: {
        expr: 'round(increase(clockwarden_lock_losses_total[15m])) > 0',
        severity: 'warning',
        summary: `${HOST} lost ${COUNT} of its leases in 15 minutes ({{ $labels.reason }})`,
      },
    },
  } satisfies Group;
}
