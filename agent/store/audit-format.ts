// A line of the audit record. spec/audit-record.md describes it.
import { crc32 } from 'node:zlib';

const VERSION = '1';

/** Why the agent, though it ran, cannot say how wrong the clock was. */
export const BLIND_REASONS = ['no_bound', 'stalled', 'clock_set'] as const;
export type BlindReason = (typeof BLIND_REASONS)[number];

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
  offsetMs: number | null;
  /** The evidence and the source, when the bound was at its worst. */
  evidence: string;
  source: string;
  /** In the order of `STATES`. */
  readonly stateMs: number[];
}

const checksum = (text: string): string => crc32(text).toString(16).padStart(8, '0');
const toWord = (text: string): string => text.replace(/[^\w.:-]/g, '_').slice(0, 39) || '-';
const toNumber = (word: string | undefined): number | null => (word === '-' ? null : Number(word));

export function formatLine(interval: Interval): string {
  const { runId, index, isDated, blind, boundMs, offsetMs, evidence, source, stateMs } = interval;
  const [startMs, endMs] = [Math.round(interval.startMs), Math.round(interval.endMs)];
  const text = [
    ...[VERSION, runId, index, startMs, endMs - startMs],
    ...[interval.startMs - interval.sinceMs, interval.endMs - interval.confirmedMs].map(Math.ceil),
    ...[Number(isDated), blind ?? '-', boundMs === null ? '-' : Number(boundMs.toFixed(3)), offsetMs ?? '-'],
    ...[evidence, toWord(source), stateMs.map((ms) => Math.round(ms / 100) / 10).join()],
  ].join(' ');
  return `${text} ${checksum(text)}`;
}

/** Null for a line that is damaged, or of another version. */
export function parseLine(line: string): Interval | null {
  const text = line.slice(0, -9);
  if (line.at(-9) !== ' ' || Number(`0x${line.slice(-8)}`) !== crc32(text)) return null;
  const [version, runId = '', index, start, length, back, age, dated, blind, bound, offset, ...rest] = text.split(' ');
  const [evidence = '', source = '', seconds] = rest;
  if (version !== VERSION || seconds === undefined) return null;
  const [startMs, endMs] = [Number(start), Number(start) + Number(length)];
  const [sinceMs, confirmedMs, boundMs] = [startMs - Number(back), endMs - Number(age), toNumber(bound)];
  if (!(sinceMs <= startMs && startMs <= endMs && Number.isFinite(confirmedMs + (boundMs ?? 0)))) return null;
  return {
    runId,
    index: Number(index),
    startMs,
    endMs,
    sinceMs,
    confirmedMs,
    isDated: dated === '1',
    blind: blind === '-' && boundMs !== null ? null : (BLIND_REASONS.find((known) => known === blind) ?? 'no_bound'),
    boundMs,
    offsetMs: toNumber(offset),
    evidence,
    source: source === '-' ? '' : source,
    stateMs: seconds.split(',').map((each) => Number(each) * 1e3),
  };
}

export type Reach = readonly [fromMs: number, toMs: number];

/** The time that a line has a bearing on. It is quick, and checks nothing: the reader of an answer does that. */
export function reachOf(line: string): Reach | null {
  const [, , , start = Number.NaN, length = Number.NaN, back = 0, age = 0] = line.split(' ', 7).map(Number);
  const fromMs = Math.min(start - back, start + length - age);
  return Number.isFinite(fromMs) ? [fromMs, start + length] : null;
}

export const larger = (a: number | null, b: number | null): number | null =>
  a === null || (b !== null && Math.abs(b) > Math.abs(a)) ? b : a;
