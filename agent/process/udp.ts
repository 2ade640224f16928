import { createSocket } from 'node:dgram';
import { on, once } from 'node:events';
import { isIPv6 } from 'node:net';
import type { HostAndPort } from '../../base/address.ts';

export interface UdpTalk {
  send(request: Buffer): void;
  /** The next datagram from that address. It rejects when the time is up, or the port is closed. */
  next(): Promise<Buffer>;
}

/** A talk with one address, on a port of its own, that ends within `withinMs`. */
export async function talkUdp<Result>(
  { host, port }: HostAndPort,
  withinMs: number,
  talk: (link: UdpTalk) => Promise<Result>,
): Promise<Result> {
  const socket = createSocket(isIPv6(host) ? 'udp6' : 'udp4');
  const timeUp = new AbortController();
  // After a stall of the agent, timers run before the reply that is waiting is read.
  const timer = setTimeout(() => setImmediate(() => timeUp.abort()), withinMs);
  const replies = on(socket, 'message', { signal: timeUp.signal });
  try {
    socket.connect(port, host);
    await once(socket, 'connect', { signal: timeUp.signal });
    return await talk({ send: (request) => socket.send(request), next: async () => (await replies.next()).value[0] });
  } finally {
    clearTimeout(timer);
    socket.close();
  }
}
