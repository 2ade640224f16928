import { WARNING_CODES } from '../../agent/diagnose/config-risks.ts';
import { type Select, SKEW, skewFromPrometheus } from './queries.ts';

export interface Alert {
  readonly expr: string;
  readonly for?: string;
  /** Critical pages a person. */
  readonly severity: 'critical' | 'warning';
  readonly summary: string;
}

const HOST = '{{ $labels.instance }}';
const TIME = '{{ $value | humanizeDuration }}';
const SHARE = '{{ $value | humanizePercentage }}';
const COUNT = '{{ $value | printf "%.0f" }}';

/** A step of exactly 1 s or 100 ms can be measured a fraction of a millisecond short. */
const [ONE_SECOND, TENTH_OF_A_SECOND] = [0.9995, 0.0995];

const RECENT_STEP = 'instance_direction:clockwarden_largest_recent_step_seconds:max2m';
const MEDIAN_SKEW = 'job:clockwarden_skew_from_prometheus_seconds:median';
const UNSAFE_HOSTS = 'job:clockwarden_unsafe_hosts:count';
const HOSTS = 'job:clockwarden_hosts:count';

export interface Group {
  readonly interval: string;
  readonly records: Readonly<Record<string, string>>;
  readonly alerts: Readonly<Record<string, Alert>>;
}

/**
 * These read gauges that the agent keeps across restarts. A counter's increase would miss a step that came before the
 * first scrape, or while the agent was down.
 */
const stepRules = (select: Select) =>
  ({
    interval: '15s',
    // The window bridges a failed scrape, or a restart of the agent.
    records: { [RECENT_STEP]: `max_over_time(${select('clockwarden_largest_recent_step_seconds')}[2m])` },
    alerts: {
      ClockRollback: {
        expr: `${select(RECENT_STEP, 'direction="backward"')} >= ${ONE_SECOND}`,
        severity: 'critical',
        summary: `The clock of ${HOST} was stepped back ${TIME}`,
      },
      ClockSmallRollback: {
        expr: `${select(RECENT_STEP, 'direction="backward"')} >= ${TENTH_OF_A_SECOND} < ${ONE_SECOND}`,
        severity: 'warning',
        summary: `The clock of ${HOST} was stepped back ${TIME}`,
      },
      ClockForwardStep: {
        expr: `${select(RECENT_STEP, 'direction="forward"')} >= ${TENTH_OF_A_SECOND}`,
        severity: 'warning',
        summary: `The clock of ${HOST} was stepped forward ${TIME}`,
      },
      ClockRepeatedSteps: {
        // The second half leaves out the steps of a boot.
        expr: `round(sum without (direction) (increase(${select('clockwarden_steps_total')}[30m]))) >= 3
and ignoring (direction) ${select(RECENT_STEP)} > 0`,
        severity: 'warning',
        summary: `The clock of ${HOST} was stepped ${COUNT} times in 30 minutes`,
      },
      ClockCorrectionPending: {
        expr: `${select('clockwarden_pending_step_seconds')}
and ignoring (reason) ${select('clockwarden_reason', 'reason="correction_pending"')} == 1`,
        // At boot, chronyd makes its correction within seconds.
        for: '30s',
        severity: 'critical',
        summary: `The time sources of ${HOST} call for a correction of ${TIME}, which may come as a step`,
      },
    },
  }) satisfies Group;

