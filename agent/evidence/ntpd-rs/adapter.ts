// ntpd-rs, in the verdict's terms. Its figures are in seconds, and an offset is true minus local time.
import { isIP } from 'node:net';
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

/** The default of its `slew-maximum-frequency-offset`. */
const FASTEST_SLEW_PPM = 200;
/** While it polls more often, a noisy link can make it set any frequency. */
const SETTLED_POLL_LOG2 = 8;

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
  name: v.optional(v.string()),
  nts_cookies: v.nullish(finite),
  ...{ offset: ms, uncertainty: ms, delay: ms, remote_delay: ms, remote_uncertainty: ms },
  ...{ last_update: unixMs, unanswered_polls: finite, poll_interval: finite },
});
export const ObservationSchema = v.object({
  system: v.object({
    leap_indicator: v.string(),
    root_variance_base_time: v.optional(unixMs),
    accumulated_steps: finite,
  }),
  // Up to 1.1 each source is wrapped, and one whose name has not resolved is a word.
  sources: v.pipe(
    v.array(v.union([SourceSchema, v.object({ Observable: SourceSchema }), v.literal('Nothing')])),
    v.transform((all) => all.flatMap((one) => (one === 'Nothing' ? [] : 'Observable' in one ? one.Observable : one))),
  ),
});

function toSource(source: v.InferOutput<typeof SourceSchema>, nowMs: number): ReportedSource {
  const { offset, last_update: takenMs } = source;
  const reach = reachAfter(source.unanswered_polls);
  const errorMs = (source.delay + source.remote_delay) / 2 + source.remote_uncertainty + source.uncertainty;
  const sample = { ageMs: ageOf(takenMs, nowMs), adjustedMs: 0 - offset, measuredMs: 0 - offset, errorMs, id: takenMs };
  const [, host = '', port] = /^\[?(.+?)]?:(\d+)$/.exec(source.address) ?? [];
  return {
    name: printable(source.address),
    givenName: source.name === source.address ? undefined : source.name?.replace(/:\d+$/, ''),
    // Before 1.3 it does not say which sources have NTS.
    server: source.nts_cookies === null && isIP(host) ? { host, port: Number(port) } : undefined,
    // It does not say which sources it uses.
    state: !takenMs || !reach ? 'unreach' : Math.abs(offset) > errorMs ? 'falseticker' : 'candidate',
    reach,
    sample: takenMs ? sample : null,
  };
}

export function toDaemonReport(
  { system, sources }: v.InferOutput<typeof ObservationSchema>,
  stepped: boolean,
  wallMs: number,
): DaemonReport {
  const listed = sources.map((source) => toSource(source, wallMs));
  const usable = listed.filter(({ state }) => state === 'candidate');
  const [best] = usable.sort((a, b) => (a.sample?.errorMs ?? 0) - (b.sample?.errorMs ?? 0));
  const { adjustedMs: offsetMs = 0, errorMs = 0 } = best?.sample ?? {};
  const leap = LEAPS[system.leap_indicator] ?? 'unsynchronised';
  // Up to 1.5 it does not date its updates, and makes one at each sample.
  const timeMs = system.root_variance_base_time ?? Math.max(0, ...sources.map((source) => source.last_update));
  const pollLog2 = sources[best ? listed.indexOf(best) : -1]?.poll_interval ?? -Infinity;
  return {
    status: leap === 'unsynchronised' || !timeMs || !best ? 'unsynchronised' : 'synchronised',
    offsetMs,
    errorMs,
    rate: null,
    frequencyDoubtPpm: pollLog2 >= SETTLED_POLL_LOG2 ? FASTEST_SLEW_PPM : Infinity,
    update: {
      source: best?.name ?? '',
      timeMs,
      blurMs: 0,
      foundMs: 0,
      intervalMs: 2 ** pollLog2 * 1e3,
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
