// What other programs say of the clock. They log under any name and in any layout, so only their words are matched.
import { formatDuration } from '../../../base/text/duration.ts';
import { FORMS, type LogFact, logFact } from '../log-fact.ts';
import { exactly, hoursAndMinutes, spanMs } from '../span.ts';
import { notice, type PartialFact, type Row } from './messages/row.ts';
import { fromNear, mayBeAboutClock } from './unknown-messages.ts';

/** No program stalls for this long. */
const LONGEST_STALL_MS = 365 * 86_400e3;
const SPAN = String.raw`(?:\d{1,12}(?:\.\d{1,9})?(?:ms|[dhms])){1,5}`;
const NUMBER = String.raw`\d{1,19}(?:\.\d{1,19})?`;
const pattern = (source: string, flags = ''): RegExp =>
  new RegExp(source.replaceAll('<SPAN>', SPAN).replaceAll('<N>', NUMBER), flags);

/** A program compares two of its own readings, and the time that passed between them hides part of the step. */
const rollback = (ms: number): PartialFact => ({
  kind: 'step',
  sizeMs: ms ? -Math.abs(ms) : null,
  direction: -1,
  rough: 'at least',
});

/** The same comparison cannot tell a step forward from time in which the program did not run. */
function jump(who: string, ms: number, more = ''): PartialFact {
  if (ms < 0) return rollback(ms);
  if (ms > LONGEST_STALL_MS) return { kind: 'step', sizeMs: ms, rough: 'about' };
  const meaning = `${who} saw a gap of ${hoursAndMinutes(ms)}${exactly(ms)}: a step forward, a suspend or a stall. It cannot say which${more}`;
  return { ...notice('time_gap', meaning), sizeMs: ms };
}

function differ(meaning: string, ms: number | null = null, peer?: string): PartialFact {
  const whole = `${meaning.replace('<SIZE>', formatDuration(ms ?? 0))}. It does not show which clock is wrong`;
  return { kind: 'notice', notice: { code: 'clocks_differ', meaning: whole, peer }, sizeMs: ms };
}

function early(what: string, ms = 0, otherwise = "its issuer's is ahead"): PartialFact {
  const by = ms > 0 ? `, by ${formatDuration(ms)}` : '';
  const meaning = `${what} was not yet valid${by}: the clock that checked it is behind, or ${otherwise}`;
  return { ...notice('not_yet_valid', meaning), sizeMs: ms > 0 ? ms : null };
}

const etcd = (peer: string | undefined, ms: number) =>
  differ("etcd found this clock and a peer's <SIZE> apart", ms, peer);
/** VirtualBox groups the digits of its nanoseconds. */
const fromNanoseconds = (digits = ''): number => Math.round(Number(digits.replaceAll(' ', '')) / 1e6);

