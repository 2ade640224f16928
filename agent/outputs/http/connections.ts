// What keeps a flood of clients from filling the memory, or shutting out a new one. Node's own limits are in listener.ts.
import type { Server } from 'node:http';
import type { Socket } from 'node:net';

/** Of all listeners together, since they share one cap on memory. */
export const MAX_CONNECTIONS = 2048;
/** A connection with TLS counts as this many, for its buffers. */
export const TLS_WEIGHT = 16;
/** A request keeps its URL until it has been answered. */
const MAX_URL = 512;
/** Node would keep 2,000, which take far more room than their text. */
const MAX_HEADERS = 64;

/** In `open`, the one that has gone longest without a request is first. With TLS it is the oldest. */
const listeners = new Set<{ readonly open: Set<Socket>; readonly weight: number }>();

/** The fullest listener gives way, so that a flood from the network cannot close the host's own guards. */
function makeRoom(): void {
  const shares = [...listeners].map(({ open, weight }) => ({ open, share: open.size * weight }));
  if (shares.reduce((sum, { share }) => sum + share, 0) <= MAX_CONNECTIONS) return;
  const { open } = shares.reduce((fullest, each) => (each.share > fullest.share ? each : fullest));
  const [stalest] = open;
  if (stalest) open.delete(stalest.destroy());
  makeRoom();
}

/** Node's maxConnections refuses the newest client. Idle ones could then keep every guard from asking. */
export function limitConnections(server: Server, weight: number): void {
  const open = new Set<Socket>();
  const listener = { open, weight };
  listeners.add(listener);
  server.on('close', () => listeners.delete(listener));
  server.on('connection', (socket: Socket) => {
    open.add(socket.on('close', () => open.delete(socket)));
    makeRoom();
  });
  server.prependListener('request', ({ socket }) => {
    if (open.delete(socket)) open.add(socket);
  });
}

/**
 * Node would go on through all that it has read, and keep thousands of requests for each such connection. It has no
 * setting against that. Its parser stops when this callback gives 2, as it does for an upgrade.
 */
function close(socket: Socket & { parser?: object | null }): void {
  Object.assign(socket.parser ?? {}, { onIncoming: () => 2 });
  socket.destroy();
}

/** One request may wait behind another: with TLS, a client can have its answer before Node counts that as sent. */
export function limitRequests(server: Server): void {
  const hasOneWaiting = new WeakSet<Socket>();
  server.maxHeadersCount = MAX_HEADERS + 1;
  server.prependListener('request', ({ socket, url = '', headers, rawHeaders }, response) => {
    // A body in chunks can end in more headers.
    if (url.length > MAX_URL || rawHeaders.length > 2 * MAX_HEADERS || headers['transfer-encoding'])
      return close(socket);
    // An answer has no socket while it waits behind another.
    if (response.socket) return;
    if (hasOneWaiting.has(socket)) return close(socket);
    hasOneWaiting.add(socket);
    response.once('socket', () => hasOneWaiting.delete(socket));
  });
  // Node would answer these itself, however many they are.
  server.on('checkExpectation', ({ socket }) => close(socket));
}
