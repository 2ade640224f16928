// Records the clocks and a daemon's own replies each second, for the tests that replay them.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { askNtpd } from '../../agent/evidence/ntpd/reader.ts';
import { askNtpdRs } from '../../agent/evidence/ntpd-rs/reader.ts';
import { ptp4lLooker, readPtp4l } from '../../agent/evidence/ptp4l/reader.ts';
import { MESSAGE_TYPE } from '../../agent/evidence/timesyncd/adapter.ts';
import { Bus } from '../../agent/evidence/timesyncd/bus.ts';
import { MANAGER } from '../../agent/evidence/timesyncd/reader.ts';
import { rawMs } from './guest.ts';

const PROPERTIES = { NTPMessage: MESSAGE_TYPE, ServerName: 's', ServerAddress: '(iay)', PollIntervalUSec: 't' };

/** All at one moment: a stall between two would look like a step. */
function readClocks(truth) {
  for (;;) {
    const [beforeMs, monotonicMs, wallMs, trueMs] = [
      rawMs(),
      Number(process.hrtime.bigint()) / 1e6,
      Date.now(),
      truth.nowMs(),
    ];
    if (rawMs() - beforeMs < 1) return { rawMs: beforeMs, monotonicMs, wallMs, trueMs };
  }
}

/** Of the looks that wait for a Sync, only the first and the last two say anything. */
function ptp4lLooks(ptpClock) {
  const [look, looks] = [ptp4lLooker({ ptp4lSocket: null, ptpClock, native: true }), []];
  const reader = readPtp4l(async () => looks[looks.push(await look()) - 1]);
  return async () => {
    looks.length = 0;
    await reader.read();
    looks.splice(1, looks.length - 3);
    return looks.map((one) => ({ ...one, replies: one.replies.map((reply) => reply.toString('hex')) }));
  };
}

export function startRecorder(daemon, truth, ptpClock = null) {
  const bus = daemon === 'timesyncd' ? new Bus('/run/dbus/system_bus_socket') : null;
  const ask = {
    ntpsec: () => askNtpd({ host: '127.0.0.1', port: 123 }),
    'ntpd-rs': () => askNtpdRs('/run/ntpd-rs/observe'),
    ptp4l: ptp4lLooks(ptpClock),
    async timesyncd() {
      const bodies = {};
      for (const [name, type] of Object.entries(PROPERTIES))
        bodies[name] = (await bus.property(MANAGER, name, type)).toString('hex');
      return bodies;
    },
  }[daemon];
  const rows = [];
  return {
    async record() {
      const reply = await ask?.().catch(() => null);
      const rtc = Number(readFileSync('/sys/class/rtc/rtc0/since_epoch', 'ascii'));
      rows.push({ ...readClocks(truth), rtc, reply });
    },
    save(name) {
      bus?.close();
      // chronyd itself runs in the tests.
      if (!ask) return;
      mkdirSync('/payload/out', { recursive: true });
      writeFileSync(`/payload/out/${daemon}-${name}.json.gz`, gzipSync(JSON.stringify(rows)));
    },
  };
}
