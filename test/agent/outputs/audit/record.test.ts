import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { CollectorStatus } from '../../../../agent/collector-status.ts';
import { AuditFiles } from '../../../../agent/outputs/audit/files.ts';
import { Intervals } from '../../../../agent/outputs/audit/intervals.ts';
import { Recorder } from '../../../../agent/outputs/audit/recorder.ts';
import { formatLine, parseLine } from '../../../../agent/store/audit-format.ts';
import { check } from '../../../rig/fuzz.ts';
import { createJournal } from '../../../rig/journal.ts';
import { test } from '../../../rig/test.ts';
import { auditLines } from '../../../tools/audit/recorded-host.ts';
import { BEGAN_MS, DAY_MS, NO_PAST, spanAt, writeRecord } from './long-record.ts';

const ALL = [-Infinity, Infinity];
async function linesOf(files) {
  const lines = [];
  for await (const part of files) lines.push(...part);
  return lines;
}
const bytesIn = (folder) => readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
const audit = (lines, fromMs, toMs) => auditLines(lines, { fromMs, toMs });

test('a healthy day takes 13 kB, and a request for one is answered with that day', async ({ rig }) => {
  await writeRecord(rig.folder, 40);
  expect(bytesIn(rig.folder)).toBeLessThan(40 * 13_000);
  const files = new AuditFiles(rig.folder);
  const day = [BEGAN_MS + 20 * DAY_MS, BEGAN_MS + 21 * DAY_MS];
  const lines = await linesOf(files.read(day, null));
  expect([lines.length < 101, audit(lines, ...day).result]).toEqual([true, 'within']);

  const again = [];
  for await (const part of files.read(day, null)) again.push(part);
  expect([again.flat(), again.length < 5]).toEqual([lines, true]);
});

test('a clock that flaps for ever keeps 300 days in 8 MiB', async ({ rig }) => {
  const source = '2001:0db8:1234:5678:9abc:def0:1234:5678';
  await writeRecord(rig.folder, 40, (index) => ({
    ...{
      boundMs: index % 2 ? 12.345 : 12_345.678,
      leastMs: 1234.567,
      offsetMs: -1234.567,
      evidence: 'timesyncd',
      source,
    },
    state: index % 2 ? 'ok' : 'untrusted',
  }));
  expect(bytesIn(rig.folder) * 7.5).toBeLessThan(127 << 16);
});

test('the oldest file goes, and no other file of the folder', async ({ rig }) => {
  for (let number = 1; number <= 128; number++)
    rig.file(`audit-${String(number).padStart(6, '0')}.log`, 'x'.repeat(65_536));
  rig.file('audit-000001.log.bak', '');
  await new AuditFiles(rig.folder).write('open');
  const names = readdirSync(rig.folder).sort();
  expect([...names.slice(0, 2), names.at(-1)]).toEqual([
    'audit-000001.log.bak',
    'audit-000002.log',
    'audit-000129.log',
  ]);
});

test('a request is given the later line that takes a pass back, from whichever file', async ({ rig }) => {
  const lastIndex = 30 * 288 - 10;
  await writeRecord(rig.folder, 30, (index) =>
    index === lastIndex ? { boundMs: 500, leastMs: 400, since: DAY_MS } : {},
  );
  const files = new AuditFiles(rig.folder);
  for (const [day, result] of [
    [0.5, 'within'],
    [2, 'not_proved'],
  ]) {
    const range = [BEGAN_MS + day * DAY_MS, BEGAN_MS + (day + 0.1) * DAY_MS];
    expect(audit(await linesOf(files.read(range, null)), ...range).result).toBe(result);
  }
});

test('an excursion is on the disk at once, and a line that a crash cut short spoils no other', async ({ rig }) => {
  const status = new CollectorStatus('audit');
  const first = new Recorder(rig.folder, 'first', status);
  for (let index = 0; index < 20; index++) first.add(spanAt(index, 1000, index === 19 ? { boundMs: 30_000 } : {}));
  const path = join(rig.folder, 'audit-000001.log');
  await expect.poll(() => readFileSync(path, 'utf8'), { timeout: 60_000 }).toContain(' 30000 ');
  await first.save();

  appendFileSync(path, '1 first 2 17');
  const second = new Recorder(rig.folder, 'second', status);
  second.add(spanAt(30, 1000));
  await second.save();
  const record = (await linesOf(new AuditFiles(rig.folder).read(ALL, null))).map(parseLine);
  expect(record.map((interval) => interval?.boundMs)).toEqual([4.213, 30_000, undefined, 4.213]);
});

test('a full disk is reported, loses nothing for days, and then leaves a gap', async ({ rig }) => {
  const path = join(rig.folder, 'audit-000001.log');
  symlinkSync('/dev/full', path);
  const status = new CollectorStatus('audit');
  const recorder = new Recorder(rig.folder, 'run', status);
  const run = async (fromDay, toDay) => {
    for (let index = fromDay * 288; index < toDay * 288; index++) recorder.add(spanAt(index, 300_000));
    await recorder.save();
  };
  await run(0, 3);
  expect(status.fault.message).toMatch(/cannot write the audit record in .*ENOSPC/);
  const days = [BEGAN_MS, BEGAN_MS + 3 * DAY_MS];
  expect(audit(await linesOf(recorder.read(days)), ...days).result).toBe('within');

  await run(3, 6);
  rmSync(path);
  await run(6, 7);
  await run(7, 8);
  const { periods } = audit(await linesOf(recorder.read(ALL)), BEGAN_MS, BEGAN_MS + 8 * DAY_MS);
  expect([status.up, periods.map(({ reasons }) => reasons.join())]).toEqual([true, ['', 'unconfirmed,damaged', '']]);
});

