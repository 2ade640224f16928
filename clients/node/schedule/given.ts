// A schedule as a person gives it. Schedulers disagree on some texts, while a text in a ledger has one meaning.
import { ScheduleError } from '../errors.ts';
import { isInterval } from './interval.ts';
import { fromKubernetes, splitZone } from './kubernetes.ts';
import { parseSchedule, type Schedule } from './schedule.ts';

/** Whose reading of five fields counts. */
export type Starter = 'cron' | 'kubernetes';

/** The result's text is for the ledger: `parseSchedule` finds the same slots in it on any host. */
export function givenSchedule(given: string, zoneName: string | null, starter: Starter): Schedule {
  const { zone, text } = splitZone(given.trim());
  if (isInterval(text)) return parseSchedule(text, null);
  if (zone && zoneName && zone !== zoneName)
    throw new ScheduleError('it names another zone than the one given beside it; drop one');
  const fields = text.toUpperCase().split(/\s+/);
  // Cron has no zone before its fields, and no "?".
  if (fields.length === 5 && (starter === 'kubernetes' || zone || text.includes('?')))
    return parseSchedule(fromKubernetes(text), zone ?? zoneName);
  const schedule = parseSchedule(text, zone ?? zoneName);
  const doubt = fields.length === 6 && doubtAbout(fields);
  if (doubt) throw new ScheduleError(doubt);
  return schedule;
}

/** Why robfig/cron, Spring and Quartz may not all run six fields on the same days. */
function doubtAbout(fields: readonly string[]): string | null {
  const [day = '', , weekday = ''] = fields.slice(-3);
  if (/^\*\/(?!1$)/.test(day) && !/^[*?](\/1)?$/.test(weekday))
    return 'schedulers differ on whether both fields of days must match; write "0 3 1-31/2 * FRI" for either, or "Fri *-*-1/2 03:00" for both';
  // They end the week on different days.
  if (/(^|,)\w+\/|\b(0|SUN)-SUN/.test(weekday))
    return 'schedulers differ on these weekdays; list them, as in MON,WED,FRI';
  // Spring skips a month whose last day is such a Sunday, and counts L-30 back into the month before.
  if (/(2[89]|3\d)W|L-(2[89]|3\d)/.test(day))
    return 'schedulers differ on 28W to 31W, and from L-28 on, in short months; write LW, or a plain day';
  return null;
}
