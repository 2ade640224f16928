import type { Socket } from 'node:net';

/** Closing a connection frees its requests only when the turn ends, so within one nothing else bounds them. */
export const MAX_IN_TURN = 2048;

/**
 * Requests that were sent behind another. One is answered in each turn of the event loop, a connection at a time.
 * Node accepts one connection in a turn, so a new client would otherwise wait for all that those before it had sent.
 */
export class Backlog {
  readonly #waiting = new Map<Socket, (() => void)[]>();
  #isScheduled = false;
  #addedInTurn = 0;

  get isFull(): boolean {
    return this.#addedInTurn >= MAX_IN_TURN;
  }

  add(socket: Socket, answer: () => void): void {
    this.#addedInTurn++;
    this.#waiting.set(socket, [...(this.#waiting.get(socket) ?? []), answer]);
    this.#schedule();
  }

  forget(socket: Socket): void {
    this.#waiting.delete(socket);
  }

  #schedule(): void {
    if (this.#isScheduled || this.#waiting.size === 0) return;
    this.#isScheduled = true;
    setImmediate(() => {
      this.#isScheduled = false;
      this.#addedInTurn = 0;
      this.#answerNext();
      this.#schedule();
    });
  }

  #answerNext(): void {
    const [first] = this.#waiting;
    if (!first) return;
    const [socket, [answer, ...later]] = first;
    this.#waiting.delete(socket);
    if (later.length > 0) this.#waiting.set(socket, later);
    answer?.();
  }
}
