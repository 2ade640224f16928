// Servers that give a recorded reply as each daemon does. The daemons themselves run only in the guest.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

export async function onSocket(rig, onConnection) {
  const path = rig.path('socket');
  const server = createServer((socket) => onConnection(socket.on('error', () => {})));
  await once(server.listen(path), 'listening');
  rig.defer(() => void server.close());
  return path;
}

const NO_ADDRESS = Buffer.concat([Buffer.from('\x05(iay)'), Buffer.alloc(10)]).toString('hex');

/** `reply()` gives what to say now, or null for silence. Each resolves to the flags that name it. */
export const REPLAYING = {
  async ntpsec(rig, reply) {
    const socket = createSocket('udp4');
    await once(socket.bind(0, '127.0.0.1'), 'listening');
    rig.defer(() => void socket.close());
    socket.on('message', (request, { port, address }) => {
      if (!reply()) return;
      const [{ system, peers }, association] = [reply(), request.readUInt16BE(6)];
      const list = Buffer.from(peers.flatMap(({ status }, index) => [0, index + 1, status >> 8, status]));
      const data = request[1] === 1 ? list : Buffer.from(peers[association - 1]?.text ?? system, 'latin1');
      // In small fragments, so that they must be joined.
      for (let offset = 0; offset < data.length; offset += 200) {
        const [head, part] = [Buffer.from(request.subarray(0, 12)), data.subarray(offset, offset + 200)];
        head[1] |= offset + 200 < data.length ? 0xa0 : 0x80;
        head.writeUInt16BE(offset, 8);
        head.writeUInt16BE(part.length, 10);
        socket.send([head, part, Buffer.alloc(-part.length & 3)], port, address);
      }
    });
    return ['--ntpd-address', `127.0.0.1:${socket.address().port}`];
  },

  async 'ntpd-rs'(rig, reply) {
    const path = await onSocket(rig, (socket) => {
      if (!reply()) return void socket.resume();
      const length = Buffer.alloc(8);
      length.writeUInt32BE(reply().length, 4);
      socket.end(Buffer.concat([length, Buffer.from(reply())]));
    });
    return ['--ntpd-rs-socket', path];
  },

  async timesyncd(rig, reply) {
    const path = await onSocket(rig, (socket) =>
      socket.on('data', (request) => {
        if (request.includes('AUTH')) return void socket.write('DATA\r\nOK 1234\r\n');
        if (!reply()) return;
        const [, hex = ''] =
          Object.entries({ ServerAddress: NO_ADDRESS, ...reply() }).find(([name]) => request.includes(`${name}\0`)) ??
          [];
        const body = Buffer.from(hex, 'hex');
        const head = (type, length) =>
          Buffer.concat([Buffer.of(0x6c, type, 0, 1), Buffer.from(Uint32Array.of(length, 1, 0).buffer)]);
        // A signal comes first, as the bus sends after Hello.
        socket.write(Buffer.concat([head(4, 0), head(2, body.length), body]));
      }),
    );
    return ['--dbus-socket', path];
  },
};
