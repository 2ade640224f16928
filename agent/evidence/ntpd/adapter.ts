// ntpd and ntpsec, in the verdict's terms. Their figures are in milliseconds, and an offset is true minus local time.
import { isIP } from 'node:net';
import { NTP_PORT } from '../../../base/address.ts';
import { Fault } from '../../../base/fault.ts';
import { printable } from '../../../base/text/printable.ts';
import {
  type Daemon,
  type DaemonReport,
  LEAP_STATUSES,
  type ReportedSource,
  type Sample,
  type SourceState,
} from '../../verdict/daemon-report.ts';
import { ageOf, ntpToUnixMs } from '../ntp-time.ts';

export const NTPD: Daemon = {
  id: 'ntpd',
  name: 'ntpd',
  cause: 'ntpd',
  unreachable: {
    code: 'daemon_unreachable',
    fixIfRunning: 'add "restrict 127.0.0.1" to ntp.conf, without "noquery", and restart ntpd',
    fixIfStopped: 'see in its log why it ended, and start it; it exits on an offset over 1,000 s',
  },
  tracksOffset: false,
  statusCommand: 'ntpq -pn',
};

export const SYSTEM_VARIABLES = ['leap', 'refid', 'reftime', 'rootdelay', 'rootdisp', 'offset', 'tc'] as const;
export const PEER_VARIABLES = [
  ...['srcadr', 'srcport', 'reach', 'rec', 'flash', 'rootdelay', 'rootdisp', 'offset', 'jitter'],
  ...['filtoffset', 'filtdelay', 'srchost'],
] as const;

/** The variables of the system and of each association, as ntpd wrote them. */
export interface Replies {
  readonly system: string;
  readonly peers: readonly { readonly status: number; readonly text: string }[];
}

type Variables = ReadonlyMap<string, string>;
interface Peer {
  readonly status: number;
  readonly variables: Variables;
}

/** By the three bits of a peer's status that ntpq shows as a sign before its name. */
const STATES: readonly SourceState[] = [
  'unreach',
  'falseticker',
  'outlier',
  'outlier',
  'candidate',
  'outlier',
  'sync',
  'sync',
];
/** Bits of `flash`: the last reply was thrown away; and unreachable, or else noselect. */
const [BAD_PACKET, UNREACHABLE] = [0x1ff, 0x1000];
/** ntpd cuts a list at this length. */
const LONGEST_LIST = 198;
/** In a peer's status: it has a key, or NTS. */
const AUTHENTICATED = 0x4000;
const REFERENCE_CLOCK = /^127\.127\./;
const OWN_CLOCK = /^127\.127\.1\./;
/** In orphan mode, and with the driver for the local clock. */
const OWN_CLOCK_IDS = ['127.0.0.1', 'LOOP', 'LOCL', 'LOCAL(0)'];
/** A larger offset waits for the stepout, and counts as a pending correction. */
const SLEWED_UP_TO_MS = 128;
const DRIFT = 15e-6;

/** ntpsec 1.2.2 puts stray bytes, or another list, before the eight numbers of a list. Only the first of those is kept. */
function parseVariables(text: string): Variables {
  const plain = [...text.matchAll(/(\w+)=([^,]*)/g)].filter(([, name]) => !name?.startsWith('filt'));
  const lists = [...text.matchAll(/(filt\w+)=.{0,200}? (-?\d+\.\d\d)(?: -?\d+\.\d\d){7}(?=,|\s*$)/gs)];
  const whole = lists.filter(([all, name = '']) => all.length - name.length <= LONGEST_LIST);
  return new Map([...plain, ...whole].map(([, name = '', value = '']) => [name, value.replaceAll('"', '').trim()]));
}

function number(variables: Variables, name: string): number {
  const value = Number(variables.get(name) || 'none');
  if (Number.isFinite(value)) return value;
  throw new Fault('malformed', `ntpd gives no number for "${name}"`);
}

/** Written as 0xSECONDS.FRACTION. It is 0 until the thing has happened. */
function unixMs(variables: Variables, name: string): number {
  const [seconds = 0, fraction = 0] = (variables.get(name) ?? '')
    .split('.')
    .map((part) => Number.parseInt(part, 16) || 0);
  return seconds && ntpToUnixMs(seconds + fraction / 2 ** 32);
}

