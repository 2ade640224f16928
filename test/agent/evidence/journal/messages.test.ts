import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseEntry } from '../../../../agent/evidence/journal/entry.ts';
import { readMessage } from '../../../../agent/evidence/journal/messages.ts';
import { provenSender } from '../../../../agent/evidence/journal/senders.ts';
import { lineSplitter } from '../../../../base/process/lines.ts';
import { check, checkParser, damaged } from '../../../rig/fuzz.ts';

const step = (sizeMs, proof = true) => ({ kind: 'step', sizeMs: expect.closeTo(sizeMs, 3), proof });
const correction = (sizeMs) => ({ kind: 'correction', sizeMs });
const hint = (direction) => ({ kind: 'step_hint', direction });
const [lost, selected, started] = ['source_lost', 'source_selected', 'daemon_started'].map((kind) => ({ kind }));

test.for([
  ['chronyd', 'System clock was stepped by -30.000384 seconds', step(-30_000.384)],
  ['chronyd', '2026-12-25T10:49:04Z System clock was stepped by 1.5 seconds', step(1500)],
  ['chronyd', 'System clock wrong by 62.300148 seconds, adjustment started', correction(62_300.148)],
  ['chronyd', 'System clock wrong by -2.000000 seconds', correction(-2000)],
  ['chronyd', 'System clock wrong by -2.000000 seconds (step)', step(-2000)],
  ['chronyd', 'System clock wrong by -2.000000 seconds (ignored)', null],
  ['chronyd', "System's initial offset : 3.000000 seconds fast of true (step)", step(-3000)],
  ['chronyd', "System's initial offset : 3.000000 seconds slow of true (slew)", correction(3000)],
  ['chronyd', 'Making a slew of 2.000000', correction(-2000)],
  ['chronyd', 'Backward time jump detected!', hint(-1), 'unknown'],
  ['chronyd', 'System clock was stepped for leap second', hint(0), 'leap_second'],
  ['chronyd', 'System time set from RTC', hint(0)],
  ['chronyd', 'RTC wrong by 4.000 seconds (step)', null],
  ['chronyd', 'Could not step system clock', null],
  ['chronyd', 'Adjustment of 30.000 seconds exceeds the allowed maximum of 1.000 seconds (ignored) ', null],
  ['chronyd', "Can't synchronise: no selectable sources (2 unreachable sources)", lost],
  ['chronyd', 'Selected source 10.0.0.1 (ntp.example.com)', selected],
  ['chronyd', 'chronyd version 4.3 starting (+CMDMON +NTP)', started],
  ['timesyncd', '  adjust (jump): -0.512 sec', step(-512)],
  [
    'timesyncd',
    'System clock time unset or jumped backwards, restoring from recorded timestamp: Fri 2026-12-25',
    hint(1),
  ],
  ['timesyncd', 'Initial clock synchronization to Fri 2026-12-25 10:00:00.1 UTC.', hint(0)],
  ['timesyncd', 'Timed out waiting for reply from [2001:db8::1]:123 (ntp.example.com).', lost],
  ['timesyncd', 'Contacted time server 10.0.0.1:123 (ntp.example.com).', selected],
  ['timedated', 'Changed local time to Fri Dec 25 10:00:00 2026', hint(0)],
  ['timedated', "Changed time zone to 'Europe/Berlin' (CET).", null],
  ['ntpd', '0.0.0.0 c61c 0c clock_step +0.300000 s', step(300)],
  ['ntpd', 'PROTO: 0.0.0.0 c612 02 spike_detect -0.300000 s', null],
  [
    'ntpd',
    '0.0.0.0 0617 07 panic_stop +2000 s; set clock manually within 1000 s.',
    { kind: 'daemon_gave_up', sizeMs: 2e6 },
  ],
  ['ntpd', 'CLOCK: Panic: offset too big: -2000.004', { kind: 'daemon_gave_up', sizeMs: -2_000_004 }],
  [
    'ntpd-rs',
    'ERROR Unusually large clock step suggested, please manually verify',
    { kind: 'daemon_gave_up', sizeMs: null },
  ],
  ['ntpd', 'CLOCK: time stepped by -0.300000', step(-300)],
  ['ntpd', 'time reset -0.300000 s', step(-300)],
  ['ntpd', 'CLOCK: time slew +0.020000 s', correction(20)],
  ['ntpd', '0.0.0.0 0618 08 no_sys_peer', lost],
  ['ntpd', 'INIT: ntpd ntpsec-1.2.2: Starting', started],
  ['ntpdate', 'step time server 2001:db8::1 offset -3021.868977 sec', step(-3_021_868.977, false)],
  ['ntpdate', 'adjust time server 10.0.0.1 offset 0.012000 sec', correction(12)],
  ['ntpd-rs', 'INFO ntp_proto::algorithm::kalman: Jumped offset by -25.5ms', step(-25.5)],
  ['ntpd-rs', 'No consensus on current time', lost],
  ['phc2sys', '[412.1] CLOCK_REALTIME phc offset  37000000000 s1 freq -1200 delay 500', step(-37_000, false)],
  ['phc2sys', '[413.1] CLOCK_REALTIME phc offset        12 s2 freq -1200 delay 500', null],
  ['journald', 'Time jumped backwards, rotating.', hint(-1), 'unknown'],
  ['resolved', 'Clock change detected. Flushing caches.', hint(0), 'unknown'],
  ['systemd', 'System time before build time, advancing clock.', hint(1), 'unknown'],
  ['kernel', 'Clock: inserting leap second 23:59:60 UTC', step(-1000, false), 'leap_second'],
  [
    'kernel',
    "clocksource: timekeeping watchdog on CPU1: Marking clocksource 'tsc' as unstable because the skew is too large:",
    { kind: 'clocksource' },
    'unknown',
  ],
  ['kernel', 'clocksource: Marking clocksource tsc unstable due to frequency skew', { kind: 'clocksource' }, 'unknown'],
  ['kernel', 'clocksource: Switched to clocksource tsc', null],
  ['audit', 'TIME_INJOFFSET sec=-16 nsec=124887145', step(-15_875.113, false), 'unknown'],
])('%s: %s', ([sender, message, meaning, cause = sender]) => {
  expect(readMessage(sender, message)).toEqual(meaning && { meaning, cause, form: expect.any(String) });
});

