// The two ways to hear the agent. Each tells the judgement what came of it, and never rejects.
import type { RequestOptions } from 'node:https';
import { plus } from '../../../base/clocks.ts';
import { errorCode, errorMessage } from '../../../base/errors.ts';
import { getJson, healthIn, parseBody, send } from './agent-request.ts';
import type { Judgement } from './judgement.ts';

const MAX_ANSWER_BYTES = 65_536;
const HEARTBEAT_MS = 3000;
const REFUSALS: Readonly<Record<number, string>> = {
  401: 'the agent refused the token',
  421: 'the agent is on another host (in gVisor or LXC it only seems so: give it --boot-id-check off)',
};

interface Limits {
  readonly timeoutMs: number;
  readonly inBackground: boolean;
}

/** Resolves to whether the answer was a verdict. */
export async function askAgent(request: RequestOptions, judgement: Judgement, limits: Limits): Promise<boolean> {
  const askedAt = judgement.now();
  const signal = AbortSignal.timeout(Math.ceil(limits.timeoutMs));
  try {
    const answer = await getJson({ ...request, signal }, { ...limits, maxBytes: MAX_ANSWER_BYTES });
    const health = healthIn(answer);
    if (health) judgement.hear(health, askedAt);
    else judgement.hearNothing(REFUSALS[answer.status] ?? `the agent's answer is no verdict (HTTP ${answer.status})`);
    return health !== null;
  } catch (error) {
    const why = signal.aborted ? 'timed out' : (errorCode(error) ?? errorMessage(error));
    const place = request.socketPath ?? [request.hostname, request.port].filter(Boolean).join(':');
    judgement.hearNothing(`the agent does not answer at ${place} (${why})`);
    return false;
  }
}

/** Follows /watch until it ends, goes bad or is late. Resolves to null if it gave no verdict at all. */
export async function watchAgent(
  request: RequestOptions,
  judgement: Judgement,
  { timeoutMs, inBackground }: Limits,
  onVerdict: () => void,
): Promise<'ended' | 'late' | null> {
  const [openedAt, lateAfterMs, leaving] = [judgement.now(), HEARTBEAT_MS + 2 * timeoutMs, new AbortController()];
  const leave = () => leaving.abort();
  let [deadline, hasHeard] = [setTimeout(leave, timeoutMs).unref(), false];
  const outcome = () => (hasHeard ? (leaving.signal.aborted ? 'late' : 'ended') : null);
  try {
    const response = await send({ ...request, signal: leaving.signal }, inBackground);
    if (response.statusCode !== 200 || !response.headers['content-type']?.startsWith('text/event-stream')) return null;
    let [rest, elapsedMs] = ['', 0];
    for await (const chunk of response.setEncoding('utf8')) {
      const lines = (rest + chunk).split('\n');
      if (lines.some(({ length }) => length > MAX_ANSWER_BYTES)) return outcome();
      rest = lines.pop() ?? '';
      for (const line of lines) {
        if (line.startsWith('id:')) elapsedMs = Math.max(0, Number(line.slice(3)) || 0);
        if (!line.startsWith('data:')) continue;
        const body = parseBody(line.slice(5));
        const health = healthIn({ status: body?.safe ? 200 : 503, body });
        if (!health) return outcome();
        const now = judgement.now();
        const madeAt = plus(openedAt, Math.min(elapsedMs, now - openedAt));
        judgement.hear(health, madeAt, lateAfterMs);
        clearTimeout(deadline);
        [deadline, hasHeard] = [setTimeout(leave, Math.max(0, madeAt + lateAfterMs - now)).unref(), true];
      }
      if (!hasHeard) continue;
      response.socket.unref();
      onVerdict();
    }
    return outcome();
  } catch {
    // If the agent is gone, the poll that comes next says why.
    return outcome();
  } finally {
    clearTimeout(deadline);
    leave();
  }
}
