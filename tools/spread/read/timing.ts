import { UsageError } from '../../../base/errors.ts';
import { parseExpression } from '../../../clients/node/schedule/expression.ts';
import type { JavaDialect } from '../../../clients/node/schedule/java-cron.ts';
import { zoneNamed } from '../../../clients/node/schedule/zone.ts';
import { readFlag } from '../../flag-values.ts';
import type { Job } from '../job.ts';

export type Timing = Pick<Job, 'schedule' | 'expression' | 'zone' | 'spots' | 'hold'>;

export const NO_TIME_OF_DAY = { expression: null, zone: null, spots: [], hold: 'no_time_of_day' } as const;
const LONGEST = 500;

/** What a job's schedule says of it. `start` is the schedule's offset in its file, and `label` names it in an error. */
export function readTiming(label: string, schedule: string, start: number, dialect: JavaDialect | null): Timing {
  if (schedule.toLowerCase() === '@reboot') return { ...NO_TIME_OF_DAY, schedule };
  const expression = readFlag(label, schedule, () => {
    if (schedule.length > LONGEST) throw new UsageError(`a schedule has at most ${LONGEST} characters`);
    return parseExpression(schedule, dialect);
  });
  const { zone } = expression.calendar;
  if (zone) zoneNamed(zone);
  const spots = [{ start, end: start + schedule.length, expression }];
  const isRandom = expression.dialect === 'cron' && schedule.includes('~');
  return { schedule, expression, zone, spots, ...(isRandom && { hold: 'random_time' }) };
}