/** The newest of its eight. The `offset` that ntpd shows is the best of them, which can be eight polls old. */
function lastSample(peer: Variables, systemOffsetMs: number, wallMs: number): Sample | null {
  // After three polls with no answer, ntpd may put zeros in the filter.
  if (!(number(peer, 'reach') & 7) || !peer.has('filtoffset') || !peer.has('filtdelay')) return null;
  const [behindMs, delayMs] = [number(peer, 'filtoffset'), number(peer, 'filtdelay')];
  // `rec` is the time of the last reply, whether or not that became a sample.
  const isLastReply = !(number(peer, 'flash') & BAD_PACKET);
  return {
    ageMs: isLastReply ? ageOf(unixMs(peer, 'rec'), wallMs) : null,
    adjustedMs: 0 - behindMs - systemOffsetMs,
    measuredMs: 0 - behindMs,
    errorMs: (Math.abs(delayMs) + number(peer, 'rootdelay')) / 2 + number(peer, 'rootdisp'),
  };
}

function toSource({ status, variables }: Peer, systemOffsetMs: number, wallMs: number): ReportedSource {
  const [name, reach] = [printable(variables.get('srcadr') ?? ''), number(variables, 'reach')];
  const state = STATES[(status >> 8) & 7] ?? 'unreach';
  const isIgnored =
    OWN_CLOCK.test(name) || (state === 'unreach' && reach !== 0 && number(variables, 'flash') & UNREACHABLE);
  const isPlainServer = isIP(name) && !REFERENCE_CLOCK.test(name) && !(status & AUTHENTICATED);
  return {
    name,
    givenName: printable(variables.get('srchost') ?? '') || undefined,
    server: isPlainServer ? { host: name, port: Number(variables.get('srcport')) || NTP_PORT } : undefined,
    isAveraged: REFERENCE_CLOCK.test(name),
    state,
    reach,
    sample: lastSample(variables, systemOffsetMs, wallMs),
    role: isIgnored ? 'ignored' : undefined,
  };
}

export function toDaemonReport(replies: Replies, wallMs: number): DaemonReport {
  const system = parseVariables(replies.system);
  const all = replies.peers.map(({ status, text }) => ({ status, variables: parseVariables(text) }));
  // A pool has an entry of its own, with no address.
  const peers = all.filter(({ variables }) => !['0.0.0.0', '::'].includes(variables.get('srcadr') ?? ''));
  const [refId, refTimeMs] = [system.get('refid') ?? '', unixMs(system, 'reftime')];
  const offsetMs = 0 - number(system, 'offset');
  const intervalMs = 2 ** number(system, 'tc') * 1e3;
  const sources = peers.map((peer) => toSource(peer, offsetMs, wallMs));
  const index = sources.findIndex(({ state }) => state === 'sync');
  const followed = peers[index]?.variables;
  // ntpd's own dispersion counts its filter's empty places, which is most of a second for a long while after a start.
  const followedMs = followed
    ? number(followed, 'rootdisp') +
      number(followed, 'jitter') +
      Math.min(SLEWED_UP_TO_MS, Math.abs(number(followed, 'offset') + offsetMs)) +
      8 * intervalMs * DRIFT
    : Infinity;
  // The leap is written in binary by some versions.
  const leap = LEAP_STATUSES[{ 10: 2, 11: 3 }[number(system, 'leap')] ?? number(system, 'leap')] ?? 'unsynchronised';
  const isLocal = followed ? sources[index]?.role === 'ignored' : OWN_CLOCK_IDS.includes(refId);
  return {
    status: isLocal ? 'local' : leap === 'unsynchronised' || !refTimeMs ? 'unsynchronised' : 'synchronised',
    offsetMs,
    errorMs: Math.abs(number(system, 'rootdelay')) / 2 + Math.min(number(system, 'rootdisp'), followedMs),
    rate: null,
    update: {
      source: refId,
      timeMs: refTimeMs && refTimeMs - offsetMs,
      blurMs: 0,
      foundMs: 0,
      intervalMs,
      stepped: refId === 'STEP',
    },
    leap,
    sources,
  };
}
