// ntpd-rs, in the verdict's terms. Its figures are in seconds, and an offset is true minus local time.
import * as v from 'valibot';
import { printable } from '../../../base/text/printable.ts';
import { finite } from '../../store/parse-json.ts';
import {
  type Daemon,
  type DaemonReport,
  type LeapStatus,
  type ReportedSource,
  reachAfter,
} from '../../verdict/daemon-report.ts';
import { ageOf, ntpToUnixMs } from '../ntp-time.ts';

export const NTPD_RS: Daemon = {
  id: 'ntpd-rs',
  name: 'ntpd-rs',
  cause: 'ntpd-rs',
  unreachable: {
    code: 'daemon_unreachable',
    fixIfRunning: 'set "observation-path" under [observability] in ntp.toml, and give --ntpd-rs-socket the same path',
    fixIfStopped: 'see in its log why it ended, and start it; it exits on an offset over 1,000 s',
  },
  tracksOffset: false,
  isFiltered: true,
  statusCommand: 'ntp-ctl status',
};

/** An estimate is taken to be made of this many. */
const FILTER_POLLS = 8;
const LEAPS: Readonly<Record<string, LeapStatus>> = { NoWarning: 'normal', Leap61: 'insert', Leap59: 'delete' };

const unixMs = v.pipe(
  v.object({ timestamp: finite }),
  v.transform(({ timestamp }) => timestamp && ntpToUnixMs(timestamp / 2 ** 32)),
);
const ms = v.pipe(
  finite,
  v.transform((seconds) => seconds * 1e3),
);
const SourceSchema = v.object({
  address: v.string(),
  ...{ offset: ms, uncertainty: ms, delay: ms, remote_delay: ms, remote_uncertainty: ms },
  ...{ last_update: unixMs, unanswered_polls: finite, poll_interval: finite },
});
export const ObservationSchema = v.object({
  program: v.object({ now: unixMs }),
  system: v.object({ leap_indicator: v.string(), root_variance_base_time: unixMs, accumulated_steps: finite }),
  sources: v.array(SourceSchema),
});

function toSource(source: v.InferOutput<typeof SourceSchema>, nowMs: number): ReportedSource {
  const { offset, last_update: takenMs } = source;
  const reach = reachAfter(source.unanswered_polls);
  const errorMs = (source.delay + source.remote_delay) / 2 + source.remote_uncertainty + source.uncertainty;
  const sample = { ageMs: ageOf(takenMs, nowMs), adjustedMs: 0 - offset, measuredMs: 0 - offset, errorMs, id: takenMs };
  return {
    name: printable(source.address),
    // It does not say which sources it uses.
    state: !takenMs || !reach ? 'unreach' : Math.abs(offset) > errorMs ? 'falseticker' : 'candidate',
    reach,
    sample: takenMs ? sample : null,
    sampleSpanMs: FILTER_POLLS * 2 ** source.poll_interval * 1e3,
  };
}

export function toDaemonReport(
  { program, system, sources }: v.InferOutput<typeof ObservationSchema>,
  stepped: boolean,
): DaemonReport {
  const listed = sources.map((source) => toSource(source, program.now));
  const usable = listed.filter(({ state }) => state === 'candidate');
  const [best] = usable.sort((a, b) => (a.sample?.errorMs ?? 0) - (b.sample?.errorMs ?? 0));
  const { adjustedMs: offsetMs = 0, errorMs = 0 } = best?.sample ?? {};
  const [leap, timeMs] = [LEAPS[system.leap_indicator] ?? 'unsynchronised', system.root_variance_base_time];
  return {
    status: leap === 'unsynchronised' || !timeMs || !best ? 'unsynchronised' : 'synchronised',
    offsetMs,
    errorMs,
    errorGrowthPpm: 0,
    steadyPpm: null,
    update: {
      source: best?.name ?? '',
      timeMs,
      blurMs: 0,
      foundMs: 0,
      intervalMs: (best?.sampleSpanMs ?? 0) / FILTER_POLLS,
      stepped,
    },
    leap,
    sources: listed.map(({ sample, ...source }) => ({
      ...source,
      state: source.name === best?.name ? 'sync' : source.state,
      sample: sample && { ...sample, adjustedMs: sample.adjustedMs - offsetMs },
    })),
  };
}
