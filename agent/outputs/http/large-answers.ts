// Answers that are costly to make or to keep. However many are asked for, they neither delay /healthz nor fill the memory.
import { Readable } from 'node:stream';
import { setImmediate, setTimeout } from 'node:timers/promises';
import type { FastifyReply, RouteShorthandOptions } from 'fastify';
import { errorCode } from '../../../base/errors.ts';
import type { ClockEvent } from '../../../base/health.ts';
import { within } from '../../../base/process/within.ts';
import { areConnectionsArriving } from './accept-first.ts';

/** About as long as the page or a piece takes to make. */
const REST_MS = 3;
const EVENTS_IN_PIECE = 250;
/** A client that takes longer to read a long list no longer holds up the next. */
const PROMPT_READ_MS = 250;
/** More than a usual scrape. */
const MOST_KEPT_BY_TLS = 32_768;
export const MAX_UNSENT = 16;
/** Only a piece or two of each is in memory, and even a prompt reader takes seconds. */
const MAX_UNSENT_LISTS = 64;

/** Calls back once the answer has been sent or its client has gone, which may be now. */
export function whenOver({ raw, request }: FastifyReply, callback: () => void): void {
  if (raw.closed || request.socket.destroyed) callback();
  else raw.once('close', callback);
}

const [unsentTexts, unsentLists] = [new Set<FastifyReply>(), new Set<FastifyReply>()];

/** The options of a route whose answers are large. What the kernel has no room for stays in the agent's memory. */
export const LARGE: RouteShorthandOptions = {
  onSend(request, reply, payload, done) {
    // TLS keeps buffers as large as its largest answer, for as long as the connection lasts.
    const isShort = typeof payload === 'string' && payload.length <= MOST_KEPT_BY_TLS;
    if (!isShort && request.protocol === 'https') reply.header('connection', 'close');
    const [unsent, most] = typeof payload === 'string' ? [unsentTexts, MAX_UNSENT] : [unsentLists, MAX_UNSENT_LISTS];
    unsent.add(reply);
    whenOver(reply, () => unsent.delete(reply));
    const [oldest] = unsent;
    if (unsent.size > most && oldest && unsent.delete(oldest)) oldest.request.socket.destroy();
    done();
  },
};

/** A queue. Each caller's turn lasts until its `until` has resolved. One who has gone is forgotten, and never resumed. */
function turns() {
  const waiting = new Set<() => Promise<unknown>>();
  let isRunning = false;
  async function run(): Promise<void> {
    isRunning = true;
    for (const turn of waiting) {
      waiting.delete(turn);
      await turn();
    }
    isRunning = false;
  }
  return (reply: FastifyReply, until: () => Promise<unknown>) =>
    new Promise<void>((resolve) => {
      const leave = () => waiting.delete(turn);
      function turn() {
        reply.raw.off('close', leave);
        resolve();
        return until();
      }
      waiting.add(turn);
      whenOver(reply, leave);
      if (!isRunning) void run();
    });
}
const [workTurn, listTurn] = [turns(), turns()];

const rest = () => setImmediate().then(() => setTimeout(areConnectionsArriving() ? 20 * REST_MS : REST_MS));

/** One piece of work at a time, with a rest after each. */
export const ownTurn = (reply: FastifyReply) => workTurn(reply, rest);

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
      await ownTurn(reply);
      for await (const lines of files) {
        if (lines.length > 0) {
          yield `${comma}${JSON.stringify(lines).slice(1, -1)}`;
          comma = ',';
        }
        await ownTurn(reply);
      }
      yield ']}';
    } catch (error) {
      // The status has been sent already.
      yield `],"error":${JSON.stringify(`the agent cannot read its audit record (${errorCode(error)})`)}}`;
    }
  }
  return sendPieces(reply, pieces());
}
