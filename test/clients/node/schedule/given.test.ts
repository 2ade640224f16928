import { expect, test } from 'vitest';
import { givenSchedule } from '../../../../clients/node/schedule/given.ts';
import { parseSchedule } from '../../../../clients/node/schedule/schedule.ts';

/** The first slots from Sunday 1 March 2026 on, as a host finds them that has only the ledger. */
function recordedSlots(given, starter, count, zoneName: string | null = 'UTC') {
  const { text, zone } = givenSchedule(given, zoneName, starter);
  const schedule = parseSchedule(text, zone);
  let ms = Date.UTC(2026, 2) - 1;
  return Array.from({ length: count }, () => {
    ms = schedule.next(ms);
    return new Date(ms).toISOString().slice(5, 16);
  });
}
const expectDays = (given, starter, days) =>
  expect(recordedSlots(given, starter, days.split(' ').length).map((slot) => slot.slice(0, 5))).toEqual(
    days.split(' '),
  );

// The days are those of robfig/cron 3, which Kubernetes uses.
test.for([
  ['0 4 */2 * 5', '03-01 03-03 03-05 03-06 03-07'],
  ['0 4 */10 * Sun', '03-01 03-08 03-11 03-15'],
  ['0 4 2 * */3', '03-01 03-02 03-04 03-07'],
  ['0 4 ?/10 * 1', '03-01 03-02 03-09 03-11'],
  ['0 4 */1 * 5', '03-06 03-13'],
  ['0 4 2,* * 5', '03-06 03-13'],
  ['0 4 1-31 * 5', '03-01 03-02'],
  ['0 4 * * 1/2', '03-02 03-04 03-06 03-09'],
  ['0 4 * * mon/3,2', '03-02 03-03 03-05 03-09'],
  ['0 4 * * SUN-SUN', '03-01 03-08'],
  ['0 4 15 Jul ?', '07-15 07-15'],
  ['@weekly', '03-01 03-08'],
])('"%s" in a pod runs on %s', ([text, days]) => expectDays(text, 'kubernetes', days));

test('cron starts "0 4 */2 * 5" only on odd Fridays', () => expectDays('0 4 */2 * 5', 'cron', '03-13 03-27 04-03'));

test('what only Kubernetes takes is read its way, also outside a pod', () => {
  const starter = 'cron';
  expect(recordedSlots('20 3 * * ?', starter, 2)).toEqual(['03-01T03:20', '03-02T03:20']);
  expectDays('0 4 ? * 1', starter, '03-02 03-09');
  expect(recordedSlots('CRON_TZ=Asia/Tokyo 0 10 */2 * 1', starter, 2, null)).toEqual(['03-01T01:00', '03-02T01:00']);
  expect(() => givenSchedule('TZ=Asia/Tokyo 0 10 * * *', 'UTC', starter)).toThrow(/another zone/);
});

test.for([
  ['0 4 13 * FRI', '03-06 03-13 03-20'],
  ['0 4 * * */2', '03-01 03-03 03-05 03-07 03-08'],
  ['0 0 3 1 * MON', '06-01 02-01'],
  ['0 0 4 * * */2', '03-01 03-02 03-04 03-06'],
  ['0 0 4 */10 * *', '03-01 03-11'],
  ['0 0 4 * * MON-FRI/2', '03-02 03-04 03-06 03-09'],
  ['0 0 4 1,15 3-12 6#1', '08-01 05-01'],
  ['0 0 4 L * WED', '09-30 03-31'],
  ['0 0 4 27W * ?', '03-27 04-27 05-27 06-26'],
  ['0 0 4 L-27 * *', '03-04 04-03'],
  ['0 0 4 31W * ? *', '03-31 05-29 07-31'],
  ['0 0 4 ? * */2 *', '03-01 03-03 03-05 03-07 03-08'],
  ['Fri *-*-1/2 04:00', '03-13 03-27'],
])('"%s" runs on %s', ([text, days]) => expectDays(text, 'cron', days));

test.for([
  ['0 0 0 */5 Apr,Aug,Oct Mon', /both fields/],
  ['0 0 0 * Feb Mon/2', /list them/],
  ['0 0 0 * * SUN-SUN', /list them/],
  ['0 0 0 ? * 5#2', /write names/],
  ['0 0 0 31W * ?', /short months/],
  ['0 0 0 1,28w * *', /short months/],
  ['0 0 0 L-30 * *', /short months/],
  ['@every 1500ms', /in whole d, h, m and s/],
  ['@every 1M', /an interval is/],
  ['@every 0s', /from 1s/],
  ['@every 367d', /to 366d/],
])('"%s" is refused, whatever starts it', ([text, message]) => {
  for (const starter of ['cron', 'kubernetes'] as const)
    expect(() => givenSchedule(text, 'UTC', starter)).toThrow(message);
});

test("a ledger's six fields keep Spring's meaning, since Java records them", () => {
  expect(parseSchedule('0 0 4 */12 * FRI', 'UTC').next(Date.UTC(2026, 3))).toBe(Date.UTC(2026, 4, 1, 4));
});

test('an interval has the same slots in every zone, counted from 1970', () => {
  const noon = Date.parse('2026-03-29T12:00Z');
  for (const text of ['@every 1h30m', 'CRON_TZ=Asia/Kolkata @every 90m']) {
    const { previous, next, zone } = givenSchedule(text, 'Asia/Kolkata', 'kubernetes');
    expect([previous(noon), previous(noon - 1), next(noon), zone]).toEqual([noon, noon - 54e5, noon + 54e5, 'UTC']);
  }
});
