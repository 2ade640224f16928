import { DAEMON_IDS } from '../../base/health.ts';
import { refusal, SILENT_SINCE, STAYS_SAFE } from './details.ts';
import { type Alert, COUNT, type Group, HOST, SHARE, TIME } from './group.ts';
import { rise, type Select, withSourceName } from './queries.ts';
import type { Threshold } from './thresholds.ts';

/** The agent tries its silent servers again for 6.4 minutes, so an outage that is over by then pages nobody. */
const WHILE_SOURCES_ARE_TRIED = '7m';

export function hostRules(select: Select, threshold: Threshold) {
  const inState = (state: string) => `ignoring (state) ${select('clockwarden_state', `state="${state}"`)} == 1`;
  const withReason = (reason: string) => `ignoring (reason) ${select('clockwarden_reason', `reason="${reason}"`)} == 1`;
  const safe = select('clockwarden_safe');
  const [sampleAge, slew] = ['sample_age_seconds', 'slew_ppm'].map((name) => select(`clockwarden_${name}`));
  const up = select('up');
  // It is the same on every host, and is what the config asks for.
  const slewsLeap = select('clockwarden_leap_slew_seconds');
  const refuses = `${up} unless ${up} * ${safe} == 1 unless ${inState('override')}`;
  const reachable = select('clockwarden_sources_reachable');
  const configured = `sum without (state) (${select('clockwarden_sources')}) + (${select('clockwarden_sources_unresolved')} or ${reachable} * 0)`;
  const errors = `sum without (reason) (${select('clockwarden_collector_errors_total')})`;
  // A host that is ok on the kernel's evidence has a daemon that works, and only cannot be asked.
  const daemonDown = (reason: string, name: string): Alert => ({
    expr: `(${sampleAge} or ${select('clockwarden_host_uptime_seconds')})
and ${withReason(reason)}
unless ignoring (state) (${select('clockwarden_state', 'state="ok"')} == 1 and ignoring (state, evidence) ${select('clockwarden_evidence', 'evidence="kernel"')} == 1)`,
    for: '3m',
    severity: 'critical',
    summary: `${name} on ${HOST} does not answer, and the clock has not been measured for ${TIME}`,
  });
  return {
    interval: '30s',
    records: {},
    alerts: {
      ClockUnsafeTooLong: {
        expr: `1 - avg_over_time(${safe}[1h]) and ${safe} == 0\nunless ${inState('override')}`,
        for: '5m',
        severity: 'critical',
        summary: `${HOST} has refused work for too long, and for ${SHARE} of the last hour. ${refusal()}`,
      },
      ClockOftenUnsafe: {
        // Each short recovery starts the wait of the other alerts again.
        expr: `30 * count_over_time((${refuses})[1h:30s]) > 360
and resets(${safe}[1h]) + resets(${up}[1h]) >= 3`,
        severity: 'critical',
        summary: `${HOST} has refused work or not answered again and again, for ${TIME} of the last hour`,
      },
      ClockErrorBoundHigh: {
        // The window bridges one good poll among bad ones.
        expr: `max_over_time(${select('clockwarden_error_bound_seconds')}[2m])
> clamp_max(${select('clockwarden_max_error_seconds')} / 2, ${threshold('accuracy')}
) unless ${slewsLeap}`,
        for: '10m',
        severity: 'warning',
        summary: `The clock of ${HOST} may be wrong by ${TIME}`,
      },
      ClockLongSlew: {
        // The second half is for a low maxslewrate.
        expr: `(abs(${slew}) >= 1000\nor abs(${slew}) >= 10 and abs(${select('clockwarden_offset_seconds')}) >= 0.1)
unless ${slewsLeap}`,
        for: '10m',
        severity: 'warning',
        summary: `The clock of ${HOST} is still being slewed, at ${COUNT} ppm`,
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
unless ${withReason('chrony_unreachable')}
unless ${withReason('daemon_unreachable')}`,
        for: WHILE_SOURCES_ARE_TRIED,
        severity: 'critical',
        summary: `${HOST} has no usable time source, and its last sample is ${TIME} old. ${STAYS_SAFE}`,
      },
      ClockReferenceLost: {
        expr: `${select('clockwarden_reference_clock_up')} == 0 and ignoring (source_address) ${reachable} > 0`,
        for: '10m',
        severity: 'warning',
        summary: `${HOST} has lost its reference clock {{ $labels.source_address }}, and follows its other sources`,
      },
      ClockTooFewSources: {
        // A host that has all of its sources is as it was meant to be, however few they are.
        expr: `${reachable} > 0 < 3\n< ${configured}`,
        for: '30m',
        severity: 'warning',
        summary: `${HOST} reaches ${COUNT} of its time sources, and it takes 3 to outvote a wrong one`,
      },
      ClockFalseticker: {
        // Routes may match on source_name, which chrony_exporter's series have.
        expr: `label_replace(${withSourceName(select('clockwarden_source_offset_seconds'), select('clockwarden_source_info'))}
and ignoring (source_state, configured_name) ${select('clockwarden_source_reach_ratio', 'source_state="falseticker"')},
"source_name", "$1", "source_address", "(.*)")`,
        for: '15m',
        severity: 'warning',
        summary: `The source {{ $labels.source_address }}{{ with $labels.configured_name }} ({{ . }}){{ end }} of ${HOST} disagrees with the others, by ${TIME}`,
      },
      ClockHoldoverRunningOut: {
        expr: `${select('clockwarden_holdover_remaining_seconds')} < ${threshold('holdover')}`,
        for: WHILE_SOURCES_ARE_TRIED,
        severity: 'critical',
        summary: `${HOST} has no time source, and will refuse work in ${TIME}`,
      },
      ClockChronydDown: daemonDown('chrony_unreachable', 'chronyd'),
      ClockDaemonDown: daemonDown('daemon_unreachable', 'The time daemon'),
      ClockTimeImplausible: {
        expr: `${select('clockwarden_time_seconds')}
and ignoring (reason) ${select('clockwarden_reason', 'reason=~"implausible_jump|implausible_date"')} == 1`,
        // A host with no hardware clock boots into an old date.
        for: '2m',
        severity: 'critical',
        summary: `${HOST} refuses work: its clock shows {{ $value | humanizeTimestamp }}, which nothing else confirms`,
      },
      ClockWitnessDisagrees: {
        expr: `max without (witness) (abs(${select('clockwarden_witness_offset_seconds')}))
and ${withReason('witness_disagrees')}`,
        for: '5m',
        severity: 'warning',
        summary: `The clock of ${HOST} differs from a witness by ${TIME}`,
      },
      ClockPaused: {
        expr: rise(select('clockwarden_pauses_total'), '15m'),
        severity: 'warning',
        summary: `The machine ${HOST} was paused, and its clock fell behind; the count in 15 minutes is ${COUNT}`,
      },
      ClockCollectorDown: {
        // A daemon has its own alert. Rounds are rare, so a failed one would stand for days. Healthy hosts have no
        // config of chrony, or keep it from the agent.
        expr: `${errors} and ${select('clockwarden_collector_up', `collector!~"${DAEMON_IDS.join('|')}|resample"`)} == 0
unless ignoring (reason) ${select('clockwarden_collector_errors_total', 'collector="chrony_config", reason="malformed"')} == 0`,
        for: '15m',
        severity: 'warning',
        summary: `The {{ $labels.collector }} collector on ${HOST} is down, with an error count of ${COUNT}`,
      },
      ClockAgentDown: {
        expr: `${up} == 0`,
        // As long as a host may refuse work, and longer than most reboots.
        for: '5m',
        severity: 'critical',
        summary: `The agent on ${HOST} has not answered ${SILENT_SINCE}`,
      },
      ClockRiskyConfig: {
        // A host that another daemon keeps may have a config left over.
        expr: `${select('clockwarden_config_warning')}
unless ignoring (code, evidence) ${select('clockwarden_evidence', 'evidence!~"chrony|kernel|witness|none"')} == 1`,
        for: '1h',
        severity: 'warning',
        summary: `chrony's config on ${HOST} has the risk {{ $labels.code }}`,
      },
      ClockOverrideLeftOn: {
        expr: `${safe} and ${inState('override')}`,
        for: '1h',
        severity: 'warning',
        summary: `${HOST} is still declared {{ if eq $value 1.0 }}safe{{ else }}unsafe{{ end }} by an override`,
      },
    },
  } satisfies Group;
}
