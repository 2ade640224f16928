// Clients that hold on to what they are given.
import { connect } from 'node:net';
import { connect as connectTls } from 'node:tls';

export const requestFor = (path, headers = '') => `GET ${path} HTTP/1.1\r\nhost: agent\r\n${headers}\r\n`;

function connectTo(url, tls) {
  if (url.startsWith('unix:')) return connect(url.slice('unix:'.length));
  return (tls ? connectTls : connect)({
    host: '127.0.0.1',
    port: Number(new URL(url).port),
    rejectUnauthorized: false,
  });
}

/** A connection that has sent this, and reads only if told to. `isOpen` is known only of one that reads. */
export async function rawClient(rig, url, text = '', { reads = true, tls = url.startsWith('https:') } = {}) {
  const socket = connectTo(url, tls).on('error', () => {});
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
  await Promise.race([
    new Promise((resolve) => socket.once(tls ? 'secureConnect' : 'connect', resolve)),
    client.closed,
  ]);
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
