import { describe, expect } from 'vitest';
import { parseSchedule, slotOf } from '../../../../clients/node/schedule/schedule.ts';
import { runProcess } from '../../../rig/process.ts';
import { test } from '../../../rig/test.ts';

const iso = (ms) => new Date(ms).toISOString().replace(/(:00)?\.000Z/, 'Z');
const slot = (schedule, start, zone = 'UTC') => iso(slotOf(parseSchedule(schedule, zone), Date.parse(start)));

function instants(text, zone, from, count) {
  const schedule = parseSchedule(text, zone);
  let ms = Date.parse(from);
  return Array.from({ length: count }, () => {
    ms = schedule.next(ms);
    expect(schedule.previous(ms)).toBe(ms);
    return iso(ms);
  });
}

describe.for([
  ['0 3 * * *', '* * * * *', '30 2 * * *', '30 * * * *'],
  ['*-*-* 03:00', 'minutely', '02:30', '*:30'],
])('the slot of "%s" and its kin', ([daily, minutely, atHalfPastTwo, hourly]) => {
  test.for([
    ['on time', '2026-03-10T03:00:01Z', '2026-03-10T03:00Z'],
    ['on a host 30 s behind, or after a rollback', '2026-03-10T02:59:30Z', '2026-03-10T03:00Z'],
    ['on a host 30 s ahead', '2026-03-10T03:00:30Z', '2026-03-10T03:00Z'],
    ['a whole minute early', '2026-03-10T02:59:00Z', '2026-03-10T03:00Z'],
    ['earlier than that', '2026-03-10T02:58:59Z', '2026-03-09T03:00Z'],
    ['hours late', '2026-03-10T22:40:00Z', '2026-03-10T03:00Z'],
  ])('%s', ([, start, expected]) => {
    expect(slot(daily, start)).toBe(expected);
  });

  test('has an allowance of half a short period', () => {
    const starts = ['11:59:30', '12:00:00', '12:00:29.999', '12:00:30'];
    expect(starts.map((time) => slot(minutely, `2026-03-10T${time}Z`).slice(11))).toEqual([
      '12:00Z',
      '12:00Z',
      '12:00Z',
      '12:01Z',
    ]);
  });

  test('is one slot when its local time happens twice', () => {
    for (const start of ['2026-10-25T02:30+02:00', '2026-10-25T02:30+01:00'])
      expect(slot(atHalfPastTwo, start, 'Europe/Berlin')).toBe('2026-10-25T00:30Z');
  });

  test("falls at the gap's end when its local time is skipped", () => {
    expect(instants(atHalfPastTwo, 'Europe/Berlin', '2026-03-28T12:00Z', 2)).toEqual([
      '2026-03-29T01:00Z',
      '2026-03-30T00:30Z',
    ]);
  });

  test.for(['2026-03-28T23:00Z', '2026-10-24T23:00Z'])(
    'keeps its rhythm through the change after %s if it runs every hour',
    (from) => {
      const times = instants(hourly, 'Europe/Berlin', from, 4).map((time) => time.slice(11));
      expect(times).toEqual(['23:30Z', '00:30Z', '01:30Z', '02:30Z']);
    },
  );
});

// Berlin repeats 02:00 to 03:00 in October, and skips it in March. cron goes by the first character of a field.
// The counts for a step with no end are Spring's and robfig/cron's, unless the step leaves one time.
test.for([
  ['*/15 1-3 * * *', 16, 8],
  ['0 */15 1-3 * * *', 16, 8],
  ['30 */2 * * *', 13, 11],
  ['0,30 1-3 * * *', 6, 4],
  ['0-59/30 1-3 * * *', 6, 4],
  ['0 0/30 1-3 * * *', 8, 4],
  ['0 5/15 1-3 ? * *', 16, 8],
  ['0/30 2 * * *', 4, 0],
  ['0 30 0/2 * * *', 13, 11],
  ['0 30 2/24 * * *', 1, 1],
  ['0 0/60 2 * * *', 1, 1],
])('"%s" has %i slots on the long day, and %i on the short one', ([text, long, short]) => {
  const count = (from, to) => new Set(instants(text, 'Europe/Berlin', from, 20).filter((time) => time < to)).size;
  expect([count('2026-10-24T21:59Z', '2026-10-25T23'), count('2026-03-28T22:59Z', '2026-03-29T22')]).toEqual([
    long,
    short,
  ]);
});

