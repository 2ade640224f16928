import type { IncomingMessage } from 'node:http';
import type { RequestOptions } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { type ClockEvent, type Health, type Liveness, STATES } from '../../client/health.ts';
import { errorCode, errorMessage, UsageError } from '../errors.ts';
import { readSmallFile, readToken } from '../http/credentials.ts';
import { readFlag } from './values.ts';

export interface AskFlags {
  readonly agent?: string;
  readonly tokenFile?: string;
  readonly caFile?: string;
  readonly json?: boolean;
}

/** Nothing that is an agent answered. */
export class NoAgent extends UsageError {}

const DEADLINE_MS = 5000;
const MAX_ANSWER_BYTES = 64 << 20;

/** The routes of one agent. */
export function agentAt({ agent: url = 'http://127.0.0.1:9723', tokenFile, caFile }: AskFlags) {
  const options: RequestOptions = {
    ...readFlag('--agent', url, parseUrl),
    agent: false,
    ...(tokenFile && { headers: { authorization: `Bearer ${readToken(tokenFile)}` } }),
    ...(caFile && { ca: readSmallFile('--ca-file', caFile) }),
  };

  async function ask<Answer>(path: string, fits: (body: Partial<Answer>) => boolean, deadlineMs = DEADLINE_MS) {
    const signal = AbortSignal.timeout(deadlineMs);
    const { status, body } = await get({ ...options, path: `${options.path}${path}`, signal }).catch((error) => {
      const why = signal.aborted ? 'timed out' : (errorCode(error) ?? errorMessage(error));
      const fix = /CERT|SIGNATURE/.test(why)
        ? 'check --ca-file'
        : 'start it with "clockwarden agent", or check --agent';
      throw new NoAgent(`no agent answers at ${url} (${why}); ${fix}`);
    });
    if (status === 401) throw new UsageError(`the agent at ${url} needs its token; name the file with --token-file`);
    if (status === 400 && typeof body?.error === 'string') throw new UsageError(body.error);
    if (body && fits(body as Partial<Answer>)) return body as Answer;
    throw new NoAgent(`what answers at ${url} is no clockwarden agent (HTTP ${status}); check --agent`);
  }

  return {
    health: (deadlineMs?: number) => ask<Health>('/healthz', isHealth, deadlineMs),
    liveness: () => ask<Liveness>('/livez', ({ problems }) => Array.isArray(problems)),
    events: (query: string) => ask<{ events: ClockEvent[] }>(`/events?${query}`, ({ events }) => Array.isArray(events)),
  };
}

const isHealth = ({ version, safe, state, reasons }: Partial<Health>): boolean =>
  version === 1 && typeof safe === 'boolean' && STATES.some((known) => known === state) && Array.isArray(reasons);

function parseUrl(text: string): RequestOptions {
  if (/^unix:./.test(text)) return { socketPath: text.slice('unix:'.length), path: '' };
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.hostname === 'unix') {
    throw new UsageError('write it as http://HOST:PORT, https://HOST:PORT or unix:PATH');
  }
  return { ...urlToHttpOptions(url), path: url.pathname.replace(/\/(healthz)?$/, '') };
}

async function get(options: RequestOptions): Promise<{ status: number; body: Record<string, unknown> | null }> {
  const { request } = options.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(options, resolve).on('error', reject).end();
  });
  let text = '';
  for await (const chunk of response.setEncoding('utf8')) {
    text += chunk;
    if (text.length > MAX_ANSWER_BYTES) throw new Error('its answer does not end');
  }
  const status = response.statusCode ?? 0;
  try {
    return { status, body: JSON.parse(text) };
  } catch {
    return { status, body: null };
  }
}
