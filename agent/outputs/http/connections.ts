// What keeps a flood of clients from shutting out a new one. Node's own time limits are set in listener.ts.
import type { Server } from 'node:http';
import type { Socket } from 'node:net';

export const MAX_CONNECTIONS = 4096;
/** Each costs ten times the memory. */
export const MAX_TLS_CONNECTIONS = 1024;
const MAX_PIPELINED = 16;
/** The answers of one turn are all in memory at once. */
const MOST_IN_TURN = 16;

/** Node's maxConnections refuses the newest client. Idle ones could then keep every guard from asking. */
export function limitConnections(server: Server, most: number): void {
  /** The one that has gone longest without a request is first. With TLS it is the oldest. */
  const open = new Set<Socket>();
  const pipelined = new WeakMap<Socket, number>();
  server.on('connection', (socket: Socket) => {
    open.add(socket.on('close', () => open.delete(socket)));
    const [stalest] = open;
    if (open.size > most && stalest) open.delete(stalest.destroy());
  });
  server.prependListener('request', ({ socket }, response) => {
    if (open.delete(socket)) open.add(socket);
    // An answer has no socket while it waits behind another.
    const count = response.socket ? 0 : (pipelined.get(socket) ?? 0) + 1;
    if (count > MAX_PIPELINED) socket.destroy();
    pipelined.set(socket, count);
  });
}

/**
 * In one turn of its event loop Node accepts one connection, but answers every request that is ready. Under load the
 * turns grow long, and a queue of new connections never empties. So while connections arrive, a turn answers only two.
 */
export function acceptFirst(server: Server): (answer: () => void) => void {
  const waiting: (() => void)[] = [];
  let [hasAccepted, isHolding] = [false, false];
  function endTurn(): void {
    const due = waiting.splice(0, hasAccepted ? 2 : MOST_IN_TURN);
    [isHolding, hasAccepted] = [hasAccepted || waiting.length > 0, false];
    if (isHolding) setImmediate(endTurn);
    for (const answer of due) answer();
  }
  server.on('connection', () => {
    if (!isHolding) setImmediate(endTurn);
    [hasAccepted, isHolding] = [true, true];
  });
  return (answer) => (isHolding ? void waiting.push(answer) : answer());
}
