import { EventEmitter } from 'node:events';
import { Agent } from 'node:http';
import { Agent as TlsAgent } from 'node:https';
import { setImmediate } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { acceptFirst, MAX_CONNECTIONS } from '../../../../agent/outputs/http/connections.ts';
import { get } from '../../../rig/agent.ts';
import { rawClient, rawClients, requestFor } from '../../../rig/bad-clients.ts';
import { guardedListener } from '../../../rig/guarded-listener.ts';
import { storeEvents } from '../../../rig/stored-events.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';

const answersIn = ({ heard }) => heard.match(/HTTP\/1\.1 \d+/g)?.length ?? 0;

describe.concurrent('clients', () => {
  test('that send nothing, or drip their headers, are closed, and one that has asked is kept', async ({ rig }) => {
    const agent = await rig.agent();
    const polite = await rawClient(rig, agent.url, requestFor('/livez'));
    const [silent, dripping] = await Promise.all(
      ['', 'GET / HTTP/1.1\r\nx: '].map((text) => rawClient(rig, agent.url, text)),
    );
    const drip = setInterval(() => dripping.socket.write('x'), 100);
    await Promise.all([silent.closed, dripping.closed]).finally(() => clearInterval(drip));
    polite.socket.write(requestFor('/livez'));
    await until(() => answersIn(polite) === 2);
  });

  test('that never begin their TLS handshake are closed, and one that has asked is kept', async ({ rig }) => {
    const { url } = await guardedListener(rig);
    const connection = new TlsAgent({ keepAlive: true, rejectUnauthorized: false });
    rig.defer(() => connection.destroy());
    await get(url, '/livez', { agent: connection });
    await (await rawClient(rig, url)).closed;
    expect(Object.values(connection.freeSockets).flat()).toMatchObject([{ destroyed: false }]);
  });

  test('with over 16 KiB of headers are refused', async ({ rig }) => {
    const agent = await rig.agent();
    const statusWith = async (length) => (await agent.get('/livez', { headers: { x: 'x'.repeat(length) } })).status;
    expect([await statusWith(16_000), await statusWith(16_400)]).toEqual([200, 431]);
  });

  test('past the limit push out the stalest, never one that goes on asking, or a new one', async ({ rig }) => {
    const agent = await rig.agent();
    const busy = await rawClient(rig, agent.url, requestFor('/livez'));
    const askers = async (count) => {
      const some = await rawClients(count, rig, agent.url, requestFor('/livez'));
      await until(() => some.every(answersIn));
      return some;
    };
    const stalest = await askers(50);
    const rest = await askers(MAX_CONNECTIONS - 51);
    busy.socket.write(requestFor('/livez'));
    await until(() => answersIn(busy) === 2);

    const newest = await askers(50);
    await Promise.all(stalest.map(({ closed }) => closed));
    expect([busy, ...rest, ...newest].filter(({ isOpen }) => !isOpen())).toEqual([]);
  });

  test.for([
    ['one large answer each', 40, 1, '/events?limit=10000'],
    ['many answers each', 100, 16, '/metrics'],
  ])('that do not read %s are closed, and one that reads gets it all', async ([, clients, times, path], { rig }) => {
    storeEvents(rig, 10_000);
    const agent = await rig.agent();
    const hoarders = await rawClients(clients, rig, agent.url, requestFor(path).repeat(times), { reads: false });
    // A write is how a client that does not read learns that it has been closed.
    const poke = setInterval(() => hoarders.map(({ socket }) => socket.write(requestFor(path))), 100);
    await Promise.any(hoarders.map(({ closed }) => closed)).finally(() => clearInterval(poke));
    for (const { socket } of hoarders) socket.destroy();

    const connection = new Agent({ keepAlive: true, maxSockets: 1 });
    rig.defer(() => connection.destroy());
    for (let asked = 0; asked < 35; asked++) {
      expect((await agent.get('/events?limit=1001', { agent: connection })).body.events).toHaveLength(1001);
    }
  });

  test('that read at once, or have closed their half, all get a long list whole', async ({ rig }) => {
    storeEvents(rig, 1000);
    const agent = await rig.agent();
    const half = await rawClient(rig, agent.url, 'GET /events?limit=1000 HTTP/1.0\r\n\r\n');
    half.socket.end();
    const lists = await Promise.all(Array.from({ length: 50 }, () => agent.events()));
    await half.closed;
    lists.push(JSON.parse(half.heard.split('\r\n\r\n')[1]).events);
    expect(new Set(lists.map(({ length }) => length))).toEqual(new Set([1000]));
  });

  test('may send 16 requests behind one that is unanswered, and no more', async ({ rig }) => {
    const agent = await rig.agent();
    const [modest, greedy] = await Promise.all(
      [17, 18].map((count) => rawClient(rig, agent.url, requestFor('/livez').repeat(count))),
    );
    await Promise.all([greedy.closed, until(() => answersIn(modest) === 17)]);
    expect([modest.isOpen(), answersIn(greedy) < 18]).toEqual([true, true]);
  });

  test('that send many requests at once, and close their half, get each answer in its place', async ({ rig }) => {
    const agent = await rig.agent();
    const paths = ['/metrics', '/healthz?maxErrorMs=x', '/', '/nothing', '/events', '/healthz'];
    const client = await rawClient(rig, agent.url, paths.map((path) => requestFor(path)).join(''));
    client.socket.end();
    await client.closed;
    const statuses = client.heard.match(/(?<=HTTP\/1\.1 )\d+/g).map(Number);
    expect(statuses).toEqual([200, 400, 200, 404, 200, 503]);
  });
});

test('while connections arrive, a turn answers two requests, and afterwards all, in order', async () => {
  const [server, answered] = [new EventEmitter(), []];
  const inTurn = acceptFirst(server);
  inTurn(() => answered.push(0));
  expect(answered).toEqual([0]);
  server.emit('connection');
  for (let request = 1; request < 8; request++) inTurn(() => answered.push(request));
  await setImmediate();
  expect(answered).toHaveLength(3);
  server.emit('connection');
  await setImmediate();
  expect(answered).toHaveLength(5);
  await setImmediate();
  inTurn(() => answered.push(8));
  expect(answered).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
});