const APPLICATION_ERRORS: Readonly<Record<string, readonly Row[]>> = {
  etcd: [
    [
      pattern(String.raw`clock difference against peer (\w+) is too high \[(<SPAN>) `),
      ([id, by]) => etcd(id, spanMs(by)),
    ],
    [
      pattern(String.raw`high clock drift.{0,120}?peer-id\W+(\w+)\W+clock-drift\W+([^\s",\\]+)\W+rtt\W+([^\s",\\]+)`),
      // Some versions swap the last two fields. A drift is logged only over 1 s.
      ([id, drift, rtt]) => etcd(id, spanMs(spanMs(drift) > 1000 ? drift : rtt) || 1000),
    ],
    [/prober found high clock drift/, differ("etcd found this clock and a peer's over 1 s apart")],
  ],
  ceph: [
    [
      pattern(String.raw`(?:(mon\.[\w.-]+) (?:addr )?(?:\S+ )?)?clock skew (<N>(?:e\+\d\d)?)s > max`),
      ([mon, seconds]) => differ("Ceph found a monitor's clock <SIZE> from its leader's", Number(seconds) * 1e3, mon),
    ],
    [
      pattern(String.raw`message from (\S+) was stamped (<N>)s in the future`),
      ([mon, seconds]) => differ("Ceph found a monitor's clock <SIZE> ahead of another's", Number(seconds) * 1e3, mon),
    ],
    [/clock skew detected on mon|Monitor clock skew detected/, differ("Ceph found its monitors' clocks too far apart")],
  ],
  cockroachdb: [
    [
      pattern('this node is more than \\W?(<SPAN>)\\W? away from at least half'),
      ([by]) => differ('CockroachDB found this clock over <SIZE> from half or more of the other nodes', spanMs(by)),
    ],
    [
      pattern(String.raw`remote wall time is too far ahead \(\W?(<SPAN>)`),
      ([by]) => differ("CockroachDB found another node's clock <SIZE> ahead of this one", spanMs(by)),
    ],
    [pattern(String.raw`backward time jump detected \(\W?-?(<N>)\W? seconds`), ([by]) => rollback(spanMs(`${by}s`))],
    [pattern('detected forward time jump of (<N>) seconds'), ([by]) => jump('CockroachDB', spanMs(`${by}s`))],
  ],
  cassandra: [
    [pattern(String.raw`current tick \(\d+\) was (<N>) microseconds behind`), ([by]) => rollback(Number(by) / 1e3)],
    [
      pattern(String.raw`invalid gossip generation for peer (\S+); local time = (<N>), received generation = (<N>)`),
      ([peer, own, its]) =>
        differ("Cassandra found a peer's start <SIZE> ahead of this clock", (Number(its) - Number(own)) * 1e3, peer),
    ],
    [
      pattern('Not marking nodes down due to local pause of (<N>)(?:ns)? >'),
      ([ns]) =>
        notice('not_a_step', `Cassandra stalled for ${formatDuration(Number(ns) / 1e6)}, by its monotonic clock`),
    ],
  ],
  kafka: [
    [
      pattern(
        String.raw`Timestamp (<N>) of message with offset \d+ is out of range. The timestamp should be within \[(-?<N>), (<N>)\]`,
      ),
      ([stamp, from, to]) =>
        Number(stamp) > Number(to)
          ? differ('a Kafka broker refused a record stamped <SIZE> past its limit', Number(stamp) - Number(to))
          : differ(
              'a Kafka broker refused a record stamped <SIZE> before its limit, which may only be an old record',
              Number(from) - Number(stamp),
            ),
    ],
    [
      /is later than expiry .{1,60} This may indicate a clock skew problem/,
      differ("Kafka's credential expires too soon by this clock, which may differ from its issuer's"),
    ],
  ],
  hazelcast: [
    [
      pattern(String.raw`(?:clock apparently jumped from .{1,90} since last heartbeat \(|Clock-Jump: )([+-]?<N>) ms`),
      ([ms]) => jump('Hazelcast', Number(ms)),
    ],
  ],
  hikaricp: [
    [
      pattern(String.raw`Thread starvation or clock leap detected \(housekeeper delta=(<SPAN>)(?=[\d)])`),
      ([by]) => jump('HikariCP', spanMs(by), ', though only on macOS does it read the wall clock'),
    ],
    [
      pattern(String.raw`Retrograde clock change detected(?: \(housekeeper delta=-(<SPAN>))?`),
      ([by]) => rollback(spanMs(by)),
    ],
  ],
  elasticsearch: [
    [pattern(String.raw`absolute clock went backwards by \[[^/]{1,20}/(<N>)ms`), ([ms]) => rollback(Number(ms))],
  ],
  // Twitter's Snowflake and its many copies, and Baidu's.
  'id generator': [
    [
      pattern(
        String.raw`clock moved backwards\W+refusing (?:to generate ids? )?for (<N>) ?(milliseconds|ms|seconds)`,
        'i',
      ),
      // Two readings in whole seconds may be a second nearer than they look.
      ([by, unit]) => rollback(unit === 'seconds' ? Math.max(0, Number(by) - 1) * 1e3 : Number(by)),
    ],
    [/clock (?:moved backwards\W+refusing|is moving backwards\W+rejecting)/i, rollback(0)],
  ],
  // BusyBox's and toybox's. Vixie cron and cronie log no jump.
  crond: [[pattern('time disparity of (-?<N>) minutes detected'), ([by]) => jump('crond', Number(by) * 60e3)]],
  kerberos: [
    [
      /Clock skew too great|KRB5?(?:KRB)?_AP_ERR_SKEW/,
      differ('Kerberos found two clocks further apart than it allows, which is 5 min by default'),
    ],
    [/Ticket not yet valid/, early('a Kerberos ticket')],
  ],
  jwt: [
    [pattern('JWT early by (<N>) milliseconds'), ([ms]) => early('a token', Number(ms))],
    [
      /[Tt]oken (?:is not (?:yet valid|valid yet)|used before issued|can't be used before)|jwt not active/,
      early('a token'),
    ],
  ],
  tls: [
    [
      /not yet valid: current time ([\dT:+Z-]{20,25}) is before ([\dT:+Z-]{19}(?:Z|[+-]\d\d:\d\d))/,
      ([now = '', from = '']) => early('a certificate', Date.parse(from) - Date.parse(now)),
    ],
    [
      /certificate is not yet (?:valid|activated)|uses not yet valid cert|CertificateNotYetValid|CERT_NOT_YET_VALID/,
      early('a certificate'),
    ],
  ],
  apt: [[/is not valid yet \(invalid for another ([\w ]{2,30})\)/, ([by]) => early("apt's release file", spanMs(by))]],
  aws: [
    [
      /RequestTimeTooSkewed|Signature not yet current: /,
      differ("AWS refused a request whose time was too far from the server's"),
    ],
  ],
  make: [[/Clock skew detected\. +Your build/, differ('make found a file stamped later than this clock')]],
  vmtoolsd: [
    [
      pattern(String.raw`Time changed by (-?<N>)us from \d`),
      ([us]) => ({ kind: 'step', cause: 'vmtoolsd', sizeMs: Number(us) / 1e3 }),
    ],
    [
      /(?:(?:One time|Periodic) synchronization|Guest resync(?: timeout handler)?): stepping time/,
      { kind: 'step', cause: 'vmtoolsd', form: FORMS.vmwareSteps },
    ],
  ],
  virtualbox: [
    [
      /Radical guest time change: (-?[\d ]{1,26})ns .{1,120}fSetTimeLastLoop=true/,
      ([ns]) => ({ kind: 'step', cause: 'VBoxService', sizeMs: fromNanoseconds(ns), rough: 'about' }),
    ],
    [/Radical guest time change: (-?[\d ]{1,26})ns/, ([ns]) => jump('VBoxService', fromNanoseconds(ns))],
    // It is logged only over half an hour.
    [/Radical guest time change: -/, rollback(1800e3)],
    [
      /Radical host time change: (-?[\d ]{1,26})ns/,
      ([ns]) => {
        const by = formatDuration(fromNanoseconds(ns));
        return notice(
          'time_gap',
          `the VirtualBox host's time moved by ${by}: this guest was paused, or the host stepped`,
        );
      },
    ],
  ],
  'hyper-v': [
    [
      /hv_utils?: (?:Using )?TimeSync (?:IC )?version/,
      notice('may_have_stepped', 'Hyper-V may set this clock after a boot or a restore, and logs nothing when it does'),
    ],
  ],
};

const ROWS = Object.entries(APPLICATION_ERRORS).flatMap(([program, rows]) =>
  rows.map((row) => [program, ...row] as const),
);

export function readApplicationError(message: string): LogFact | null {
  if (!mayBeAboutClock(message)) return null;
  for (const [program, matcher, read] of ROWS) {
    const match = matcher.exec(message);
    if (!match) continue;
    const reading = typeof read === 'function' ? read(match.slice(1)) : read;
    return logFact(reading.kind, `application:${program}`, fromNear(message, match.index), reading);
  }
  return null;
}
