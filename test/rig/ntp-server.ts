import { createSocket } from 'node:dgram';
import { once } from 'node:events';

const UNIX_EPOCH_IN_NTP = 2_208_988_800;

function writeTime(packet, offset, unixMs) {
  const seconds = Math.floor(unixMs / 1e3);
  packet.writeUInt32BE((seconds + UNIX_EPOCH_IN_NTP) % 2 ** 32, offset);
  packet.writeUInt32BE(Math.floor(((unixMs - seconds * 1e3) / 1e3) * 2 ** 32), offset + 4);
}

/** A time source on loopback that can be made wrong (`offsetMs`), `silent`, lossy, jittery, or to announce a `leap`. */
export async function startNtpServer(host, nowMs = () => performance.timeOrigin + performance.now(), port = 0) {
  const socket = createSocket({ type: 'udp4', reuseAddr: port !== 0 });
  await once(socket.bind(port, host), 'listening');
  const server = {
    host,
    port: socket.address().port,
    offsetMs: 0,
    silent: false,
    leap: 0,
    lostShare: 0,
    jitterMs: 0,
    answered: 0,
    onRequest(_request) {},
    /** Changes a reply before it is sent. */
    spoil(_reply) {},
    close() {
      server.silent = true;
      socket.close();
    },
  };
  const inTransit = (arrive) => (server.jitterMs ? setTimeout(arrive, Math.random() * server.jitterMs) : arrive());
  socket.on('message', (request, from) => inTransit(() => answer(request, from)));
  function answer(request, from) {
    server.onRequest(request);
    if (server.silent || request.length < 48 || Math.random() < server.lostShare) return;
    const reply = Buffer.alloc(48);
    reply.set([(server.leap << 6) | 0x24, 2, request[2], 256 - 20]);
    // 10 ms of root dispersion, so that honest servers agree however busy the machine is.
    reply.writeUInt32BE(655, 8);
    reply.write('TEST', 12);
    const timeMs = nowMs() + server.offsetMs;
    writeTime(reply, 16, timeMs - 1000);
    request.copy(reply, 24, 40, 48);
    writeTime(reply, 32, timeMs);
    writeTime(reply, 40, timeMs);
    server.spoil(reply);
    inTransit(() => server.silent || socket.send(reply, from.port, from.address));
    server.answered++;
  }
  return server;
}

export const serverLine = ({ host, port }) => `server ${host} port ${port} minpoll 0 maxpoll 0 iburst`;
