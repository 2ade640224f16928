// In one turn of its event loop Node accepts one connection, but answers every request that is ready. Under load the
// turns grow long, and a queue of new connections never empties. All listeners share the loop, and so this state.
import type { ServerResponse } from 'node:http';

/** The answers of one turn are all in memory at once. */
const [MOST_SMALL, MOST_LARGE] = [16, 4];
/** While connections arrive, a turn gives two small answers, and one turn in this many gives a large one. */
const TURNS_FOR_LARGE = 32;

const [small, large] = [new Set<() => void>(), new Set<() => void>()];
let [hasAccepted, wasBusy, isHolding, turns] = [false, false, false, 0];

export const areConnectionsArriving = (): boolean => wasBusy;

function answerSome(waiting: Set<() => void>, most: number): void {
  for (const answer of waiting) {
    if (most-- === 0) return;
    waiting.delete(answer);
    answer();
  }
}

function endTurn(): void {
  [wasBusy, hasAccepted, isHolding] = [hasAccepted, false, false];
  if (wasBusy || small.size + large.size > 0) hold();
  answerSome(small, wasBusy ? 2 : MOST_SMALL);
  answerSome(large, wasBusy ? Number(++turns % TURNS_FOR_LARGE === 0) : MOST_LARGE);
}

function hold(): void {
  if (!isHolding) setImmediate(endTurn);
  isHolding = true;
}

export function noteConnection(): void {
  hasAccepted = true;
  hold();
}

/** Answers now or in a later turn, unless the client has gone by then. */
export function inTurn(response: ServerResponse, isLarge: boolean, answer: () => void): void {
  if (isHolding) {
    const later = () => response.req.socket.destroyed || answer();
    const waiting = (isLarge ? large : small).add(later);
    response.once('close', () => waiting.delete(later));
  } else {
    if (isLarge) hold();
    answer();
  }
}
