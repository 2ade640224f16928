import { closeSync } from 'node:fs';
import { Fault } from '../errors.ts';
import type { KernelDiscipline } from '../verdict/state.ts';

/** What Node has no binding for. Every call only reads, and needs no privilege. */
export interface KernelProbe {
  /** Whether the clock has been set since the last call. */
  wasSet(): boolean;
  /** CLOCK_MONOTONIC_RAW, which nothing slews, and CLOCK_MONOTONIC at the same moment. */
  readRaw(): { readonly rawMs: number; readonly monotonicMs: number };
  /** Null where adjtimex is forbidden, as under systemd's ProtectClock. */
  readDiscipline(): KernelDiscipline | null;
  close(): void;
}

// These constants and layouts hold on the 64-bit architectures named here.
const ARCHITECTURES = ['x64', 'arm64', 'riscv64', 'loong64'];
const CLOCK_REALTIME = 0;
const CLOCK_MONOTONIC = 1;
const CLOCK_MONOTONIC_RAW = 4;
const O_NONBLOCK = 0o4000;
const O_CLOEXEC = 0o2000000;
const TFD_TIMER_ABSTIME = 1;
const TFD_TIMER_CANCEL_ON_SET = 2;
const AF_UNIX = 1;
const SOCK_DGRAM = 2;
const ECANCELED = 125;
const TIMEX_BYTES = 208;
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
    readRaw() {
      for (let attempt = 1; ; attempt++) {
        const beforeMs = clockMs(CLOCK_MONOTONIC_RAW);
        const monotonicMs = clockMs(CLOCK_MONOTONIC);
        const afterMs = clockMs(CLOCK_MONOTONIC_RAW);
        // The limit widens, so that a slow machine still gets an answer, and a stall never passes for a slew.
        if (afterMs - beforeMs <= NARROW_BRACKET_MS * attempt) return { rawMs: (beforeMs + afterMs) / 2, monotonicMs };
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

/** Sends datagrams to a Unix socket, without waiting. A path that begins with "@" is an abstract one. */
export async function loadDatagramSender(path: string): Promise<(text: string) => boolean> {
  const { libc } = await loadLibc();
  const sendto = libc.func('long sendto(int, const void *, size_t, int, const void *, unsigned int)');
  const fd: number = libc.func('int socket(int, int, int)')(AF_UNIX, SOCK_DGRAM | O_NONBLOCK | O_CLOEXEC, 0);
  const address = Buffer.from(`\0\0${path.replace(/^@/, '\0')}`);
  address.writeUInt16LE(AF_UNIX);
  return (text) => sendto(fd, Buffer.from(text), Buffer.byteLength(text), 0, address, address.length) >= 0;
}

async function loadLibc() {
  if (process.platform !== 'linux' || !ARCHITECTURES.includes(process.arch)) {
    throw new Fault('unavailable', `the kernel probe does not support ${process.platform} on ${process.arch}`);
  }
  const { default: koffi } = await import('koffi');
  try {
    return { koffi, libc: koffi.load('libc.so.6') };
  } catch {
    // musl has no file of that name, and its symbols are in the process already.
    return { koffi, libc: koffi.load(null) };
  }
}

function decodeTimex(timex: Buffer): KernelDiscipline {
  const long = (offset: number) => Number(timex.readBigInt64LE(offset));
  const status = timex.readInt32LE(40);
  return {
    synchronised: !(status & STA_UNSYNC),
    maxErrorMs: long(24) / 1e3,
    remainingMs: long(8) / (status & STA_NANO ? 1e6 : 1e3),
    // A tick is 10,000 us at the nominal rate, so each microsecond more is 100 ppm.
    frequencyPpm: long(16) / 65536 + (long(88) - 10_000) * 100,
    leap: status & STA_INS ? 'insert' : status & STA_DEL ? 'delete' : 'normal',
  };
}
