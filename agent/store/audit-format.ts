// A line of the audit record. spec/audit-record.md describes it.
import { crc32 } from 'node:zlib';
import { STATES } from '../../base/health.ts';
import { Fields } from './fields.ts';

const VERSION = 2;

/** The most of a boot that is counted apart, while it waits for its first measurement. */
export const START_UP_MS = 10 * 60_000;

/** Why the agent, though it ran, cannot say how wrong the clock was. */
export const BLIND_REASONS = ['no_bound', 'stalled', 'clock_set'] as const;
export type BlindReason = (typeof BLIND_REASONS)[number];

/** How a run joins the line before it. */
export interface Seam {
  readonly hostname: string;
  /** `restart`: in the same boot, with no jump of the clock in between. Null if nothing is known of that time. */
  readonly kind: 'restart' | 'reboot' | null;
  /** The end of that line. */
  readonly afterMs: number | null;
  /** How long the machine then ran on before a reboot, if its journal tells. */
  readonly ranOnMs: number | null;
}

/** Up to a quarter of an hour of one run of the agent. Times are Unix time in ms, by the record's own timeline. */
export interface Interval {
  readonly runId: string;
  /** Counts from 0 in each run, so that a lost line shows. */
  readonly index: number;
  startMs: number;
  endMs: number;
  /** What was found in it may have been so since then. At most `startMs`. */
  sinceMs: number;
  /** No measurement had yet vouched for the time after this. */
  confirmedMs: number;
  /** False while this run has had no good clock, so that its dates may be anything. */
  isDated: boolean;
  blind: BlindReason | null;
  boundMs: number | null;
  /** At some moment, the clock was surely this wrong. */
  leastMs: number;
  offsetMs: number | null;
  /** The evidence and the source, when the bound was at its worst. */
  evidence: string;
  source: string;
  /** In the order of `STATES`. */
  readonly stateMs: number[];
  /** The start of the boot's id, and CLOCK_MONOTONIC at `endMs`. */
  readonly boot: string;
  upMs: number;
  isStartUp: boolean;
  /** Only in a run's first line. */
  seam: Seam | null;
}

const NO_STATES = STATES.map(() => 0);

const checksum = (text: string): string => crc32(text).toString(16).padStart(8, '0');
const toWord = (text: string, most: number): string => text.replace(/[^\w.:-]/g, '_').slice(0, most) || '-';

/** To the microsecond, and never down. So a limit in whole microseconds is judged as if nothing had been rounded. */
function roundUp(ms: number): number {
  const nearest = Number(ms.toFixed(3));
  return nearest >= ms ? nearest : Number((nearest + 0.001).toFixed(3));
}

export function formatLine(interval: Interval): string {
  const { runId, index, isDated, blind, boundMs, offsetMs, evidence, source, stateMs, seam } = interval;
  const [startMs, endMs] = [Math.round(interval.startMs), Math.round(interval.endMs)];
  const text = [
    ...[VERSION, runId, index, startMs, endMs - startMs],
    ...[interval.startMs - interval.sinceMs, interval.endMs - interval.confirmedMs].map(Math.ceil),
    ...[Number(isDated), blind ?? '-', boundMs === null ? '-' : roundUp(boundMs), offsetMs ?? '-'],
    ...[evidence, toWord(source, 39), stateMs.map((ms) => Math.round(ms / 100) / 10).join()],
    ...[-roundUp(-interval.leastMs), interval.boot, Math.floor(interval.upMs / 1e3), Number(interval.isStartUp)],
    ...(seam ? [toWord(seam.hostname, 64), seam.kind ?? '-', seam.afterMs ?? '-', seam.ranOnMs ?? '-'] : []),
  ].join(' ');
  return `${text} ${checksum(text)}`;
}

export const isWhole = (line: string): boolean =>
  /^\d[ -~]* [0-9a-f]{8}$/.test(line) && Number(`0x${line.slice(-8)}`) === crc32(line.slice(0, -9));

/** Null for a line that is damaged, or of an unknown version. */
export const parseLine = (line: string): Interval | null =>
  isWhole(line) ? parseFields(Buffer.from(line), 0, line.length) : null;

/** Reads a line where it lies, and leaves its checksum to the caller. It shares its strings with `like`. */
export function parseFields(bytes: Buffer, from: number, to: number, like?: Interval | null): Interval | null {
  const fields = new Fields(bytes, from, to - 9);
  const version = fields.number();
  const runId = fields.word(like?.runId);
  const index = fields.number();
  const startMs = fields.number();
  const endMs = startMs + fields.number();
  const sinceMs = startMs - fields.number();
  const confirmedMs = endMs - fields.number();
  const isDated = fields.number() === 1;
  const blind = fields.word();
  const boundMs = fields.maybeNumber();
  const offsetMs = fields.maybeNumber();
  const evidence = fields.word(like?.evidence);
  const source = fields.word(like?.source);
  const stateMs = NO_STATES.slice();
  for (let place = 0; place === 0 || fields.isInList; place++) stateMs[place] = fields.number() * 1e3;
  // Version 1 ends here. Its offset, the best guess, stands in for the least.
  const isOld = version === 1;
  const leastMs = isOld ? Math.abs(offsetMs ?? 0) : fields.number();
  const boot = isOld ? '' : fields.word(like?.boot);
  const upMs = isOld ? 0 : fields.number() * 1e3;
  const isStartUp = !isOld && fields.number() === 1;
  const seam = !isOld && index === 0 ? parseSeam(fields) : null;
  const sum = index + confirmedMs + (boundMs ?? 0) + (offsetMs ?? 0) + leastMs + upMs + (stateMs[0] ?? 0);
  if (!(isOld || version === VERSION) || !(sinceMs <= startMs && startMs <= endMs && Number.isFinite(sum))) return null;
  return {
    runId,
    index,
    startMs,
    endMs,
    sinceMs,
    confirmedMs,
    isDated,
    blind: !blind && boundMs !== null ? null : (BLIND_REASONS.find((known) => known === blind) ?? 'no_bound'),
    boundMs,
    leastMs,
    offsetMs,
    evidence,
    source,
    stateMs,
    boot,
    upMs,
    isStartUp,
    seam,
  };
}

function parseSeam(fields: Fields): Seam {
  const [hostname, word] = [fields.word(), fields.word()];
  const kind = word === 'restart' || word === 'reboot' ? word : null;
  return { hostname, kind, afterMs: fields.maybeNumber(), ranOnMs: fields.maybeNumber() };
}

export type Reach = readonly [fromMs: number, toMs: number];

/** The time that a line has a bearing on. It is quick, and checks nothing: the reader of an answer does that. */
export function reachOf(line: string): Reach | null {
  const [, , index, start = Number.NaN, length = Number.NaN, back = 0, age = 0] = line.split(' ', 7).map(Number);
  // A run's first line also tells of the time since the line before it.
  const afterMs = index === 0 ? parseLine(line)?.seam?.afterMs : null;
  const fromMs = Math.min(start - back, start + length - age, afterMs ?? start);
  return Number.isFinite(fromMs) ? [fromMs, start + length] : null;
}

export const larger = (a: number | null, b: number | null): number | null =>
  a === null || (b !== null && Math.abs(b) > Math.abs(a)) ? b : a;
