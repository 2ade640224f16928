import { closeSync } from 'node:fs';
import { Fault } from '../../../base/fault.ts';
import type { KernelProbe } from '../../clock/reader.ts';
import { loadLibc, O_CLOEXEC, O_NONBLOCK } from '../../process/libc.ts';
import type { KernelDiscipline } from '../../verdict/state.ts';

const CLOCK_REALTIME = 0;
const CLOCK_MONOTONIC = 1;
const CLOCK_MONOTONIC_RAW = 4;
const TFD_TIMER_ABSTIME = 1;
const TFD_TIMER_CANCEL_ON_SET = 2;
const ECANCELED = 125;
const TIMEX_BYTES = 208;
const STA_PLL = 0x1;
const STA_INS = 0x10;
const STA_DEL = 0x20;
const STA_UNSYNC = 0x40;
const STA_NANO = 0x2000;
/** In 2255: later than the kernel lets the clock be set to, so the timer never expires. */
const NEVER_SECONDS = 9_000_000_000n;
const NARROW_BRACKET_MS = 0.01;

export async function loadKernelProbe(onSet: () => void): Promise<KernelProbe> {
  const { koffi, libc } = await loadLibc();
  const timerfdCreate = libc.func('int timerfd_create(int, int)');
  const timerfdSettime = libc.func('int timerfd_settime(int, int, const void *, void *)');
  const read = libc.func('long read(int, void *, size_t)');
  const clockGettime = libc.func('int clock_gettime(int, void *)');
  const adjtimex = libc.func('int adjtimex(void *)');

  const fd: number = timerfdCreate(CLOCK_REALTIME, O_NONBLOCK | O_CLOEXEC);
  const expiry = new BigInt64Array([0n, 0n, NEVER_SECONDS, 0n]);
  if (fd < 0 || timerfdSettime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, expiry, null) !== 0) {
    throw new Fault('unavailable', `the kernel refused a timerfd (errno ${koffi.errno()})`);
  }
  // close() keeps this handle referenced. If it were collected, the wake-ups would stop without a word.
  const wakeUp = koffi.node.poll(fd, { readable: true }, onSet);
  wakeUp.unref();

  const scratch = new BigInt64Array(2);
  const clockMs = (clock: number): number => {
    clockGettime(clock, scratch);
    return Number(scratch[0]) * 1e3 + Number(scratch[1]) / 1e6;
  };

  return {
    wasSet: () => read(fd, scratch, 8) < 0 && koffi.errno() === ECANCELED,
    readSlewedMs() {
      for (let attempt = 1; ; attempt++) {
        const beforeMs = clockMs(CLOCK_MONOTONIC_RAW);
        const monotonicMs = clockMs(CLOCK_MONOTONIC);
        const afterMs = clockMs(CLOCK_MONOTONIC_RAW);
        // The limit widens, so that a slow machine still gets an answer, and a stall never passes for a slew.
        if (afterMs - beforeMs <= NARROW_BRACKET_MS * attempt) return monotonicMs - (beforeMs + afterMs) / 2;
      }
    },
    readDiscipline() {
      // Zeroed afresh for each call: modes = 0 is what makes it a read.
      const timex = Buffer.alloc(TIMEX_BYTES);
      return adjtimex(timex) < 0 ? null : decodeTimex(timex);
    },
    close() {
      wakeUp.close();
      closeSync(fd);
    },
  };
}

function decodeTimex(timex: Buffer): KernelDiscipline {
  const long = (offset: number) => Number(timex.readBigInt64LE(offset));
  const status = timex.readInt32LE(40);
  return toDiscipline({
    status,
    offset: long(8),
    freq: long(16),
    maxerror: long(24),
    esterror: long(32),
    tick: long(88),
  });
}

/** The fields of adjtimex, by their own names. The errors are in microseconds. */
type Timex = Record<'status' | 'offset' | 'freq' | 'maxerror' | 'esterror' | 'tick', number>;

export function toDiscipline({ status, offset, freq, maxerror, esterror, tick }: Timex): KernelDiscipline {
  // ntpd clears STA_UNSYNC as it starts, before it has heard any server.
  const hasOnlyStarted = status === STA_PLL && esterror === 16;
  return {
    synchronised: !(status & STA_UNSYNC) && !hasOnlyStarted,
    maxErrorMs: maxerror / 1e3,
    // timesyncd writes 0 to both. phc2sys writes only maxerror, which then grows for a second or two.
    isErrorUnknown: esterror === 0 || (esterror >= 16e6 && maxerror <= 1000),
    remainingMs: offset / (status & STA_NANO ? 1e6 : 1e3),
    // A tick is 10,000 us at the nominal rate, so each microsecond more is 100 ppm.
    frequencyPpm: freq / 65536 + (tick - 10_000) * 100,
    leap: status & STA_INS ? 'insert' : status & STA_DEL ? 'delete' : 'normal',
  };
}
