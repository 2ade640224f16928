// chrony_exporter's families, with its names, labels, signs and spellings, so that what was written for it works.

import { type Family, type Series, seconds, single } from '../../../base/metric-family.ts';
import { pollsAnswered } from '../../verdict/daemon-report.ts';
import type { ChronyView } from './poller.ts';
import { LOCAL_REF_ID, type Reports, SERVER_STATS, type SourceStats, type Tracking } from './reports.ts';

type ChronyFamily = Family<ChronyView>;
const SOURCE_LABELS = ['source_address', 'source_name'];

const tracking = (name: string, help: string, read: (report: Tracking) => Series[0]): ChronyFamily =>
  single(`chrony_tracking_${name}`, help, ({ reports }) => reports.tracking && read(reports.tracking));

export const perSource =
  <Row extends { readonly name: string }>(
    prefix: string,
    rows: (reports: Partial<Reports>) => readonly Row[] | undefined,
  ) =>
  (name: string, help: string, read: (row: Row) => Series[0]): ChronyFamily => ({
    name: `${prefix}_${name}`,
    help,
    labels: SOURCE_LABELS,
    read: ({ reports }) => (rows(reports) ?? []).map((row) => [read(row), row.name, row.name]),
  });

const source = perSource('chrony_sources', (reports) => reports.sources);
const peer = perSource('chrony_sources_peer', (reports) => reports.ntpdata);
const stats = perSource('chrony_sourcestats', ({ sourcestats, sources = [] }) => {
  const refclocks = new Set(sources.filter(({ mode }) => mode === 'reference clock').map(({ name }) => name));
  return sourcestats?.filter(({ name }) => !refclocks.has(name));
});
/** With no samples, chronyd fills these with placeholders. */
const estimate = (name: string, help: string, read: (row: SourceStats) => Series[0]) =>
  stats(name, help, (row) => (row.samples > 0 ? read(row) : null));

export const CHRONY_EXPORTER_FAMILIES: readonly ChronyFamily[] = [
  single('chrony_up', '1 if chronyd answered the last poll.', ({ reports }) => Number(!!reports.tracking)),
  {
    name: 'chrony_tracking_info',
    help: 'The source that chronyd follows.',
    labels: ['tracking_address', 'tracking_name', 'tracking_refid'],
    read: ({ reports: { tracking } }) => (tracking ? [[1, tracking.name, tracking.name, tracking.refId]] : []),
  },
  tracking('system_time_seconds', 'How far the system clock is behind; negative when it is ahead.', (t) =>
    seconds(0 - t.offsetMs),
  ),
  tracking('last_offset_seconds', 'The offset found at the last update; positive is ahead.', (t) =>
    seconds(t.lastOffsetMs),
  ),
  tracking('rms_offset_seconds', 'The long-term average of that offset.', (t) => seconds(t.rmsOffsetMs)),
  tracking('reference_timestamp_seconds', 'The Unix time of the last update.', (t) => seconds(t.refTimeMs)),
  tracking('remote_reference', '0 while chronyd follows its own clock.', (t) => Number(t.refId !== LOCAL_REF_ID)),
  tracking('root_delay_seconds', 'The round trip to the stratum 1 source.', (t) => seconds(t.rootDelayMs)),
  tracking('root_dispersion_seconds', 'The dispersion gathered since the stratum 1 source.', (t) =>
    seconds(t.rootDispersionMs),
  ),
  tracking('frequency_ppms', 'How fast the oscillator runs, uncorrected.', (t) => t.frequencyPpm),
  tracking(
    'residual_frequency_ppms',
    "The selected source's frequency, less the one in use.",
    (t) => t.residualFrequencyPpm,
  ),
  tracking('skew_ppms', 'The error bound of the frequency.', (t) => t.skewPpm),
  tracking('update_interval_seconds', 'The gap between the last two updates.', (t) => seconds(t.updateIntervalMs)),
  tracking('stratum', 'Hops from a reference clock.', (t) => t.stratum),

  {
    name: 'chrony_sources_state_info',
    help: "Each source's state and mode.",
    labels: [...SOURCE_LABELS, 'source_state', 'source_mode'],
    read: ({ reports: { sources = [] } }) => sources.map(({ name, state, mode }) => [1, name, name, state, mode]),
  },
  source('last_sample_age_seconds', 'The age of the last sample.', (s) => seconds(s.sample?.ageMs)),
  source('last_sample_offset_seconds', 'Its adjusted offset; positive is ahead.', (s) => seconds(s.sample?.adjustedMs)),
  source('last_sample_error_margin_seconds', 'Its margin of error.', (s) => seconds(s.sample?.errorMs)),
  source(
    'reachability_ratio',
    'The share of the last eight polls that were answered.',
    (s) => pollsAnswered(s.reach) / 8,
  ),
  source('reachability_success', '1 if the last poll was answered.', (s) => s.reach & 1),
  source('polling_interval_seconds', 'The time between polls.', (s) => 2 ** s.pollLog2),
  source('stratum', "The source's stratum.", (s) => s.stratum),

  stats('samples', 'Samples kept for the regression.', (s) => s.samples),
  stats('runs', 'Runs of residuals with one sign.', (s) => s.runs),
  stats('span_seconds', 'The time from the oldest sample to the newest.', (s) => seconds(s.spanMs)),
  estimate('stddev', "The samples' standard deviation, in seconds.", (s) => seconds(s.standardDeviationMs)),
  estimate('frequency_ppms', 'The estimated residual frequency.', (s) => s.frequencyPpm),
  estimate('frequency_skew_ppms', 'The error bound of that frequency.', (s) => s.skewPpm),
  estimate('offset', 'The estimated offset, in seconds; positive is ahead.', (s) => seconds(s.offsetMs)),

  peer('offset_seconds', "The last NTP exchange's offset; positive is behind.", (p) => seconds(0 - p.offsetMs)),
  peer('delay_seconds', 'Its round trip.', (p) => seconds(p.delayMs)),
  peer('dispersion_seconds', 'Its dispersion.', (p) => seconds(p.dispersionMs)),
  peer('response_time_seconds', 'The time that the server took to answer.', (p) => seconds(p.responseTimeMs)),
  peer('jitter_asymmetry_seconds', 'The asymmetry of the jitter, from -0.5 to 0.5.', (p) => p.jitterAsymmetry),

  ...SERVER_STATS.map((name) =>
    single<ChronyView>(
      `chrony_serverstats_${name}`,
      `From chronyd's serverstats: ${name.replace(/_total$/, '').replaceAll('_', ' ')}.`,
      ({ reports }) => reports.serverstats?.[name],
    ),
  ),
];
