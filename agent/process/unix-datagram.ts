// Node has no Unix datagram sockets.
import { closeSync } from 'node:fs';
import { getSystemErrorName } from 'node:util';
import { loadLibc, O_CLOEXEC, O_NONBLOCK } from './libc.ts';

const [AF_UNIX, SOCK_DGRAM] = [1, 2];

export interface UnixDatagrams {
  /** False if the peer's queue is full, or the peer has gone. */
  send(message: Buffer): boolean;
  /** The next datagram, or null if none comes in time. */
  next(withinMs: number): Promise<Buffer | null>;
  close(): void;
}

async function loadCalls() {
  const { koffi, libc } = await loadLibc();
  return {
    koffi,
    socket: libc.func('int socket(int, int, int)'),
    bind: libc.func('int bind(int, const void *, unsigned int)'),
    connect: libc.func('int connect(int, const void *, unsigned int)'),
    send: libc.func('long send(int, const void *, size_t, int)'),
    recv: libc.func('long recv(int, void *, size_t, int)'),
  };
}
let calls: ReturnType<typeof loadCalls> | undefined;

/** Only that peer can write to it. Its own address is abstract, so it needs no folder, but the peer's network namespace. */
export async function connectDatagrams(path: string): Promise<UnixDatagrams> {
  calls ??= loadCalls();
  const { koffi, socket, bind, connect, send, recv } = await calls;
  const address = Buffer.from(`\0\0${path}`);
  address.writeUInt16LE(AF_UNIX);
  const fd: number = socket(AF_UNIX, SOCK_DGRAM | O_NONBLOCK | O_CLOEXEC, 0);
  if (fd < 0 || bind(fd, address, 2) < 0 || connect(fd, address, address.length) < 0) {
    const code = getSystemErrorName(-koffi.errno());
    if (fd >= 0) closeSync(fd);
    throw Object.assign(new Error(code), { code });
  }
  let wake = () => {};
  const watcher = koffi.node.poll(fd, { readable: true }, () => wake());
  const receive = () => {
    const buffer = Buffer.allocUnsafe(256);
    const length: number = recv(fd, buffer, buffer.length, 0);
    return length < 0 ? null : buffer.subarray(0, length);
  };
  const waitAndReceive = (withinMs: number) =>
    new Promise<Buffer | null>((resolve) => {
      const timer = setTimeout(() => wake(), withinMs);
      wake = () => {
        wake = () => {};
        clearTimeout(timer);
        resolve(receive());
      };
    });
  return {
    send: (message) => send(fd, message, message.length, 0) >= 0,
    next: async (withinMs) => receive() ?? waitAndReceive(withinMs),
    close() {
      watcher.close();
      closeSync(fd);
    },
  };
}