function hostRules(select: Select) {
  const inState = (state: string) => `ignoring (state) ${select('clockwarden_state', `state="${state}"`)} == 1`;
  const withReason = (reason: string) => `ignoring (reason) ${select('clockwarden_reason', `reason="${reason}"`)} == 1`;
  const [safe, sampleAge, slew] = ['safe', 'sample_age_seconds', 'slew_ppm'].map((name) =>
    select(`clockwarden_${name}`),
  );
  const reachable = select('clockwarden_sources_reachable');
  const configured = `sum without (state) (${select('clockwarden_sources')})`;
  const errors = `sum without (reason) (${select('clockwarden_collector_errors_total')})`;
  return {
    interval: '30s',
    records: {},
    alerts: {
      ClockUnsafeTooLong: {
        expr: `1 - avg_over_time(${safe}[1h]) and ${safe} == 0\nunless ${inState('override')}`,
        for: '5m',
        severity: 'critical',
        summary: `${HOST} has refused work for over 5 minutes, and for ${SHARE} of the last hour`,
      },
      ClockErrorBoundHigh: {
        expr: `${select('clockwarden_error_bound_seconds')} > ${select('clockwarden_max_error_seconds')} / 2`,
        for: '10m',
        severity: 'warning',
        summary: `The clock of ${HOST} may be wrong by ${TIME}, over half of its limit`,
      },
      ClockLongSlew: {
        // The second half is for a low maxslewrate.
        expr: `abs(${slew}) >= 1000\nor abs(${slew}) >= 10 and abs(${select('clockwarden_offset_seconds')}) >= 0.1`,
        for: '10m',
        severity: 'warning',
        summary: `The clock of ${HOST} has been slewed for over 10 minutes, now at ${COUNT} ppm`,
      },
      ClockNeverSynchronised: {
        expr: `${select('clockwarden_host_uptime_seconds')}\nand ${inState('unknown')}`,
        for: '5m',
        severity: 'critical',
        summary: `${HOST} refuses work: its clock has not been seen synchronised since it booted ${TIME} ago`,
      },
      ClockSourcesLost: {
        expr: `(${sampleAge} and ${inState('holdover')}
or ${sampleAge} and ${withReason('sources_lost')})
unless ${withReason('chrony_unreachable')}`,
        for: '10m',
        severity: 'critical',
        summary: `${HOST} has no usable time source, and its last sample is ${TIME} old`,
      },
      ClockTooFewSources: {
        // One source alone is how cloud hosts are meant to be set up.
        expr: `${reachable} > 0 < 3\nand ${configured} + (${select('clockwarden_sources_unresolved')} or ${reachable} * 0) > 1`,
        for: '30m',
        severity: 'warning',
        summary: `${HOST} reaches ${COUNT} of its time sources, and it takes 3 to outvote a wrong one`,
      },
      ClockFalseticker: {
        expr: `${select('chrony_sources_last_sample_offset_seconds')}
and ignoring (source_state, source_mode) ${select('chrony_sources_state_info', 'source_state="falseticker"')}`,
        for: '15m',
        severity: 'warning',
        summary: `The source {{ $labels.source_address }} of ${HOST} disagrees with the others, by ${TIME}`,
      },
      ClockHoldoverRunningOut: {
        expr: `${select('clockwarden_holdover_remaining_seconds')} < 4 * 3600`,
        for: '2m',
        severity: 'critical',
        summary: `${HOST} has no time source, and will refuse work in ${TIME}`,
      },
      ClockChronydDown: {
        // A host that is ok on the kernel's evidence has a chronyd that works, and only cannot be asked.
        expr: `(${sampleAge} or ${select('clockwarden_host_uptime_seconds')})
and ${withReason('chrony_unreachable')}\nunless ${inState('ok')}`,
        for: '3m',
        severity: 'critical',
        summary: `chronyd on ${HOST} does not answer, and the clock has not been measured for ${TIME}`,
      },
      ClockCollectorDown: {
        // chronyd has its own alert, and a host without it has no config to read.
        expr: `${errors} and ${select('clockwarden_collector_up', 'collector!="chrony"')} == 0
unless (${select('clockwarden_collector_up', 'collector="chrony_config"')} and ignoring (collector) ${select('chrony_up')} == 0)`,
        for: '15m',
        severity: 'warning',
        summary: `The {{ $labels.collector }} collector on ${HOST} is down, with an error count of ${COUNT}`,
      },
      ClockAgentDown: {
        expr: `1 - avg_over_time(${select('up')}[1h]) and ${select('up')} == 0`,
        for: '2m',
        severity: 'critical',
        summary: `The agent on ${HOST} does not answer, and has missed ${SHARE} of the last hour's scrapes`,
      },
      ClockRiskyConfig: {
        expr: `${select('clockwarden_config_risk', `code=~"${WARNING_CODES.join('|')}"`)} == 1`,
        for: '1h',
        severity: 'warning',
        summary: `chrony's config on ${HOST} has had the risk {{ $labels.code }} for over 1 hour`,
      },
      ClockOverrideLeftOn: {
        expr: `${safe} and ${inState('override')}`,
        for: '1h',
        severity: 'warning',
        summary: `${HOST} has been declared {{ if eq $value 1.0 }}safe{{ else }}unsafe{{ end }} by an override for over 1 hour`,
      },
    },
  } satisfies Group;
}

const fleetRules = (select: Select) =>
  ({
    interval: '30s',
    records: {
      [SKEW]: skewFromPrometheus(select),
      [MEDIAN_SKEW]: `quantile by (job) (0.5, ${select(SKEW)})`,
      [HOSTS]: `count by (job) (${select('clockwarden_safe')})`,
      [UNSAFE_HOSTS]: `sum by (job) (1 - ${select('clockwarden_safe')})`,
    },
    alerts: {
      ClockFleetRefusing: {
        // Not an inhibit rule, by which one host's rollback would hide a fleet that refuses for another reason.
        expr: `${select(UNSAFE_HOSTS)} >= 3 and ${select(UNSAFE_HOSTS)} > ${select(HOSTS)} / 2
unless sum by (job) (max without (reason) (${select('clockwarden_reason', 'reason=~"correction_pending|step_backward"')})) > ${select(HOSTS)} / 2`,
        for: '3m',
        severity: 'critical',
        summary: `${COUNT} hosts of {{ $labels.job }}, over half of them, refuse work`,
      },
      ClockHostsDisagree: {
        expr: `(${select(SKEW)} - on (job) group_left () ${select(MEDIAN_SKEW)}) > 1
or (${select(SKEW)} - on (job) group_left () ${select(MEDIAN_SKEW)}) < -1`,
        for: '10m',
        severity: 'critical',
        summary: `The clock of ${HOST} differs from the median of its job by ${TIME}`,
      },
      ClockDisagreesWithPrometheus: {
        expr: `${select(MEDIAN_SKEW)} > 1 or ${select(MEDIAN_SKEW)} < -1`,
        for: '10m',
        severity: 'warning',
        summary: `The hosts of {{ $labels.job }} differ from Prometheus's clock by ${TIME}`,
      },
      ClockAgentsAbsent: {
        expr: `absent(${select('up')})`,
        for: '10m',
        severity: 'warning',
        summary: 'No target has matched the selector of the clockwarden rules for 10 minutes, so none of them can fire',
      },
    },
  }) satisfies Group;

/** These series come from node_exporter's textfile collector and from applications, so they take no selector. */
function jobRules() {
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

export const ruleGroups = (select: Select) => ({
  steps: stepRules(select),
  hosts: hostRules(select),
  fleet: fleetRules(select),
  jobs: jobRules(),
});

type Groups = ReturnType<typeof ruleGroups>;
export type AlertName = { [Name in keyof Groups]: keyof Groups[Name]['alerts'] }[keyof Groups];
