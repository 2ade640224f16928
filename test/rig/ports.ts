import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

const HOST = '127.0.0.1';
// Below the kernel's own range, so that no outgoing socket takes a port first. Each test worker has a block of its
// own, and goes through it in turn, so that a port which a test needs to stay dead is not given to another's server.
const [FIRST_PORT, BLOCKS, BLOCK_SIZE] = [10_000, 4, 5000];
const block = Number(process.env.VITEST_POOL_ID ?? 0) % BLOCKS;
let turn = Math.floor(Math.random() * BLOCK_SIZE);

async function freePort(open) {
  for (let tried = 0; tried < BLOCK_SIZE; tried++) {
    const port = FIRST_PORT + block * BLOCK_SIZE + (turn++ % BLOCK_SIZE);
    const socket = open(port);
    const isFree = await once(socket, 'listening').then(
      () => true,
      () => false,
    );
    await once(socket.close(), 'close');
    if (isFree) return port;
  }
  throw new Error(`no port can be opened on ${HOST}`);
}

export const freeTcpPort = () => freePort((port) => createServer().listen(port, HOST));
export const freeUdpPort = () => freePort((port) => createSocket('udp4').bind(port, HOST));
