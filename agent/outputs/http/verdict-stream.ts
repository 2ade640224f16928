// /watch: the verdict as server-sent events. spec/guard.md says when one is sent.
import type { ServerResponse } from 'node:http';
import type { FastifyReply } from 'fastify';
import type { Instant } from '../../../base/clocks.ts';
import type { Health } from '../../../base/health.ts';
import { instant } from '../../../base/instant.ts';
import { whenOver } from './large-answers.ts';

export interface VerdictSource {
  health(limitMs?: number): Health;
  /** The listener is called after each observation, and so at least once a second. */
  onUpdate(listener: () => void): void;
}

interface Stream {
  readonly response: ServerResponse;
  readonly limitMs: number | undefined;
  readonly openedAt: Instant;
  sent: { readonly at: Instant; readonly summary: string; readonly boundMs: number } | null;
}

/** So the heartbeat comes with every third tick, when the agent is awake anyway. */
const QUIET_MS = 2100;
/** What may wait for a reader that has stalled, once the kernel's buffers are full. */
const MOST_UNSENT_BYTES = 16_384;

function describe(health: Health) {
  const { safe, state, epoch, reasons, errorBoundMs } = health;
  const summary = [safe, state, epoch, errorBoundMs === null, ...reasons.map(({ code }) => code)].join();
  return { health, summary, boundMs: errorBoundMs ?? 0, json: JSON.stringify(health) };
}

/** Gives the function that makes a reply into a stream. */
export function verdictStreams(source: VerdictSource): (reply: FastifyReply, limitMs: number | undefined) => void {
  const streams = new Set<Stream>();
  let isDue = false;
  let deadline: { readonly at: number; readonly timer?: NodeJS.Timeout } = { at: Infinity };

  function sendNews(to: Iterable<Stream>): void {
    const at = instant();
    const answers = new Map<number | undefined, ReturnType<typeof describe>>();
    for (const stream of to) {
      const { response, limitMs, openedAt, sent } = stream;
      const answer = answers.get(limitMs) ?? describe(source.health(limitMs));
      answers.set(limitMs, answer);
      const { summary, boundMs, json } = answer;
      if (sent?.summary === summary && boundMs <= sent.boundMs + 1 && at - sent.at < QUIET_MS) continue;
      stream.sent = { at, summary, boundMs };
      if (response.writableLength > MOST_UNSENT_BYTES) response.destroy();
      else response.write(`id: ${Math.floor(at - openedAt)}\ndata: ${json}\n\n`);
    }
    // A hold-down, a holdover or an override ends by time alone, between two ticks.
    const ends = [...answers.values()].map(({ health }) => Math.min(health.validForMs, health.retryAfterMs ?? 1000));
    const endsInMs = Math.min(...ends);
    if (endsInMs >= 1000 || at + endsInMs >= deadline.at) return;
    clearTimeout(deadline.timer);
    deadline = { at: at + endsInMs, timer: setTimeout(sendSoon, endsInMs + 1).unref() };
  }

  function sendSoon(): void {
    clearTimeout(deadline.timer);
    deadline = { at: Infinity };
    if (isDue || streams.size === 0) return;
    isDue = true;
    setImmediate(() => {
      isDue = false;
      sendNews(streams);
    });
  }
  source.onUpdate(sendSoon);

  return (reply, limitMs) => {
    // The last header tells nginx not to hold the stream back.
    const headers = { 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no' };
    const response = reply.hijack().raw;
    // Without chunks, each answer is one write in place of four.
    response.removeHeader('transfer-encoding');
    response.writeHead(200, { ...headers, connection: 'close' });
    const stream: Stream = { response, limitMs, openedAt: instant(), sent: null };
    streams.add(stream);
    whenOver(reply, () => streams.delete(stream));
    // To this one alone: a verdict for every other limit, at each new connection, would hold up the rest.
    sendNews([stream]);
  };
}
