import { lstat, rm } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import type { Server as TlsServer } from 'node:tls';
import Fastify, { type FastifyError, type FastifyInstance } from 'fastify';
import { type Address, formatAddress } from '../../../base/address.ts';
import { BOOT_ID_HEADER } from '../../../base/boot-id.ts';
import { errorCode, errorMessage, UsageError } from '../../../base/errors.ts';
import { connectTo } from '../../../base/files.ts';
import { inTurn, noteConnection } from './accept-first.ts';
import { limitConnections, limitRequests, TLS_WEIGHT } from './connections.ts';
import { bearerCheck, type Credentials } from './credentials.ts';
import { type Answers, addRoutes, SMALL_ROUTES } from './routes.ts';

export interface Listener {
  readonly url: string;
  readonly local: boolean;
  renew(credentials: Credentials): void;
  close(): Promise<void>;
}

const noCompiler = (): never => {
  throw new Error('no route has a schema');
};
/** fastify would otherwise load two compilers that we never use, and keep their 3 MiB. */
const NO_SCHEMAS = {
  schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
};

/** A client has this long to send a request, and to read more of an answer. */
const CLIENT_MS = 5000;
const OPTIONS = {
  forceCloseConnections: true,
  connectionTimeout: CLIENT_MS,
  requestTimeout: CLIENT_MS,
  // Longer than the minute between slow scrapes.
  keepAliveTimeout: 72_000,
  // Parsed, a query can take many times the room. It stays text while its request waits.
  routerOptions: { querystringParser: (text: string) => ({ text }) },
  ...NO_SCHEMAS,
};
const SERVER_OPTIONS = {
  headersTimeout: CLIENT_MS,
  connectionsCheckingInterval: CLIENT_MS,
  maxHeaderSize: 8192,
  // Node's own refusal would not be counted by limitRequests.
  requireHostHeader: false,
};
/** Linux's usual ceiling. */
const BACKLOG = 4096;

const FIXES: Readonly<Record<string, string>> = {
  EADDRINUSE: 'it is in use; stop the program that has it, or choose another with --listen',
  EADDRNOTAVAIL: 'this host has no such address; choose another with --listen',
  EACCES: 'its folder is missing or forbidden, or the port needs privilege; choose another with --listen',
};

/**
 * `credentials` are null for a listener that only this host can reach. Requests wait for `starting`, so that a taken
 * port is refused before anything else is begun, and yet no answer comes from an agent that has heard nothing.
 */
export async function listen(address: Address, credentials: Credentials | null, starting: Promise<Answers>) {
  const app = (
    credentials?.tls
      ? Fastify({ ...OPTIONS, https: { ...SERVER_OPTIONS, ...credentials.tls, handshakeTimeout: CLIENT_MS } })
      : Fastify({ ...OPTIONS, http: SERVER_OPTIONS })
  ) as FastifyInstance;
  // `printf ... | nc -N` closes its half at once, and Node would then cut short an answer that is not yet whole.
  Object.assign(app.server, { httpAllowHalfOpen: true });
  limitConnections(app.server, credentials?.tls ? TLS_WEIGHT : 1);
  limitRequests(app.server);
  app.server.on('connection', noteConnection);

  let answers: Answers;
  const ready = starting.then((started) => {
    answers = started;
  });
  let isAllowed = credentials?.token ? bearerCheck(credentials.token) : () => true;
  app.addHook('onRequest', (request, reply, done) => {
    if (request.socket.destroyed) return;
    const answer = () => (answers ? inTurn(reply.raw, !SMALL_ROUTES.test(request.url), done) : void ready.then(answer));
    const { headers } = request;
    // No route reads a body or a header, and Node would keep both until the answer ends.
    Object.assign(request.raw.resume(), { headers: {}, rawHeaders: [] });
    reply.header('cache-control', 'no-store');
    if (!isAllowed(headers.authorization)) {
      reply.code(401).header('www-authenticate', 'Bearer').send({ error: 'this listener needs the bearer token' });
    } else if (credentials?.bootId && (headers[BOOT_ID_HEADER] ?? credentials.bootId) !== credentials.bootId) {
      reply.code(421).send({ error: 'this agent watches the clock of another host' });
    } else if (request.method !== 'GET' && request.method !== 'HEAD') {
      reply.code(405).header('allow', 'GET, HEAD').send({ error: 'every route is read-only' });
    } else if (reply.raw.socket) answer();
    // Made now, an answer behind /watch would be kept for good.
    else reply.raw.once('socket', answer);
  });
  app.setErrorHandler((error: FastifyError, _request, reply) => {
    reply.code(error.statusCode ?? 500).send({ error: error.message });
  });
  addRoutes(app, () => answers, credentials === null);

  const url = await bind(app, address, credentials?.tls ? 'https' : 'http').catch((error: unknown) => {
    const why = FIXES[errorCode(error) ?? ''] ?? `${errorMessage(error)}; choose another with --listen`;
    throw new UsageError(`cannot listen on ${formatAddress(address)}: ${why}`);
  });
  function renew({ tls, token }: Credentials): void {
    if (tls) (app.server as unknown as TlsServer).setSecureContext(tls);
    if (token) isAllowed = bearerCheck(token);
  }
  return { url, local: credentials === null, renew, close: () => app.close() } satisfies Listener;
}

async function bind(app: FastifyInstance, address: Address, scheme: string): Promise<string> {
  if (address.kind === 'tcp') {
    await app.listen({ host: address.host, port: address.port, backlog: BACKLOG });
    return `${scheme}://${formatAddress({ ...address, port: (app.server.address() as AddressInfo).port })}`;
  }
  await removeStaleSocket(address.path);
  // Open to every local user, as the loopback port is.
  await app.listen({ path: address.path, backlog: BACKLOG, readableAll: true, writableAll: true });
  return formatAddress(address);
}

/** One that a killed agent left behind. A live socket, or any other file, is not ours to remove. */
async function removeStaleSocket(path: string): Promise<void> {
  const info = await lstat(path).catch(() => null);
  if (!info) return;
  if (!info.isSocket()) throw new Error('a file that is no socket is in the way');
  try {
    (await connectTo(path)).destroy();
  } catch (error) {
    if (errorCode(error) === 'ECONNREFUSED') await rm(path);
  }
}
