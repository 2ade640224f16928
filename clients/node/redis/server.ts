// One Redis deployment, through the user's own ioredis or node-redis client. Neither library is imported.
import type { Writable } from 'node:stream';
import { errorMessage } from '../../../base/errors.ts';
import { badOption } from '../options.ts';
import { batching } from './batch.ts';
import type { Script } from './script.ts';

export interface Subscriber {
  subscribe(channel: string): Promise<unknown>;
  unsubscribe(channel: string): Promise<unknown>;
  close(): void;
}

export interface Server {
  readonly isCluster: boolean;
  /** What the client puts before each key. */
  readonly keyPrefix: string;
  run(script: Script, keys: string[], args: string[]): Promise<unknown>;
  /** A connection of its own, where the client needs one to listen. */
  openSubscriber(onMessage: (channel: string) => void): Subscriber;
}

type Send = (sourceOrSha: string, keys: string[], args: string[]) => Promise<unknown>;
type ChannelCommand = (channel: string, listener?: unknown) => Promise<unknown>;
type IoRedisCommand = 'subscribe' | 'unsubscribe' | 'ssubscribe' | 'sunsubscribe';
type NodeRedisCommand = 'subscribe' | 'unsubscribe' | 'sSubscribe' | 'sUnsubscribe';

interface IoRedis {
  readonly isCluster: boolean;
  readonly options: { readonly keyPrefix?: string };
  /** A cluster has none. */
  readonly stream?: Writable;
  evalsha(sha: string, keyCount: number, ...rest: string[]): Promise<unknown>;
  eval(source: string, keyCount: number, ...rest: string[]): Promise<unknown>;
  duplicate(...overrides: unknown[]): IoRedis & Record<IoRedisCommand, ChannelCommand>;
  on(event: string, listener: (channel: string) => void): void;
  disconnect(): void;
}

interface NodeRedis extends Record<NodeRedisCommand, ChannelCommand> {
  readonly _keyPrefix?: unknown;
  readonly options?: { readonly legacyMode?: boolean };
  /** Only on a cluster. */
  readonly nodeClient?: unknown;
  /** Only behind Sentinel. */
  readonly getMasterNode?: unknown;
  evalSha(sha: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
  eval(source: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
  duplicate?(): NodeRedis;
  connect(): Promise<unknown>;
  on(event: 'error', listener: () => void): void;
  destroy?(): void;
  disconnect(): Promise<void>;
}

const ignore = () => {};

export function serverOf(client: unknown): Server {
  const has = (method: string) => typeof (client as Record<string, unknown> | undefined)?.[method] === 'function';
  // It takes callbacks where we expect promises.
  if ((client as NodeRedis | undefined)?.options?.legacyMode)
    throw badOption(
      'redis',
      'a client without legacyMode, such as a connected client.duplicate({ legacyMode: false })',
      client,
    );
  if (has('evalsha') && has('defineCommand')) return ioRedisServer(client as IoRedis);
  if (has('evalSha') && has('connect')) return nodeRedisServer(client as NodeRedis);
  throw badOption('redis', 'an ioredis or node-redis client', client);
}

const cached =
  (bySha: Send, bySource: Send): Server['run'] =>
  async ({ sha, source }, keys, args) => {
    try {
      return await bySha(sha, keys, args);
    } catch (error) {
      if (!errorMessage(error).includes('NOSCRIPT')) throw error;
      return bySource(source, keys, args);
    }
  };

/** On a cluster, Redisson publishes to the sharded channel if the servers have those, and to the plain one if not. */
const onBothChannels =
  <Command>(isCluster: boolean, send: (command: Command, channel: string) => Promise<unknown>) =>
  (plain: Command, sharded: Command) =>
  (channel: string) =>
    Promise.allSettled((isCluster ? [plain, sharded] : [plain]).map(async (command) => send(command, channel)));

function ioRedisServer(client: IoRedis): Server {
  const { isCluster } = client;
  const batched = batching(() => client.stream);
  return {
    isCluster,
    keyPrefix: client.options.keyPrefix ?? '',
    run: cached(
      (sha, keys, args) => batched(() => client.evalsha(sha, keys.length, ...keys, ...args)),
      (source, keys, args) => client.eval(source, keys.length, ...keys, ...args),
    ),
    openSubscriber(onMessage) {
      // The ready check sends INFO, and prints a warning where an ACL forbids that.
      const settings = { enableOfflineQueue: true, enableReadyCheck: false, keyPrefix: '' };
      const own = isCluster
        ? client.duplicate([], { ...settings, shardedSubscribers: true })
        : client.duplicate(settings);
      own.on('error', ignore);
      for (const event of ['message', 'smessage']) own.on(event, onMessage);
      const command = onBothChannels(isCluster, (name: IoRedisCommand, channel) => own[name](channel));
      return {
        subscribe: command('subscribe', 'ssubscribe'),
        unsubscribe: command('unsubscribe', 'sunsubscribe'),
        close: () => own.disconnect(),
      };
    },
  };
}

function nodeRedisServer(client: NodeRedis): Server {
  const isCluster = client.nodeClient !== undefined;
  return {
    isCluster,
    keyPrefix: String(client._keyPrefix ?? ''),
    run: cached(
      (sha, keys, args) => client.evalSha(sha, { keys, arguments: args }),
      (source, keys, args) => client.eval(source, { keys, arguments: args }),
    ),
    openSubscriber(onMessage) {
      // Its cluster and Sentinel clients keep connections for listening by themselves. A pool has none, and so polls.
      const own = isCluster || client.getMasterNode ? null : (client.duplicate?.() ?? null);
      own?.on('error', ignore);
      const connected = own?.connect().catch(ignore);
      const listener = (_message: string, channel: string) => onMessage(String(channel));
      const command = onBothChannels(isCluster, async (name: NodeRedisCommand, channel) => {
        await connected;
        return (own ?? client)[name](channel, listener);
      });
      return {
        subscribe: command('subscribe', 'sSubscribe'),
        unsubscribe: command('unsubscribe', 'sUnsubscribe'),
        close: () => void (async () => (own?.destroy ? own.destroy() : own?.disconnect()))().catch(ignore),
      };
    },
  };
}
