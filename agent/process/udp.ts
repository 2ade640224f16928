import { createSocket, type Socket } from 'node:dgram';
import { on, once } from 'node:events';
import { isIPv6 } from 'node:net';
import type { HostAndPort } from '../../base/address.ts';

export interface UdpTalk {
  send(request: Buffer): void;
  /** The next datagram. It rejects when the time is up, or the port is closed. */
  next(): Promise<Buffer>;
}

export type Talker = <Result>(
  address: HostAndPort,
  withinMs: number,
  talk: (link: UdpTalk) => Promise<Result>,
) => Promise<Result>;

/** A talk with one address, on a port of its own, that ends within `withinMs`. */
export const talkUdp: Talker = async ({ host, port }, withinMs, talk) => {
  const socket = createSocket(isIPv6(host) ? 'udp6' : 'udp4');
  try {
    socket.connect(port, host);
    await once(socket, 'connect');
    return await talkOn(socket, (request) => socket.send(request), withinMs, talk);
  } finally {
    socket.close();
  }
};

/** A talk that hears all that comes to a socket. */
export async function talkOn<Result>(
  socket: Socket,
  send: UdpTalk['send'],
  withinMs: number,
  talk: (link: UdpTalk) => Promise<Result>,
): Promise<Result> {
  const timeUp = new AbortController();
  // After a stall of the agent, timers run before the reply that is waiting is read.
  const timer = setTimeout(() => setImmediate(() => timeUp.abort()), withinMs);
  const replies = on(socket, 'message', { signal: timeUp.signal });
  try {
    return await talk({ send, next: async () => (await replies.next()).value[0] });
  } finally {
    clearTimeout(timer);
    await replies.return?.();
  }
}
