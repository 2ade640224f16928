// Answers that are costly to make or to keep. However many are asked for, they neither delay /healthz nor fill the memory.
import { Readable } from 'node:stream';
import { setImmediate, setTimeout } from 'node:timers/promises';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { ClockEvent } from '../../client/health.ts';
import type { Hold } from './connections.ts';

/** About as long as the page or a piece takes to make. */
const REST_MS = 3;
const EVENTS_IN_PIECE = 250;
/** Two pieces, and the list. */
const STREAM_BYTES = 512 * 1024;

let nextTurn: Promise<unknown> = Promise.resolve();

/** One piece of work at a time, with a rest after each. */
export function ownTurn({ socket }: FastifyRequest): Promise<unknown> {
  const turn = nextTurn;
  nextTurn = turn.then(async () => socket.destroyed || (await setImmediate().then(() => setTimeout(REST_MS))));
  return turn;
}

export function sendText(reply: FastifyReply, hold: Hold, type: string, text: string): FastifyReply {
  const body = Buffer.from(text);
  hold(reply.raw, body.length);
  return reply.type(`${type}; charset=utf-8`).send(body);
}

/** A long list is made piece by piece, and only as fast as it is read. */
export function sendEvents(reply: FastifyReply, hold: Hold, events: readonly ClockEvent[]): FastifyReply {
  if (events.length <= EVENTS_IN_PIECE) return sendText(reply, hold, 'application/json', JSON.stringify({ events }));
  async function* pieces() {
    for (let from = 0; from < events.length; from += EVENTS_IN_PIECE) {
      await ownTurn(reply.request);
      if (reply.request.socket.destroyed) return;
      const list = JSON.stringify(events.slice(from, from + EVENTS_IN_PIECE)).slice(1, -1);
      yield `${from === 0 ? '{"events":[' : ','}${list}`;
    }
    yield ']}';
  }
  hold(reply.raw, STREAM_BYTES);
  return reply.type('application/json; charset=utf-8').send(Readable.from(pieces(), { objectMode: false }));
}
