import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';
import { parseSchedule, slotOf } from '../../../clients/node/schedule/schedule.ts';
import { ROOT } from '../../rig/root.ts';
import { test } from '../../rig/test.ts';
import { readyPython } from './setup.ts';

const DAY_MS = 86_400_000;
/** Gaps and repeats of an hour, of half an hour, at midnight, and of a whole day. */
const CHANGES = {
  'Europe/Berlin': ['2024-03-31', '2024-10-27'],
  'America/New_York': ['2024-03-10', '2024-11-03'],
  'Australia/Lord_Howe': ['2024-04-07', '2024-10-06'],
  'America/Santiago': ['2024-04-07', '2024-09-08'],
  'America/Nuuk': ['2024-03-31', '2024-10-27'],
  'Pacific/Apia': ['2011-12-30'],
  'Asia/Kathmandu': ['2024-02-29'],
};

test("Python's slots are those of `run`, around each slot and each change of daylight saving", () => {
  const cases = [];
  function add(name, args, schedule, fromMs) {
    for (let [slotMs, count] = [schedule.next(fromMs), 0]; count < 5; count++) {
      const halfMs = (schedule.next(slotMs) - slotMs) / 2;
      for (const byMs of [-60_001, -60_000, -1, 0, halfMs - 1, halfMs, 3599_000])
        cases.push({ input: [name, args, slotMs + byMs], slotMs: slotOf(schedule, slotMs + byMs) });
      slotMs = schedule.next(slotMs);
    }
  }
  for (const [zone, days] of Object.entries(CHANGES)) {
    for (const at of ['00:00', '0:30', '01:45', '02:00', '02:15:30', '03:00', '23:30']) {
      const [hour, minute, second = 0] = at.split(':').map(Number);
      const schedule = parseSchedule(`${second} ${minute} ${hour} * * *`, zone);
      for (const day of days) add('daily_slot', [at, zone], schedule, Date.parse(day) - 2 * DAY_MS);
    }
  }
  for (const seconds of [1, 7, 120, 5400, 7 * 86_400]) {
    const periodMs = seconds * 1000;
    const previous = (ms) => ms - (ms % periodMs);
    add('interval_slot', [seconds], { previous, next: (ms) => previous(ms) + periodMs }, Date.UTC(2026, 2, 10));
  }
  const input = JSON.stringify(cases.map((each) => each.input));
  const slots = JSON.parse(execFileSync(readyPython(), [`${ROOT}test/clients/python/slots.py`], { input }));
  expect(cases.filter(({ slotMs }, index) => slots[index] !== slotMs)).toEqual([]);
});
