// Answers that are costly to make or to keep. However many are asked for, they neither delay /healthz nor fill the memory.
import { Readable } from 'node:stream';
import { setImmediate, setTimeout } from 'node:timers/promises';
import type { FastifyReply } from 'fastify';
import { errorCode } from '../../../base/errors.ts';
import type { ClockEvent } from '../../../base/health.ts';
import { within } from '../../../base/process/within.ts';

/** About as long as the page or a piece takes to make. */
const REST_MS = 3;
const EVENTS_IN_PIECE = 250;
/** A client that takes longer to read a long list no longer holds up the next. */
const PROMPT_READ_MS = 250;

/** A queue. Each caller's turn lasts until its `until` has resolved; that of one who has gone is skipped. */
function turns() {
  let next: Promise<unknown> = Promise.resolve();
  return ({ request }: FastifyReply, until: () => Promise<unknown>): Promise<unknown> => {
    const turn = next;
    next = turn.then(async () => request.socket.destroyed || (await until()));
    return turn;
  };
}
const [workTurn, listTurn] = [turns(), turns()];

/** One piece of work at a time, with a rest after each. */
export const ownTurn = (reply: FastifyReply) => workTurn(reply, () => setImmediate().then(() => setTimeout(REST_MS)));

const waitForLists = (reply: FastifyReply) =>
  listTurn(reply, () => within(PROMPT_READ_MS, new Promise((resolve) => reply.raw.once('close', resolve))));

const sendPieces = (reply: FastifyReply, pieces: AsyncIterable<string>) =>
  reply.type('application/json; charset=utf-8').send(Readable.from(pieces, { objectMode: false }));

/** A long list waits for the one before it, and is made piece by piece, only as fast as it is read. */
export async function sendEvents(reply: FastifyReply, limit: number, read: () => Promise<readonly ClockEvent[]>) {
  if (limit > EVENTS_IN_PIECE) await waitForLists(reply);
  const events = await read();
  if (events.length <= EVENTS_IN_PIECE) return { events };
  async function* pieces() {
    for (let from = 0; from < events.length; from += EVENTS_IN_PIECE) {
      await ownTurn(reply);
      if (reply.request.socket.destroyed) return;
      const list = JSON.stringify(events.slice(from, from + EVENTS_IN_PIECE)).slice(1, -1);
      yield `${from === 0 ? '{"events":[' : ','}${list}`;
    }
    yield ']}';
  }
  return sendPieces(reply, pieces());
}

export interface AuditAnswer {
  readonly hostname: string;
  readonly runId: string;
  /** The lines of each file. */
  readonly files: AsyncIterable<readonly string[]>;
}

export async function sendAudit(reply: FastifyReply, read: () => AuditAnswer) {
  await waitForLists(reply);
  const { files, ...head } = read();
  async function* pieces() {
    yield `${JSON.stringify(head).slice(0, -1)},"lines":[`;
    let comma = '';
    try {
      for await (const lines of files) {
        if (lines.length > 0) {
          yield `${comma}${JSON.stringify(lines).slice(1, -1)}`;
          comma = ',';
        }
        await ownTurn(reply);
        if (reply.request.socket.destroyed) return;
      }
      yield ']}';
    } catch (error) {
      // The status has been sent already.
      yield `],"error":${JSON.stringify(`the agent cannot read its audit record (${errorCode(error)})`)}}`;
    }
  }
  return sendPieces(reply, pieces());
}
