// --since and --until. journalctl's own miss entries after a rollback, so we apply them to what was found.
import parseDuration from 'parse-duration';
import { UsageError } from '../../base/errors.ts';
import { readStamp } from './parse/stamp.ts';
import type { Wall } from './wall.ts';

export interface Period {
  readonly sinceMs: number;
  readonly untilMs: number;
}

export const ALL_TIME: Period = { sinceMs: -Infinity, untilMs: Infinity };
export const isBounded = ({ sinceMs, untilMs }: Period): boolean => sinceMs > -Infinity || untilMs < Infinity;

/** A stamp with no zone is taken to be in this host's, and one with no year to be in the year nearest `nearMs`. */
function instantOf(wall: Wall, nearMs: number): number {
  const date = new Date(wall.ms);
  if (!wall.hasYear) {
    const year = new Date(nearMs).getUTCFullYear();
    const candidates = [year - 1, year, year + 1].map((one) => new Date(wall.ms).setUTCFullYear(one));
    date.setTime(candidates.reduce((a, b) => (Math.abs(a - nearMs) <= Math.abs(b - nearMs) ? a : b)));
  }
  return wall.zoneMinutes === null ? Date.parse(date.toISOString().slice(0, -1)) : date.getTime();
}

/** Whether any of the time between two readings lies in the period. What has no date is never left out. */
export function overlaps(period: Period, one: Wall | null, other: Wall | null, marginMs = 0): boolean {
  if (!isBounded(period)) return true;
  const nearMs = Number.isFinite(period.sinceMs) ? period.sinceMs : period.untilMs;
  const instants = [one, other].flatMap((wall) => (wall ? [instantOf(wall, nearMs)] : []));
  if (instants.length === 0) return true;
  return Math.max(...instants) + marginMs >= period.sinceMs && Math.min(...instants) - marginMs <= period.untilMs;
}

const AGO = /^-?((?:\d{1,6}(?:\.\d+)? ?(?:s|sec|seconds?|m|min|minutes?|h|hours?|d|days?|w|weeks?) ?)+)(?:ago)?$/;

export function readTime(text: string, nowMs: number): number {
  const today = new Date(nowMs);
  today.setHours(0, 0, 0, 0);
  if (text === 'now') return nowMs;
  if (text === 'today') return today.getTime();
  if (text === 'yesterday') return today.setDate(today.getDate() - 1);
  const ago = AGO.exec(text)?.[1];
  if (ago) return nowMs - Number(parseDuration(ago));
  const [, hour, minute, second = 0] = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/.exec(text) ?? [];
  if (hour) return today.setHours(Number(hour), Number(minute), Number(second));
  const whole = text.replace(/^\d{4}-\d\d-\d\d$/, '$& 00:00').replace(/^\S{10}[T ]\d\d:\d\d(?!:)/, '$&:00');
  const stamp = readStamp(whole);
  if (stamp?.wall?.hasYear && stamp.rest === '') return instantOf(stamp.wall, nowMs);
  throw new UsageError(
    'write a time such as "2026-03-04 19:30", 2026-03-04T19:30:00Z, 19:30, yesterday, or 2h for 2 h ago',
  );
}

/** As the end of a range, "2026-03-31" must not leave that day out. */
export function readEnd(text: string, nowMs: number): number {
  const end = new Date(Math.round(readTime(text, nowMs)));
  return /^(\d{4}-\d\d-\d\d|yesterday|today)$/.test(text) ? end.setDate(end.getDate() + 1) : end.getTime();
}