test.for([
  [{ unit: 'chrony.service', uid: '102', command: 'chronyd' }, 'chronyd'],
  [{ unit: 'chronyd.service' }, 'chronyd'],
  [{ unit: 'session-3.scope', uid: '0', command: 'chronyd' }, 'chronyd'],
  [{ unit: 'session-3.scope', uid: '0', command: 'logger' }, null],
  [{ unit: 'user@1000.service', uid: '1000', command: 'chronyd' }, null],
  [{ unit: 'not-chrony.service' }, null],
  [{}, null],
  [{ identifier: 'kernel', transport: 'kernel' }, 'kernel'],
  [{ identifier: 'kernel', transport: 'syslog', uid: '0' }, null],
  [{ identifier: 'audit', transport: 'syslog', uid: '0' }, null],
])('%j is proved to be from %s', ([origin, sender]) => {
  expect(provenSender({ identifier: 'chronyd', ...origin })).toBe(sender);
});

const ENTRY = {
  __CURSOR: 's=1;i=2',
  _BOOT_ID: 'b',
  __MONOTONIC_TIMESTAMP: '21383681',
  __REALTIME_TIMESTAMP: '1798195907198121',
  MESSAGE: 'hello',
};
const entryWith = (fields) => parseEntry(JSON.stringify({ ...ENTRY, ...fields }));

test('a message in bytes loses its colours, and a repeated trusted field is not believed', () => {
  expect(entryWith({ MESSAGE: [...Buffer.from('\x1b[32mhello\x1b[0m')], _UID: ['0', '1000'] })).toMatchObject({
    message: 'hello',
    monotonicMs: 21_383.681,
    uid: undefined,
  });
});

test.for([{ MESSAGE: null }, { MESSAGE: ['a', 'b'] }, { __MONOTONIC_TIMESTAMP: '' }, { __CURSOR: '--file=/x y' }])(
  'an entry with %j is skipped',
  (fields) => {
    expect(entryWith(fields)).toBeNull();
  },
);

test('a damaged entry is skipped, or has finite stamps', () => {
  const lines = fc.oneof(damaged(Buffer.from(JSON.stringify(ENTRY))).map(String), fc.json());
  const fieldsOf = (entry) => entry && [entry.wallMs, entry.monotonicMs, entry.message];
  checkParser(JSON.stringify(ENTRY), (line) => fieldsOf(parseEntry(line)), lines);
});

test('lines come out whole however the bytes are cut, and an overlong one is counted once', () => {
  const text = Buffer.from(`één\n${'x'.repeat(50)}\n\ntwo\ncut sho`);
  check(
    fc.property(fc.uniqueArray(fc.nat(text.length)), (cuts) => {
      const heard = [];
      const split = lineSplitter(10, { line: (line) => heard.push(line), overlong: () => heard.push(null) });
      [0, ...cuts.sort((a, b) => a - b)].forEach((start, index) => void split(text.subarray(start, cuts[index])));
      expect(heard).toEqual(['één', null, '', 'two']);
    }),
  );
});

test("ptp4l's step may be of a network card, so it counts only beside the sentinel", () => {
  const line = '[106.819] master offset 1998795607 s1 freq +1000000 path delay    159173';
  expect(readMessage('ptp4l', line, true)).toMatchObject({ cause: 'ptp4l', meaning: step(-1998.796, false) });
  expect(readMessage('ptp4l', line)).toBeNull();
});
