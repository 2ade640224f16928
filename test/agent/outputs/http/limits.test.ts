import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { EventEmitter, once } from 'node:events';
import { Agent } from 'node:http';
import { Agent as TlsAgent } from 'node:https';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, vi } from 'vitest';
import { inTurn, noteConnection } from '../../../../agent/outputs/http/accept-first.ts';
import { MAX_CONNECTIONS, TLS_WEIGHT } from '../../../../agent/outputs/http/connections.ts';
import { readTls } from '../../../../agent/outputs/http/credentials.ts';
import { MAX_UNSENT } from '../../../../agent/outputs/http/large-answers.ts';
import { listen } from '../../../../agent/outputs/http/listener.ts';
import { parseAddress } from '../../../../base/address.ts';
import { get } from '../../../rig/agent.ts';
import { rawClient, rawClients, requestFor } from '../../../rig/bad-clients.ts';
import { guardedListener } from '../../../rig/guarded-listener.ts';
import { storeEvents } from '../../../rig/stored-events.ts';
import { selfSigned } from '../../../rig/stubs.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';
import { healthyHost } from '../../verdict/simulated-host.ts';

const answersIn = ({ heard }) => heard.match(/HTTP\/1\.1 \d+/g)?.length ?? 0;
const closedOf = (clients) => clients.filter(({ isOpen }) => !isOpen());

async function answered(count, rig, url, path = '/livez') {
  const clients = await rawClients(count, rig, url, requestFor(path));
  await until(() => clients.every((client) => answersIn(client) || !client.isOpen()));
  return clients;
}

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
    await (await rawClient(rig, url, '', { tls: false })).closed;
    expect(Object.values(connection.freeSockets).flat()).toMatchObject([{ destroyed: false }]);
  });

  test('with over 8 KiB of headers are refused', async ({ rig }) => {
    const agent = await rig.agent();
    const statusWith = async (length) => (await agent.get('/livez', { headers: { x: 'x'.repeat(length) } })).status;
    expect([await statusWith(8000), await statusWith(8200)]).toEqual([200, 431]);
  });

  test.for([
    ['a URL of over 512 bytes', (more) => requestFor('/'.padEnd(512 + more, 'x'))],
    ['over 64 headers', (more) => requestFor('/', 'x: x\r\n'.repeat(63 + more))],
    ['a body in chunks', (more) => requestFor('/', more ? 'transfer-encoding: chunked\r\n' : '')],
  ])('with %s are closed', async ([, request], { rig }) => {
    const agent = await rig.agent();
    const [within, past] = await Promise.all([0, 1].map((more) => rawClient(rig, agent.url, request(more))));
    await Promise.all([past.closed, until(() => answersIn(within))]);
    expect(past.heard).toBe('');
  });

  test('past the limit push out the stalest, never one that goes on asking, or a new one', async ({ rig }) => {
    const agent = await rig.agent();
    const busy = await rawClient(rig, agent.url, requestFor('/livez'));
    const askers = (count) => answered(count, rig, agent.url);
    const stalest = await askers(50);
    const rest = await askers(MAX_CONNECTIONS - 51);
    busy.socket.write(requestFor('/livez'));
    await until(() => answersIn(busy) === 2);

    const newest = await askers(50);
    await Promise.all(stalest.map(({ closed }) => closed));
    expect(closedOf([busy, ...rest, ...newest])).toEqual([]);
  });

  test('of all listeners share the limit, and a flood on one closes none of 1,000 guards on another', async ({
    rig,
  }) => {
    const agent = await rig.agent(['--listen', `unix:${rig.path('socket')}`]);
    const guards = await answered(1000, rig, agent.urls[1], '/watch');
    const flood = await answered(MAX_CONNECTIONS, rig, agent.url);
    await until(() => closedOf(flood).length >= 1000);
    expect([closedOf(guards).length, closedOf(flood).length]).toEqual([0, 1000]);
  });

  test.for([
    ['one large answer each', 40, 1, '/events?limit=10000'],
    ['many answers each', 100, 2, '/metrics'],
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

  test('may send one request behind one that is unanswered, again and again, but not two', async ({ rig }) => {
    const agent = await rig.agent();
    const [modest, greedy] = await Promise.all(
      [2, 3].map((count) => rawClient(rig, agent.url, requestFor('/livez').repeat(count))),
    );
    await Promise.all([greedy.closed, until(() => answersIn(modest) === 2)]);
    modest.socket.write(requestFor('/livez').repeat(2));
    await until(() => answersIn(modest) === 4);
    expect([modest.isOpen(), answersIn(greedy) < 3]).toEqual([true, true]);
  });

  test('that send two requests at once, and close their half, get each answer in its place', async ({ rig }) => {
    const agent = await rig.agent();
    const client = await rawClient(rig, agent.url, requestFor('/') + requestFor('/healthz'));
    client.socket.end();
    await client.closed;
    expect(client.heard.match(/(?<=HTTP\/1\.1 )\d+/g)).toEqual(['200', '503']);
  });
});

