// The unit lets the agent reach only loopback. A socket that systemd has made for it is outside that filter.
import { createSocket } from 'node:dgram';
import { existsSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { type Talker, talkOn } from '../../process/udp.ts';

const FIRST_PASSED_FD = 3;
const NAME = 'resample';

/** That of clockwarden.socket. Null outside the unit. */
export function socketFromSystemd(): { readonly talk: Talker; close(): void } | null {
  const { LISTEN_PID, LISTEN_FDNAMES = '' } = process.env;
  const index = Number(LISTEN_PID) === process.pid ? LISTEN_FDNAMES.split(':').indexOf(NAME) : -1;
  if (index < 0) return null;
  // It is for both families, unless the kernel has only one.
  const isDual = existsSync('/proc/net/if_inet6');
  const socket = createSocket(isDual ? 'udp6' : 'udp4').on('error', () => {});
  socket.setMaxListeners(0).bind({ fd: FIRST_PASSED_FD + index });
  return {
    talk({ host, port }, withinMs, talk) {
      const to = isDual && isIPv4(host) ? `::ffff:${host}` : host;
      // One that cannot be sent is one that is not answered, and must not end the other talks.
      return talkOn(socket, (request) => socket.send(request, port, to, () => {}), withinMs, talk);
    },
    close: () => socket.close(),
  };
}