test('the record goes on after its folder has been emptied', async ({ rig }) => {
  mkdirSync(rig.stateDir);
  const recorder = new Recorder(rig.stateDir, 'run', new CollectorStatus('audit'));
  for (let index = 0; index < 60; index++) {
    recorder.add(spanAt(index, 300_000));
    await recorder.save();
    if (index === 30) rmSync(join(rig.stateDir, 'audit-000001.log'));
  }
  const { periods } = audit(await linesOf(recorder.read(ALL)), BEGAN_MS, BEGAN_MS + 59 * 300_000);
  expect(periods.map(({ kind }) => kind)).toEqual(['gap', 'within']);
});

test("a source's name stays one word", () => {
  const intervals = new Intervals('run', NO_PAST);
  intervals.add(spanAt(0, 1000, { source: `a b\n<é>${'x'.repeat(99)}` }));
  expect(parseLine(formatLine(intervals.open)).source).toBe(`a_b____${'x'.repeat(32)}`);
});

test.for([
  [0.1, 0.1],
  [0.100_000_1, 0.101],
  [0.0999, 0.1],
  [0.000_01, 0.001],
  [4.213, 4.213],
])('a bound of %d ms is kept as %d, and the least is never rounded up', ([ms, kept]) => {
  const intervals = new Intervals('run', NO_PAST);
  intervals.add(spanAt(0, 1000, { boundMs: ms, leastMs: ms }));
  const { boundMs, leastMs } = parseLine(formatLine(intervals.open));
  expect([boundMs, leastMs <= ms, leastMs > ms - 0.001]).toEqual([kept, true, true]);
});

test('a bound that passes 1 ms at every poll leaves an excursion its sharp edges', () => {
  const [intervals, lines] = [new Intervals('run', NO_PAST), []];
  for (let index = 0; index < 3000; index++) {
    const isWrong = index === 2000;
    const ended = intervals.add(
      spanAt(index, 10_000, isWrong ? { boundMs: 500, leastMs: 400 } : { boundMs: 0.5 + (index % 2) }),
    );
    if (ended) lines.push(formatLine(ended));
  }
  expect(audit(lines, BEGAN_MS, BEGAN_MS + 2500 * 10_000).excursionMs).toBe(10_000);
});

test('a request with no end is given all later lines, even those that a wrong clock dated earlier', async ({ rig }) => {
  const rolledBack = { unixLeadMs: BEGAN_MS - 100 * DAY_MS };
  await writeRecord(rig.folder, 20, (index) => (index > 288 ? rolledBack : {}));
  const files = new AuditFiles(rig.folder);
  const all = await linesOf(files.read(ALL, null));
  expect(await linesOf(files.read([parseLine(all[50]).startMs + 1, Infinity], null))).toEqual(all.slice(50));
});

const [OLD, BETWEEN, NEW] = ['a', 'b', 'c'].map((digit) => digit.repeat(32));
const HOUR_MS = 3600_000;
test.concurrent.for([
  ['went down with the agent', [[OLD, HOUR_MS + 20_000]], ['shutdown', 'off', 'start_up']],
  ['ran on without the agent', [[OLD, 5 * HOUR_MS]], ['unconfirmed', 'not_recorded', 'off', 'start_up']],
  [
    'had a boot without the agent',
    [
      [OLD, HOUR_MS],
      [BETWEEN, 1000],
    ],
    ['unconfirmed', 'not_recorded', 'start_up'],
  ],
  ['keeps no journal of its last boot', [], ['unconfirmed', 'not_recorded', 'start_up']],
  ["shows only the agent's user its own entries", [[OLD, HOUR_MS, 999]], ['unconfirmed', 'not_recorded', 'start_up']],
])('a day with no record, by the real journal of a machine that %s', async ([, boots, reasons], { rig }) => {
  const journal = await createJournal(rig);
  await journal.write(
    [...boots, [NEW, 1000]].map(([_BOOT_ID, upMs, _UID = 0]) => ({
      _BOOT_ID,
      _UID,
      __MONOTONIC_TIMESTAMP: upMs * 1000,
      MESSAGE: 'x',
    })),
  );
  const settings = { journal: true, journalDir: journal.folder };
  const run = async (runId, changesAt) => {
    const recorder = new Recorder(rig.folder, runId, new CollectorStatus('audit'), settings);
    for (let index = 0; index < 60; index++) recorder.add(spanAt(index, 60_000, changesAt(index)));
    await recorder.save();
    return linesOf(recorder.read(ALL));
  };
  await run('first', () => ({ bootId: OLD }));
  const starting = { isStartUp: true, blind: 'no_bound' };
  const lines = await run('second', (index) => ({
    bootId: NEW,
    unixLeadMs: BEGAN_MS + DAY_MS,
    ...(index === 0 && starting),
  }));
  const { periods } = audit(lines, BEGAN_MS, BEGAN_MS + DAY_MS + HOUR_MS / 2);
  expect(periods.flatMap((period) => period.reasons)).toEqual(reasons);
});

test('every figure is read back as it was written', () => {
  const figure = fc.oneof(
    fc.integer().map((us) => us / 1e3),
    fc.double({ noNaN: true, min: -1e25, max: 1e25 }),
  );
  check(
    fc.property(figure, (offsetMs) => {
      const intervals = new Intervals('run', NO_PAST);
      intervals.add(spanAt(0, 1000, { offsetMs }));
      expect(parseLine(formatLine(intervals.open))).toMatchObject({ offsetMs: offsetMs + 0, evidence: 'chrony' });
    }),
  );
});
