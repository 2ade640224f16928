import { execa } from 'execa';
import type { Now } from '../base/clocks.ts';
import { loadLibc, O_CLOEXEC, O_NONBLOCK } from './process/libc.ts';

export interface Systemd {
  ready(): void;
  feedWatchdog(now: Now): void;
}

/** Two feeds in a row can then be lost before systemd acts. */
const FEEDS_PER_PERIOD = 4;
const AF_UNIX = 1;
const SOCK_DGRAM = 2;

/** The agent's side of Type=notify and WatchdogSec=. Outside such a unit it does nothing. */
export async function connectSystemd(native: boolean, warn: (message: string) => void): Promise<Systemd> {
  const { NOTIFY_SOCKET: socket, WATCHDOG_USEC: periodUs } = process.env;
  if (!socket) return { ready() {}, feedWatchdog() {} };

  const send = native ? await loadDatagramSender(socket).catch(() => null) : null;
  const notify = async (message: string) => {
    if (send?.(message)) return;
    // Node cannot send the datagram by itself. This is why the unit has NotifyAccess=all.
    const { failed, shortMessage } = await execa('systemd-notify', [message], { reject: false, timeout: 10_000 });
    if (failed) warn(`cannot tell systemd ${message}: ${shortMessage}`);
  };

  const everyMs = Number(periodUs) / 1e3 / FEEDS_PER_PERIOD;
  let fedAt = Number.NEGATIVE_INFINITY;
  return {
    ready: () => void notify('READY=1'),
    feedWatchdog({ at }) {
      if (!(everyMs > 0) || at - fedAt < everyMs) return;
      fedAt = at;
      void notify('WATCHDOG=1');
    },
  };
}

/** Sends datagrams to a Unix socket, without waiting. A path that begins with "@" is an abstract one. */
async function loadDatagramSender(path: string): Promise<(text: string) => boolean> {
  const { libc } = await loadLibc();
  const sendto = libc.func('long sendto(int, const void *, size_t, int, const void *, unsigned int)');
  const fd: number = libc.func('int socket(int, int, int)')(AF_UNIX, SOCK_DGRAM | O_NONBLOCK | O_CLOEXEC, 0);
  const address = Buffer.from(`\0\0${path.replace(/^@/, '\0')}`);
  address.writeUInt16LE(AF_UNIX);
  return (text) => sendto(fd, Buffer.from(text), Buffer.byteLength(text), 0, address, address.length) >= 0;
}
