// What clients may hold of the agent. At a limit it is the stalest client that goes, never the newest: otherwise
// idle connections could keep every lock on the host from learning that the clock is safe.
import type { RequestListener, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { Backlog } from './backlog.ts';

export const MAX_CONNECTIONS = 4096;
/** Each costs ten times the memory. */
const MAX_TLS_CONNECTIONS = 1024;
const FIRST_REQUEST_MS = 5000;
/** Longer than the minute between slow scrapes. Clients are told a little less, so that they leave first. */
export const NEXT_REQUEST_MS = 75_000;
const MAX_UNREAD_BYTES = 16 << 20;
const MAX_QUEUED = 16;
/** What an answer costs that waits behind another on its connection. */
const QUEUED_BYTES = 8192;
/** What Node tells its parser of an upgraded connection, whose further bytes it then leaves alone. */
const NOT_HTTP_FROM_HERE = 2;

/** Counts an answer against the limit until its client has read it. */
export type Hold = (response: ServerResponse, bytes: number) => void;

interface Connection {
  readonly key: Socket | string;
  readonly socket: Socket;
  deadline?: NodeJS.Timeout;
  /** When it connected or last asked, as a count of all such moments. */
  activeAt: number;
  /** Requests in a row that were sent before the answer to the last had been. */
  queued: number;
}

/** `answer` gets the requests that are within the limits. */
export function limitClients(server: Server, isTls: boolean, answer: RequestListener): Hold {
  /** A TLS request comes on a socket that wraps the accepted one, and only their addresses join the two. */
  const keyOf = (socket: Socket) =>
    isTls ? `${socket.localAddress} ${socket.remoteAddress} ${socket.remotePort}` : socket;
  const open = new Map<Socket | string, Connection>();
  const hold = limitUnread();
  const backlog = new Backlog();
  let moments = 0;

  function closeStalest(): void {
    let stalest: Connection | undefined;
    for (const each of open.values()) if (!stalest || each.activeAt < stalest.activeAt) stalest = each;
    if (!stalest) return;
    open.delete(stalest.key);
    stalest.socket.destroy();
  }

  function expectRequest(connection: Connection, withinMs: number): void {
    const { activeAt, socket } = connection;
    const look = () => {
      if (connection.activeAt === activeAt || socket.destroyed) socket.destroy();
      else expectRequest(connection, NEXT_REQUEST_MS);
    };
    // After a pause of the agent, timers run before the request that is waiting is read.
    connection.deadline = setTimeout(() => setImmediate(look), withinMs);
  }

  server.on('connection', (socket: Socket) => {
    if (open.size >= (isTls ? MAX_TLS_CONNECTIONS : MAX_CONNECTIONS)) closeStalest();
    const key = keyOf(socket);
    const connection: Connection = { key, socket, activeAt: ++moments, queued: 0 };
    open.set(key, connection);
    expectRequest(connection, FIRST_REQUEST_MS);
    socket.on('close', () => {
      clearTimeout(connection.deadline);
      backlog.forget(socket);
      if (open.get(key) === connection) open.delete(key);
    });
  });

  server.on('request', (request, response) => {
    const { socket } = request;
    const connection = open.get(keyOf(socket));
    if (!connection || socket.destroyed) return cutOff(socket);
    connection.activeAt = ++moments;
    connection.queued = response.socket ? 0 : connection.queued + 1;
    if (connection.queued === 0) return answer(request, response);
    if (connection.queued > MAX_QUEUED || backlog.isFull) return cutOff(socket);
    hold(response, QUEUED_BYTES);
    backlog.add(connection.socket, () => socket.destroyed || answer(request, response));
  });
  return hold;
}

/** Node would go on through all that it has read, and keep 3 KB for each request there. It has no public way to stop. */
function cutOff(socket: Socket & { parser?: { onIncoming(): number } | null }): void {
  if (socket.parser) socket.parser.onIncoming = () => NOT_HTTP_FROM_HERE;
  socket.destroy();
}

function limitUnread(): Hold {
  /** The one that has been waited for longest comes first. */
  const unread = new Map<Socket, number>();
  const watched = new WeakSet<Socket>();
  let totalBytes = 0;
  const add = (socket: Socket, bytes: number) => {
    const before = unread.get(socket) ?? 0;
    const after = Math.max(0, before + bytes);
    totalBytes += after - before;
    if (after > 0) unread.set(socket, after);
    else unread.delete(socket);
  };

  return (response, bytes) => {
    const { socket } = response.req;
    if (socket.destroyed) return;
    // The answers that were queued on a closed connection never finish.
    if (!watched.has(socket)) watched.add(socket.on('close', () => add(socket, -Infinity)));
    for (const stalest of unread.keys()) {
      if (totalBytes + bytes <= MAX_UNREAD_BYTES) break;
      add(stalest, -Infinity);
      stalest.destroy();
    }
    if (socket.destroyed) return;
    add(socket, bytes);
    response.on('finish', () => add(socket, -bytes));
  };
}
