// Sorts the calendar into kinds of day, so that a Monday job never collides with a Tuesday job.
import { dateAt } from '../../schedule/calendar.ts';
import { DAY, type Task } from './task.ts';

/** The kinds of day on which some tasks were due a given number of days before. */
export interface Lane {
  readonly id: number;
  readonly kinds: number[];
}

export interface Days {
  readonly kindCount: number;
  /** Indexed by `lagIndex`. */
  lanesOf(task: Task): readonly Lane[];
}

export const IO_MINUTES = 10;
/** Dates and weekdays repeat after 28 years. */
const CYCLE_DAYS = 28 * 365 + 7;
/** Two zones differ by up to 26 hours. */
const EARLIEST_LAG = -2;

/** A minute past a day's end, or before its start, falls on another day than the one on which its task was due. */
export const lagIndex = (minute: number): number => Math.floor(minute / DAY) - EARLIEST_LAG;

export function sortDays(tasks: readonly Task[], year: number): Days {
  const dates = Array.from({ length: CYCLE_DAYS }, (_, day) => dateAt(Date.UTC(year, 0, 1 + day)));
  const patterns = new Map<string, { due: boolean[]; lanes: Lane[] }>();
  const lanes: { lane: Lane; due: boolean[]; lag: number }[] = [];
  for (const { daysKey, calendar, zoneMinutes, lengthMinutes } of tasks) {
    const pattern = patterns.get(daysKey) ?? { due: dates.map((date) => calendar.isDue(date)), lanes: [] };
    patterns.set(daysKey, pattern);
    const last = lagIndex(zoneMinutes + DAY + lengthMinutes + IO_MINUTES);
    for (let index = lagIndex(zoneMinutes); index <= last; index++) {
      if (pattern.lanes[index]) continue;
      const lane = { id: lanes.length, kinds: [] };
      pattern.lanes[index] = lane;
      lanes.push({ lane, due: pattern.due, lag: index + EARLIEST_LAG });
    }
  }

  const distinct = new Map<string, number[]>();
  for (let day = CYCLE_DAYS; day < 2 * CYCLE_DAYS; day++) {
    const ids = lanes.filter(({ due, lag }) => due[(day - lag) % CYCLE_DAYS]).map(({ lane }) => lane.id);
    distinct.set(ids.join(), ids);
  }
  // Only peaks matter, so a day on which fewer jobs are due than on another needs no kind of its own.
  const kinds: Set<number>[] = [];
  for (const ids of [...distinct.values()].sort((a, b) => b.length - a.length)) {
    if (kinds.some((kind) => ids.every((id) => kind.has(id)))) continue;
    for (const id of ids) lanes[id]?.lane.kinds.push(kinds.length);
    kinds.push(new Set(ids));
  }
  return { kindCount: kinds.length, lanesOf: ({ daysKey }) => patterns.get(daysKey)?.lanes ?? [] };
}
