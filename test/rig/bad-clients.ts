// Clients that hold on to what they are given.
import { once } from 'node:events';
import { connect } from 'node:net';

export const requestFor = (path, headers = '') => `GET ${path} HTTP/1.1\r\nhost: agent\r\n${headers}\r\n`;

/** A connection that has sent this, and reads only if told to. `isOpen` is known only of one that reads. */
export async function rawClient(rig, url, text = '', { reads = true } = {}) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
  rig.defer(() => socket.destroy());
  const client = {
    socket,
    heard: '',
    closed: new Promise((resolve) => socket.on('close', resolve)),
    isOpen: () => !socket.destroyed,
    read: () =>
      socket.setEncoding('latin1').on('data', (chunk) => {
        client.heard += chunk;
      }),
  };
  await once(socket, 'connect');
  socket.write(text);
  if (reads) client.read();
  return client;
}

export async function rawClients(count, ...args) {
  const clients = [];
  while (clients.length < count) {
    const some = Array.from({ length: Math.min(200, count - clients.length) }, () => rawClient(...args));
    clients.push(...(await Promise.all(some)));
  }
  return clients;
}
