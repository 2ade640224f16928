// The truth matrix again, in simulated time, from the replies that the real daemons gave.
import * as v from 'valibot';
import { expect, test } from 'vitest';
import * as ntpd from '../../../agent/evidence/ntpd/adapter.ts';
import * as ntpdRs from '../../../agent/evidence/ntpd-rs/adapter.ts';
import { PTP4L } from '../../../agent/evidence/ptp4l/adapter.ts';
import * as timesyncd from '../../../agent/evidence/timesyncd/adapter.ts';
import { ptp4lReplayer } from '../../rig/ptp4l.ts';
import { RECORDINGS, recording } from '../../rig/recordings.ts';
import { SimulatedHost } from './simulated-host.ts';

const DAEMONS = {
  ntpsec: { daemon: ntpd.NTPD, pollSeconds: 8, read: ntpd.toDaemonReport },
  'ntpd-rs': {
    daemon: ntpdRs.NTPD_RS,
    pollSeconds: 4,
    read: (text, wallMs) => ntpdRs.toDaemonReport(v.parse(ntpdRs.ObservationSchema, JSON.parse(text)), false, wallMs),
  },
  ptp4l: { daemon: PTP4L, pollSeconds: 1, newReader: ptp4lReplayer },
  timesyncd: {
    daemon: timesyncd.TIMESYNCD,
    pollSeconds: 16,
    read({ NTPMessage }, wallMs) {
      const message = timesyncd.decodeMessage(Buffer.from(NTPMessage, 'hex'));
      return timesyncd.toDaemonReport({ server: '192.0.2.1', pollMs: 16_000, message }, wallMs);
    },
  },
};
const ENDS = {
  'sources-die': 'holdover',
  'card-sources-die': 'holdover',
  'grandmaster-runs-free': 'holdover',
  'syncs-stop': 'holdover',
  // It ends inside the hold-down of ptp4l's step of 37 s.
  'grandmaster-wrong-utc-offset': 'settling',
  'daemon-killed': 'holdover',
  'restarted-with-no-sources': 'holdover',
};

function replay(name) {
  const [id, kind] = Object.entries(DAEMONS).find(([prefix]) => name.startsWith(prefix));
  const { daemon, pollSeconds, read = kind.newReader() } = kind;
  const [first, ...rows] = recording(name);
  let row = first;
  const host = new SimulatedHost({
    ...{ chrony: null, start: new Date(first.wallMs).toISOString() },
    other: () => ({ daemon, report: () => row.reply && read(row.reply, row.wallMs) }),
  });
  const leadMs = host.monotonicMs - first.monotonicMs;
  host.rawMs = first.rawMs + leadMs;
  host.restartAgent({ loseState: true });
  const answers = rows.map((next) => {
    // The simulated clocks also move a little each time that they are read.
    host.pass(next.monotonicMs + leadMs - host.monotonicMs);
    host.rawMs = next.rawMs + leadMs;
    if (Math.abs(next.wallMs - host.wallMs) > 8) host.step(next.wallMs - host.wallMs);
    Object.assign(host, { trueMs: next.trueMs, rtcAheadMs: next.rtc * 1000 - next.trueMs + 1 });
    row = next;
    host.collect();
    return { ...host.health(), at: next.rawMs / 1000, errorMs: Math.abs(next.wallMs - next.trueMs) };
  });
  return { host, answers, pollSeconds, fault: name.slice(id.length + 1), id: daemon.id };
}

test.for(RECORDINGS)('%s', (name) => {
  const { host, answers, pollSeconds, fault, id } = replay(name);
  const wrongAt = answers.find(({ errorMs }) => errorMs > 1000)?.at;
  const blindSeconds = { 'sources-jump': pollSeconds + 2, pause: 3 }[fault] ?? -1;
  const beyondBound = answers.filter(({ safe, errorMs, errorBoundMs }) => safe && errorMs > errorBoundMs + 10);
  expect(beyondBound.filter(({ at }) => !(at >= wrongAt && at <= wrongAt + blindSeconds))).toEqual([]);
  // ntpd-rs does not correct every fault within its recording.
  const ends = ENDS[fault] ?? (answers.at(-1).errorMs > 1000 ? 'untrusted' : 'ok');
  expect(answers.at(-1)).toMatchObject({ state: ends, evidence: id });
  if (fault === 'none' || ENDS[fault] === 'holdover') expect(answers.filter(({ safe }) => !safe)).toEqual([]);
  expect(host.events('pause')).toHaveLength(Number(fault === 'pause'));
});

test('ntpsec is refused minutes before it steps, with the size of the step, which is then known as its own', () => {
  const { host, answers } = replay('ntpsec-sources-jump');
  const warning = answers.find(({ safe }) => !safe);
  expect(warning).toMatchObject({ pendingStepMs: expect.closeTo(-30_000, -2), offsetMs: expect.closeTo(30_000, -2) });
  expect(answers.find(({ state }) => state === 'settling').at - warning.at).toBeGreaterThan(240);
  expect(host.events('step')).toMatchObject([{ cause: 'ntpd' }]);
});

test("timesyncd's step is known as its own, with no journal", () => {
  expect(replay('timesyncd-sources-jump').host.events('step')).toMatchObject([
    { cause: 'timesyncd', sizeMs: expect.closeTo(-30_000, -3) },
  ]);
});
