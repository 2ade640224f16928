// What clients may hold of the agent. At a limit it is the stalest client that goes, never the newest: otherwise
// idle connections could keep every lock on the host from learning that the clock is safe.
import type { RequestListener, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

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

/** Counts an answer against the limit until its client has read it. */
export type Hold = (response: ServerResponse, bytes: number) => void;

interface Connection {
  readonly socket: Socket;
  deadline: NodeJS.Timeout;
  hasAsked: boolean;
  /** Requests in a row that were sent before the answer to the last had been. */
  queued: number;
}

export function limitClients(server: Server, isTls: boolean): Hold {
  /** The one that has gone longest without a request comes first. */
  const open = new Set<Connection>();
  const bySocket = new WeakMap<Socket, Connection>();
  /** A TLS request comes on a socket that wraps the accepted one, and only the peer's address joins the two. */
  const byPeer = new Map<string, Connection>();
  const peerOf = (socket: Socket) => `${socket.localAddress} ${socket.remoteAddress} ${socket.remotePort}`;
  const hold = limitUnread();

  function close(connection: Connection): void {
    open.delete(connection);
    clearTimeout(connection.deadline);
    connection.socket.destroy();
  }

  server.on('connection', (socket: Socket) => {
    const [stalest] = open;
    if (stalest && open.size >= (isTls ? MAX_TLS_CONNECTIONS : MAX_CONNECTIONS)) close(stalest);
    // After a pause of the agent, timers run before the request that is waiting is read.
    const expire = () => setImmediate(() => connection.hasAsked || close(connection));
    const connection: Connection = {
      socket,
      hasAsked: false,
      queued: 0,
      deadline: setTimeout(expire, FIRST_REQUEST_MS),
    };
    const peer = isTls ? peerOf(socket) : null;
    open.add(connection);
    if (peer) byPeer.set(peer, connection);
    else bySocket.set(socket, connection);
    socket.on('close', () => {
      close(connection);
      if (peer && byPeer.get(peer) === connection) byPeer.delete(peer);
    });
  });

  // In front of the routes, which must not be troubled with the rest of what a closed connection had sent.
  const [route] = server.listeners('request') as RequestListener[];
  server.removeAllListeners('request').on('request', (request, response) => {
    const { socket } = request;
    const connection = isTls ? byPeer.get(peerOf(socket)) : bySocket.get(socket);
    if (!connection || !open.delete(connection)) return void socket.destroy();
    open.add(connection);
    if (connection.hasAsked) connection.deadline.refresh();
    else {
      connection.hasAsked = true;
      clearTimeout(connection.deadline);
      connection.deadline = setTimeout(close, NEXT_REQUEST_MS, connection);
    }
    connection.queued = response.socket ? 0 : connection.queued + 1;
    if (connection.queued > MAX_QUEUED) return close(connection);
    if (connection.queued > 0) hold(response, QUEUED_BYTES);
    route?.(request, response);
  });
  return hold;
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
