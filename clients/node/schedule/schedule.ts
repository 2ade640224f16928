import { ScheduleError } from '../errors.ts';
import { type Calendar, dateAt } from './calendar.ts';
import { parseExpression } from './expression.ts';
import { intervalSchedule, isInterval } from './interval.ts';
import { changeBetween, type Zone, zoneNamed } from './zone.ts';

export interface Schedule {
  readonly text: string;
  /** Null for the host's own. */
  readonly zone: string | null;
  /** The latest scheduled instant at or before a time, and the first after it. Infinite where there is none. */
  previous(ms: number): number;
  next(ms: number): number;
}

const DAY_MS = 86_400_000;
/** 29 February falls on a given weekday once in 40 years at the least. */
const SEARCHED_DAYS = 41 * 366;
export const LONGEST_ALLOWANCE_MS = 60_000;

const MOST_SHARED = 1000;
const shared = new Map<string, Schedule>();

/** Jobs with the same schedule share one, since it keeps the instants of whole days. The host's zone can change. */
export function parseSchedule(text: string, zoneName: string | null): Schedule {
  if (isInterval(text)) return intervalSchedule(text);
  if (zoneName === null) return newSchedule(text, zoneName);
  const key = JSON.stringify([text, zoneName]);
  const schedule = shared.get(key) ?? newSchedule(text, zoneName);
  if (shared.size >= MOST_SHARED) shared.clear();
  shared.set(key, schedule);
  return schedule;
}

function newSchedule(text: string, zoneName: string | null): Schedule {
  const { calendar, isAmbiguous } = parseExpression(text.trim());
  // A wrong guess would give one day's run the slot of the day before, and skip it.
  if (isAmbiguous)
    throw new ScheduleError('Quartz and Spring number the weekdays differently; write names, such as MON');
  if (calendar.zone && zoneName && calendar.zone !== zoneName)
    throw new ScheduleError('it names another zone than the one given beside it; drop one');
  const zone = zoneNamed(calendar.zone ?? zoneName);

  // A walk from slot to slot asks for the same few days again and again.
  const recentDays = new Map<number, number[]>();
  const instantsOfDay = (day: number) => {
    if (recentDays.size > 8) recentDays.clear();
    const instants = recentDays.get(day) ?? instantsOn(calendar, zone, day * DAY_MS);
    recentDays.set(day, instants);
    return instants;
  };
  // A schedule that has ended takes a search of decades to show that.
  const dueDays = new Map<string, number>();
  const dueDayFrom = (first: number, direction: 1 | -1): number => {
    const key = `${first} ${direction}`;
    let day = dueDays.get(key);
    for (let days = 0; day === undefined && days < SEARCHED_DAYS; days++)
      if (calendar.isDue(dateAt((first + direction * days) * DAY_MS))) day = first + direction * days;
    if (dueDays.size > 32) dueDays.clear();
    dueDays.set(key, day ?? direction * Infinity);
    return day ?? direction * Infinity;
  };
  const search = (ms: number, direction: 1 | -1, pick: (instants: number[]) => number | undefined) => {
    // From a day early, since a time that is skipped at midnight falls on the next day.
    const first = Math.floor((ms + zone(ms)) / DAY_MS) - direction;
    let day = dueDayFrom(first, direction);
    for (; Math.abs(day - first) < SEARCHED_DAYS; day = dueDayFrom(day + direction, direction)) {
      const found = pick(instantsOfDay(day));
      if (found !== undefined) return found;
    }
    return direction * Infinity;
  };
  return {
    text: text.trim(),
    zone: calendar.zone ?? zoneName,
    previous: (ms) => search(ms, -1, (instants) => instants.findLast((instant) => instant <= ms)),
    next: (ms) => search(ms, 1, (instants) => instants.find((instant) => instant > ms)),
  };
}

/**
 * The slot that a start belongs to. The allowance lets a host whose clock is a little behind, or has been stepped back,
 * agree with the rest. The result is infinite if the schedule has not begun.
 */
export function slotOf(schedule: Schedule, startMs: number): number {
  const [previous, next] = [schedule.previous(startMs), schedule.next(startMs)];
  return next - startMs <= Math.min(LONGEST_ALLOWANCE_MS, (next - previous) / 2) ? next : previous;
}

/** `midnightMs` is the local date, written as if it were in UTC. */
function instantsOn(calendar: Calendar, zone: Zone, midnightMs: number): number[] {
  const [fromMs, toMs] = [midnightMs - DAY_MS, midnightMs + 2 * DAY_MS];
  const [oldOffsetMs, newOffsetMs, changeMs] = [zone(fromMs), zone(toMs), changeBetween(zone, fromMs, toMs) ?? toMs];
  const { hasFixedTimes } = calendar;
  const instants: number[] = [];
  for (const hour of calendar.hours) {
    for (const minute of calendar.minutes) {
      for (const second of calendar.seconds) {
        const localMs = midnightMs + ((hour * 60 + minute) * 60 + second) * 1e3;
        const [comesBefore, comesAfter] = [localMs - oldOffsetMs < changeMs, localMs - newOffsetMs >= changeMs];
        // At fixed times, a time that happens twice is one slot, and a skipped one falls at the end of the gap.
        if (comesBefore) instants.push(localMs - oldOffsetMs);
        if (comesAfter && !(comesBefore && hasFixedTimes)) instants.push(localMs - newOffsetMs);
        if (!comesBefore && !comesAfter && hasFixedTimes) instants.push(changeMs);
      }
    }
  }
  return instants.sort((a, b) => a - b);
}
