// A schedule as a person gives it. Schedulers disagree on some texts, while a text in a ledger has one meaning.
import { ScheduleError } from '../errors.ts';
import { fromKubernetes, splitZone } from './kubernetes.ts';
import { parseSchedule, type Schedule } from './schedule.ts';

/** What reads the same five fields, and starts the job. Null if nothing does. */
export type Starter = 'cron' | 'kubernetes' | null;

/** The result's text is for the ledger: `parseSchedule` finds the same slots in it on any host. */
export function givenSchedule(given: string, zoneName: string | null, starter: Starter): Schedule {
  const { zone, text } = splitZone(given.trim());
  if (zone && zoneName && zone !== zoneName)
    throw new ScheduleError('it names another zone than the one given beside it; drop one');
  const fields = text.toUpperCase().split(/\s+/);
  // Cron has no zone before its fields, and no "?".
  if (fields.length === 5 && (starter === 'kubernetes' || zone || text.includes('?')))
    return parseSchedule(fromKubernetes(text), zone ?? zoneName);
  const schedule = parseSchedule(text, zone ?? zoneName);
  const doubt = (fields.length === 6 || (fields.length === 5 && !starter)) && doubtAbout(fields);
  if (doubt) throw new ScheduleError(doubt);
  return schedule;
}

/** Why cron, robfig/cron, Spring and Quartz may not all run it on the same days. */
function doubtAbout(fields: readonly string[]): string | null {
  const [day = '', , weekday = ''] = fields.slice(-3);
  const hasSeconds = fields.length === 6;
  const namesBoth = [day, weekday].every((field) => !/^[*?](\/1)?$/.test(field));
  // Of those that take L, W and #, only Spring takes both fields.
  if (namesBoth && (hasSeconds ? !/[LW]/.test(day) && !/[L#]/.test(weekday) : (day + weekday).includes('*')))
    return 'schedulers differ on whether both fields of days must match; write "0 3 1-31/2 * FRI" for either, or "Fri *-*-1/2 03:00" for both';
  // They end the week on different days, and Spring begins it on Monday.
  if (/(^|,)\w+\/|\b(0|SUN)-SUN/.test(weekday) || (hasSeconds && /(^|,)\*?\/(?!1$)/.test(weekday)))
    return 'schedulers differ on these weekdays; list them, as in MON,WED,FRI';
  // Spring skips a month whose last day is such a Sunday, and counts L-30 back into the month before.
  if (/(2[89]|3\d)W|L-(2[89]|3\d)/.test(day))
    return 'schedulers differ on 28W to 31W, and from L-28 on, in short months; write LW, or a plain day';
  return null;
}