/** Listeners in this process share their limits, so the tests that use this run one at a time. */
async function listener(rig, answers = {}, { hasTls = false } = {}) {
  const { engine } = healthyHost();
  const usual = { health: () => engine.health(), onUpdate() {}, liveness: () => ({}) };
  const { cert, key } = hasTls ? selfSigned(rig) : {};
  const credentials = { tls: await readTls(cert, key) };
  const { url, close } = await listen(
    parseAddress('127.0.0.1:0'),
    credentials,
    Promise.resolve({ ...usual, ...answers }),
  );
  rig.defer(close);
  return url;
}

/** Each request that Node parses in this process from now on. */
function parsedRequests(rig) {
  const parsed = [];
  const note = (message) => parsed.push(message);
  subscribe('http.server.request.start', note);
  rig.defer(() => unsubscribe('http.server.request.start', note));
  return parsed;
}

describe('a listener', () => {
  test('counts a connection with TLS as several', async ({ rig }) => {
    const url = await listener(rig, {}, { hasTls: true });
    const oldest = await answered(5, rig, url);
    const rest = await answered(MAX_CONNECTIONS / TLS_WEIGHT, rig, url);
    await Promise.all(oldest.map(({ closed }) => closed));
    expect(closedOf(rest)).toEqual([]);
  });

  test('with TLS keeps a client that asks again at once, until it has had a large answer', async ({ rig }) => {
    let length = 20_000;
    const url = await listener(rig, { metrics: async () => 'x'.repeat(length) }, { hasTls: true });
    const client = await rawClient(rig, url, '', { reads: false });
    for (let asked = 0; asked < 200; asked++) {
      client.socket.write(requestFor('/healthz'));
      await once(client.socket, 'data');
    }
    const agent = new TlsAgent({ keepAlive: true, rejectUnauthorized: false });
    rig.defer(() => agent.destroy());
    expect((await get(url, '/metrics', { agent })).headers.connection).toBe('keep-alive');
    length = 40_000;
    expect(await get(url, '/metrics', { agent })).toMatchObject({
      headers: { connection: 'close' },
      text: 'x'.repeat(length),
    });
  });

  test.for([
    ['usual requests', requestFor('/livez')],
    ['requests with no host', 'GET /livez HTTP/1.1\r\n\r\n'],
    ['requests with a bad URL', requestFor('/%')],
    ['requests that expect something', requestFor('/livez', 'expect: x\r\n')],
  ])('stops parsing a write of 1,000 %s', async ([, request], { rig }) => {
    const [url, parsed] = [await listener(rig), parsedRequests(rig)];
    await (await rawClient(rig, url, request.repeat(1000))).closed;
    expect(parsed.length).toBeOneOf([1, 3]);
  });

  test('keeps no header or body of an open request, and makes no answer to wait behind it', async ({ rig }) => {
    const metrics = vi.fn();
    const [url, parsed] = [await listener(rig, { metrics }), parsedRequests(rig)];
    await rawClient(rig, url, `${requestFor('/watch', 'content-length: 4\r\n')}body${requestFor('/metrics')}`);
    await until(() => parsed.length === 2 && parsed[0].request.readableEnded);
    await get(url, '/livez');
    expect([parsed[0].request.rawHeaders, metrics.mock.calls]).toEqual([[], []]);
  });

  test('closes the oldest of too many clients that have not read a large answer', async ({ rig }) => {
    // More than the kernel's buffers hold.
    const text = 'x'.repeat(8e6);
    const metrics = vi.fn(async () => text);
    const [url, parsed] = [await listener(rig, { metrics }), parsedRequests(rig)];
    await rawClients(MAX_UNSENT + 2, rig, url, requestFor('/metrics'), { reads: false });
    await until(() => metrics.mock.calls.length === MAX_UNSENT + 2);
    expect(parsed.slice(0, 2).map(({ socket }) => socket.destroyed)).toEqual([true, true]);
    expect((await get(url, '/metrics')).text).toHaveLength(text.length);
  });

  test('reads no audit record for HEAD', async ({ rig }) => {
    let reads = 0;
    async function* files() {
      yield [`read ${++reads}`];
    }
    const url = await listener(rig, { audit: () => ({ runId: 'a', files: files() }) });
    await get(url, '/audit', { method: 'HEAD' });
    expect((await get(url, '/audit')).body.lines).toEqual(['read 1']);
  });
});

test('while connections arrive, a turn gives two small answers and seldom a large one, and none to who has gone', async () => {
  const given = [];
  function ask(name, isLarge = false) {
    const response = Object.assign(new EventEmitter(), { req: { socket: {} } });
    inTurn(response, isLarge, () => given.push(name));
    return response;
  }
  await setImmediate().then(setImmediate);
  ask('at once');
  expect(given.splice(0)).toEqual(['at once']);
  noteConnection();
  for (const name of ['first', 'second']) ask(name, true);
  ask('gone').emit('close');
  for (const name of [1, 2, 3]) ask(name);
  await setImmediate();
  expect(given.filter(Number.isInteger)).toEqual([1, 2]);
  for (let turn = 1; turn < 32; turn++) await setImmediate(noteConnection());
  expect(given.splice(0).sort()).toEqual([1, 2, 3, 'first']);
  await setImmediate();
  expect(given).toEqual(['second']);
});