test.for([
  ['0 0 * * *', 'America/Santiago', '2026-09-05T12:00Z', ['2026-09-06T04:00Z', '2026-09-07T03:00Z']],
  ['15 2 * * *', 'Australia/Lord_Howe', '2026-10-03T00:00Z', ['2026-10-03T15:30Z', '2026-10-04T15:15Z']],
  ['0 0 13 * fri', 'UTC', '2026-01-09T12:00Z', ['2026-01-13T00:00Z', '2026-01-16T00:00Z']],
  ['0 0 */2 * 5', 'UTC', '2026-01-01T12:00Z', ['2026-01-09T00:00Z', '2026-01-23T00:00Z']],
  ['0 0 29 2 *', 'UTC', '2026-01-01T00:00Z', ['2028-02-29T00:00Z', '2032-02-29T00:00Z']],
  ['0 12 * * 7', 'Asia/Kolkata', '2026-01-01T00:00Z', ['2026-01-04T06:30Z', '2026-01-11T06:30Z']],
  ['@monthly', 'UTC', '2026-01-01T00:00Z', ['2026-02-01T00:00Z', '2026-03-01T00:00Z']],
  ['@weekly', 'UTC', '2026-01-01T00:00Z', ['2026-01-04T00:00Z', '2026-01-11T00:00Z']],
  ['0~30 3 ~ * *', 'UTC', '2026-01-01T12:00Z', ['2026-02-01T03:00Z', '2026-03-01T03:00Z']],
  ['*/20 * * * * *', 'UTC', '2026-01-01T00:00Z', ['2026-01-01T00:00:20Z', '2026-01-01T00:00:40Z']],
])('%s in %s', ([text, zone, from, expected]) => {
  expect(instants(text, zone, from, 2)).toEqual(expected);
});

test.for([
  ...['hourly', 'daily', 'weekly', 'monthly', 'quarterly', 'semiannually', 'yearly', 'daily Asia/Tokyo'],
  ...[
    'Mon..Fri 09:00',
    'Sat,Sun *-*-* 8,20:15:30',
    'mon-wed,Friday',
    '*:0/15',
    '*:*:0/20',
    '*-*-1..7 4:00',
    'Mon *-05~07/1',
    '*-02~03',
    '*-*~01 23:59',
  ],
  ...['semi-annually', 'bi-annually', '3:00:00.000', '*:*:10.000/20.000', '27..33-01-01'],
  ...['2027..2040-01/6-01', '03-05 08:05 UTC', '9..17/4:30', 'Fri *-*-13 12:00 America/New_York'],
])('"%s" gives the instants that systemd does', async (text, { rig }) => {
  const args = ['calendar', '--iterations=6', '--base-time=2026-01-10 10:07:01 UTC', text];
  const { stdout } = await runProcess(rig.program('systemd-analyze'), args, { env: { TZ: 'UTC' } });
  const theirs = [...stdout.matchAll(/(?:elapse|#\d): \w+ (\S+) (\S+) UTC/g)].map(([, day, time]) =>
    iso(Date.parse(`${day}T${time}Z`)),
  );
  expect(instants(text, /[A-Z][a-z]+\/|UTC/.test(text) ? null : 'UTC', '2026-01-10T10:07:01Z', 6)).toEqual(theirs);
});

test.for([
  ['', /write it as in a crontab/],
  ['* * * *', /write it as in a crontab/],
  ['every day', /write it as in a crontab/],
  ['61 * * * *', /minute/],
  ['0 0 L * *', /extensions/],
  ['0 3 * * * root', /five fields/],
  ['@reboot', /nicknames that name a time/],
  ['25:00', /"25" is no hour/],
  ['*:0/0', /is no minute/],
  ['daily Mars/Olympus', /is no time zone/],
])('"%s" is refused', ([text, message]) => {
  expect(() => parseSchedule(text, null)).toThrow(message);
});
