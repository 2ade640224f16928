import { byLabel, type Family, type Series, seconds, single } from '../../../base/metric-family.ts';
import { type DaemonReport, LEAP_STATUSES, pollsAnswered, SOURCE_STATES } from '../../verdict/daemon-report.ts';
import { toTimeSource } from '../time-source.ts';

export interface DaemonView {
  /** Of the daemon that is followed, while it answers. */
  readonly report: DaemonReport | null;
}

export const DAEMON_FAMILIES: readonly Family<DaemonView>[] = [
  byLabel(
    'clockwarden_leap_status',
    "1 for the time daemon's leap status.",
    ['status', LEAP_STATUSES],
    ({ report }, status) => report && report.leap === status,
  ),
  byLabel(
    'clockwarden_sources',
    "The time daemon's sources in each state. A source that answers but cannot be selected is unreach too.",
    ['state', SOURCE_STATES],
    ({ report }, state) => report?.sources?.filter((source) => source.state === state).length,
  ),
  single(
    'clockwarden_sources_reachable',
    'Sources that answered any of their last eight polls.',
    ({ report }) => report?.sources?.filter((source) => source.reach !== 0).length,
  ),
  {
    name: 'clockwarden_reference_clock_up',
    help: '1 if a reference clock that the daemon may follow answered any of its last eight polls.',
    labels: ['source_address'],
    // Only a reference clock is read many times in a poll.
    read: ({ report }) =>
      report?.sources
        ?.filter(({ isAveraged, role }) => isAveraged && role !== 'ignored')
        .map(({ name, reach }) => [Number(reach !== 0), name]) ?? [],
  },
  {
    name: 'clockwarden_source_info',
    help: "1 for each source that the daemon's config gives by a name.",
    labels: ['source_address', 'configured_name'],
    read: ({ report }) =>
      report?.sources?.flatMap((source): Series[] => {
        const { name } = toTimeSource(source);
        return name ? [[1, source.name, name]] : [];
      }) ?? [],
  },
  {
    name: 'clockwarden_source_reach_ratio',
    help: 'The share of its last eight polls that a source answered, with its state.',
    labels: ['source_address', 'source_state'],
    read: ({ report }) =>
      report?.sources?.map(({ name, state, reach }) => [pollsAnswered(reach) / 8, name, state]) ?? [],
  },
  {
    name: 'clockwarden_source_offset_seconds',
    help: "The time daemon's estimate less a source's last sample: positive is ahead.",
    labels: ['source_address'],
    read: ({ report }) => report?.sources?.map(({ name, sample }) => [seconds(sample?.adjustedMs), name]) ?? [],
  },
];
