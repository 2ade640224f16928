// "@every 10m". Its slots are counted from 1970, so that all hosts have the same ones.
import { ScheduleError } from '../errors.ts';

const UNIT_MS: Readonly<Record<string, number>> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };
const LONGEST_MS = 366 * 86_400_000;

export const isInterval = (text: string): boolean => /^\s*@every\b/i.test(text);

export function intervalSchedule(text: string) {
  const period = /^\s*@every\s+((?:\d+[dhms])+)\s*$/i.exec(text)?.[1] ?? '';
  let periodMs = 0;
  // An "M" may mean months, and is no unit here.
  for (const [, count, unit = ''] of period.matchAll(/(\d+)(\D)/g)) periodMs += Number(count) * Number(UNIT_MS[unit]);
  if (!(periodMs >= 1000 && periodMs <= LONGEST_MS))
    throw new ScheduleError('an interval is from 1s to 366d, in whole d, h, m and s, such as 10m or 1h30m');
  const previous = (ms: number) => Math.floor(ms / periodMs) * periodMs;
  return { text: `@every ${period}`, zone: 'UTC', previous, next: (ms: number) => previous(ms) + periodMs };
}
