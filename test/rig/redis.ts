// Real redis-server processes, on loopback, in each of the shapes that people run.
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { Cluster, Redis } from 'ioredis';
import { createClient, createCluster, createSentinel } from 'redis';
import { freeTcpPort } from './ports.ts';
import { until } from './until.ts';

const HOST = '127.0.0.1';
const ignore = () => {};

export function ioRedis(rig, ...args) {
  const client = new Redis(...args).on('error', ignore);
  rig.defer(() => client.disconnect());
  return client;
}

export async function startRedis(rig, { lines = [], clock = null, sentinel = false } = {}) {
  const [port, folder] = [await freeTcpPort(), rig.path('redis')];
  mkdirSync(folder);
  const settings = [
    `bind ${HOST}`,
    `port ${port}`,
    `dir ${folder}`,
    ...(sentinel ? [] : ['save ""', 'repl-diskless-sync-delay 0']),
    ...lines,
  ];
  const config = rig.file(`redis-${port}.conf`, settings.join('\n'));
  // Debian's build hangs under libfaketime unless glibc's malloc comes first.
  const env = clock ? { ...clock.env, LD_PRELOAD: `${clock.env.LD_PRELOAD} libc.so.6` } : {};
  const server = {
    port,
    url: `redis://${HOST}:${port}`,
    async start() {
      server.process = rig.start(rig.program('redis-server'), [config, ...(sentinel ? ['--sentinel'] : [])], { env });
      await until(
        () => server.process.stdout,
        (log) => /Ready to accept|Sentinel ID/.test(log),
      );
    },
    async restartEmpty() {
      await server.process.stop('SIGKILL');
      await server.start();
    },
  };
  await server.start();
  server.admin = ioRedis(rig, {
    host: HOST,
    port,
    retryStrategy: () => 50,
    maxRetriesPerRequest: null,
    enableReadyCheck: false,
  });
  return server;
}

export const startMany = (rig, count, options?) =>
  Promise.all(Array.from({ length: count }, () => startRedis(rig, options)));

export async function startCluster(rig) {
  const busPorts = [await freeTcpPort(), await freeTcpPort(), await freeTcpPort()];
  const nodes = await Promise.all(
    busPorts.map((port) => startRedis(rig, { lines: ['cluster-enabled yes', `cluster-port ${port}`] })),
  );
  for (const [index, { admin }] of nodes.entries()) {
    await admin.call('cluster', 'addslotsrange', index * 5462, Math.min(16_383, index * 5462 + 5461));
    await admin.call('cluster', 'meet', HOST, nodes[0].port, busPorts[0]);
  }
  for (const { admin } of nodes)
    await until(
      () => admin.call('cluster', 'info'),
      (info) => info.includes('cluster_state:ok'),
    );
  return nodes;
}

export async function startSentinel(rig) {
  const master = await startRedis(rig);
  const replica = await startRedis(rig, { lines: [`replicaof ${HOST} ${master.port}`] });
  await until(
    () => replica.admin.info('replication'),
    (info) => info.includes('master_link_status:up'),
  );
  const lines = [
    `sentinel monitor main ${HOST} ${master.port} 1`,
    'sentinel down-after-milliseconds main 1000',
    'sentinel failover-timeout main 3000',
  ];
  const sentinel = await startRedis(rig, { lines, sentinel: true });
  await until(
    () => sentinel.admin.call('sentinel', 'replicas', 'main'),
    (replicas) => JSON.stringify(replicas).includes('"ok"'),
  );
  return { master, replica, sentinel };
}

async function nodeRedis(rig, client) {
  await client.on('error', ignore).connect();
  rig.defer(async () => client.destroy());
  return client;
}

/** How each library connects to each shape. */
export const CONNECT = {
  ioredis: {
    single: (rig, { url }, options = {}) => ioRedis(rig, url, options),
    sentinel: (rig, { port }) => ioRedis(rig, { sentinels: [{ host: HOST, port }], name: 'main' }),
    cluster(rig, { port }, options = {}) {
      const client = new Cluster([{ host: HOST, port }], options).on('error', ignore);
      rig.defer(() => client.disconnect());
      return client;
    },
  },
  'node-redis': {
    single: (rig, { url }, options = {}) => nodeRedis(rig, createClient({ url, ...options })),
    sentinel: (rig, { port }) =>
      nodeRedis(rig, createSentinel({ name: 'main', sentinelRootNodes: [{ host: HOST, port }] })),
    cluster: (rig, { url }, options = {}) => nodeRedis(rig, createCluster({ rootNodes: [{ url }], ...options })),
  },
};

/** A link to a server. While it is cut, nothing passes and nothing is closed; what was sent arrives when it is mended. */
export async function startLink(rig, { port: target }) {
  const sockets = new Set();
  const link = {
    isCut: false,
    /** Every connection is closed as soon as a request or a reply comes. */
    isDown: false,
    replyDelayMs: 0,
    onRequest: ignore,
    cut(isCut = true) {
      link.isCut = isCut;
      for (const socket of sockets) socket[isCut ? 'pause' : 'resume']();
    },
    reset() {
      for (const socket of sockets) socket.destroy();
    },
  };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: target, host: HOST, noDelay: true });
    near.on('data', (bytes) => {
      if (link.isDown) return near.destroy();
      link.onRequest(bytes);
      far.write(bytes);
    });
    far.on('data', (bytes) => {
      if (link.isDown) near.destroy();
      else if (link.replyDelayMs) setTimeout(() => near.write(bytes), link.replyDelayMs);
      else near.write(bytes);
    });
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on('error', ignore).on('close', () => sockets.delete(socket) && [near.destroy(), far.destroy()]);
      if (link.isCut) socket.pause();
    }
  });
  await once(server.listen(0, HOST), 'listening');
  rig.defer(() => [server.close(), link.reset()]);
  return Object.assign(link, { port: server.address().port, url: `redis://${HOST}:${server.address().port}` });
}
