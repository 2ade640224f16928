import type { FastifyInstance } from 'fastify';
import type { ClockEvent, HostClocks, Liveness } from '../../../base/health.ts';
import type { Reach } from '../../store/audit-format.ts';
import { MAX_EVENTS } from '../../store/event-log.ts';
import { type PageView, pageHeaders, renderPage } from '../page/page.ts';
import { type AuditAnswer, LARGE, ownTurn, sendAudit, sendEvents } from './large-answers.ts';
import { readQuery } from './query.ts';
import { type VerdictSource, verdictStreams } from './verdict-stream.ts';

/** What the routes ask of the agent. */
export interface Answers extends VerdictSource {
  metrics(): Promise<string>;
  events(afterId: number | null, limit: number): Promise<readonly ClockEvent[]>;
  now(): HostClocks;
  audit(range: Reach): AuditAnswer;
  liveness(): Liveness;
  page(): Promise<PageView>;
}

export const ROUTES = ['/healthz', '/watch', '/metrics', '/events', '/now', '/audit', '/livez', '/'];
/** Those without the options `LARGE`. */
export const SMALL_ROUTES = /^\/(healthz|watch|now|livez)/;
const DEFAULT_EVENTS = 100;
const WHOLE = /^\d+$/;

const HEALTH_QUERY = {
  maxErrorMs: {
    pattern: /^\d+(\.\d+)?(e[+-]?\d+)?$/i,
    least: Number.MIN_VALUE,
    most: 1e12,
    expected: 'a number of milliseconds above 0, and at most 1e12',
  },
};
const EVENTS_QUERY = {
  after: { pattern: WHOLE, least: 0, most: Number.MAX_SAFE_INTEGER, expected: "an event's id, or 0" },
  limit: { pattern: WHOLE, least: 1, most: MAX_EVENTS, expected: `a whole number from 1 to ${MAX_EVENTS}` },
};
const UNIX_MS = { pattern: WHOLE, least: 0, most: 8.64e15, expected: 'a Unix time in milliseconds' };

/** `local`: only this host can reach the listener, so answers may name the host's paths. */
export function addRoutes(app: FastifyInstance, answers: () => Answers, local: boolean): void {
  app.get('/healthz', (request, reply) => {
    const health = answers().health(readQuery(request.query, HEALTH_QUERY).maxErrorMs);
    if (health.retryAfterMs !== null) reply.header('retry-after', Math.ceil(health.retryAfterMs / 1000));
    reply.code(health.safe ? 200 : 503).send(health);
  });

  let stream: ReturnType<typeof verdictStreams> | undefined;
  app.get('/watch', (request, reply) => {
    const { maxErrorMs } = readQuery(request.query, HEALTH_QUERY);
    stream ??= verdictStreams(answers());
    if (request.method === 'HEAD') reply.type('text/event-stream').send();
    else stream(reply, maxErrorMs);
  });

  app.get('/metrics', LARGE, async (_request, reply) =>
    reply.type('text/plain; version=0.0.4; charset=utf-8').send(await answers().metrics()),
  );

  app.get('/events', LARGE, async (request, reply) => {
    const { after = null, limit = DEFAULT_EVENTS } = readQuery(request.query, EVENTS_QUERY);
    return sendEvents(reply, limit, () => answers().events(after, limit));
  });

  app.get('/now', (_request, reply) => {
    reply.send(answers().now());
  });

  app.get('/audit', LARGE, async (request, reply) => {
    const { fromMs = -Infinity, toMs = Infinity } = readQuery(request.query, { fromMs: UNIX_MS, toMs: UNIX_MS });
    return sendAudit(reply, () => answers().audit([fromMs, toMs]));
  });

  app.get('/livez', (_request, reply) => {
    const liveness = answers().liveness();
    reply.send(local ? liveness : { ...liveness, stateDir: null, problems: [] });
  });

  app.get('/', LARGE, async (_request, reply) => {
    await ownTurn(reply);
    reply.headers(pageHeaders()).type('text/html; charset=utf-8');
    return renderPage(await answers().page(), local);
  });

  app.setNotFoundHandler((_request, reply) => {
    reply.code(404).send({ error: `no such route; there are ${ROUTES.join(', ')}` });
  });
}
