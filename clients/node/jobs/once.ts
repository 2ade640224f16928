// The life of one `jobs.once`.
import { errorMessage } from '../../../base/errors.ts';
import { attemptLimitMs, pause } from '../waiting.ts';
import type { Attempts } from './attempts.ts';
import { claimWhenReady, RETRY_MS, storeDeferral } from './claim-loop.ts';
import { outcomesOf } from './claimant.ts';
import { type AnyClaimant, type ClaimResult, claimBehindGate, enterIfFree } from './gate.ts';
import type { TransactionOption } from './job-options.ts';
import { aboutSlot, describeFailure } from './messages.ts';
import { type InTransaction, type Runner, type Work, withdrawUnlessClaimed } from './runner.ts';
import type { Gate } from './store.ts';
import type { JobResult } from './types.ts';

interface OnceSettings<Connection, Value> {
  readonly job: string;
  readonly slotMs: number;
  readonly waitMs: number;
  readonly retry: boolean;
  readonly attempts: Attempts | undefined;
  readonly gate: Gate | null;
  readonly transaction: TransactionOption;
  readonly signal: AbortSignal | undefined;
  readonly work: Work<InTransaction<Connection>, Value>;
  onError(error: Error): void;
}

/** Timers can fire a moment early, so a slot this near is waited for even with no `waitMs`. */
const EARLY = { ms: 1000, extendsWait: false };
/** What made the work fail, or another job at the gate, may still be in the way when the backoff ends. */
const LATER_ATTEMPTS_WAIT_MS = 15 * 60_000;
const NO_PLACE = {
  outcome: 'deferred',
  reason: 'store_unavailable',
  message: 'as many transactions are going on as concurrency allows',
} as const;

export async function runOnce<Connection, Value>(
  runner: Runner,
  settings: OnceSettings<Connection, Value>,
): Promise<JobResult<Value>> {
  const { job, slotMs, attempts, transaction, signal, work, onError } = settings;
  for (let { retry, waitMs } = settings; ; [retry, waitMs] = [false, Math.max(waitMs, LATER_ATTEMPTS_WAIT_MS)]) {
    const claimant = runner.claimant(runner.request({ job, slotMs, retry, attempts, signal }), transaction);
    const { result, leave } = await claimSlot(runner, claimant, { ...settings, waitMs });
    if (result.outcome !== 'claimed') {
      runner.settings.metrics?.job(job, outcomesOf(result));
      if (result.outcome === 'already_claimed') return result;
      const { earlyByMs: _, ...deferral } = result;
      return deferral;
    }
    try {
      return await runner.run(job, claimant, result, work).finally(leave);
    } catch (cause) {
      if (claimant.backoffMs === null) throw cause;
      const what = describeFailure(errorMessage(cause), result.claim, claimant.backoffMs);
      onError(new Error(aboutSlot(job, slotMs, what), { cause }));
      await pause(claimant.backoffMs, signal);
    }
  }
}

/** `leave` gives back the place that a claim in a transaction of ours holds. */
async function claimSlot(
  { settings: { clock, timeoutMs, places } }: Runner,
  claimant: AnyClaimant,
  { slotMs, waitMs, gate, transaction, signal }: Omit<OnceSettings<never, never>, 'work'>,
) {
  let leave: (() => void) | null = null;
  async function claim(leftMs: number): Promise<ClaimResult> {
    const limitMs = attemptLimitMs(timeoutMs, waitMs, leftMs);
    const attempt = () => claimBehindGate(claimant, enterIfFree(claimant, gate, limitMs), limitMs);
    // The failure may have ended the caller's transaction, which they must not go on to commit.
    if (transaction?.callers) return attempt();
    if (transaction) {
      leave = await places.once.take(AbortSignal.timeout(Math.ceil(limitMs))).catch(() => null);
      if (!leave) return NO_PLACE;
    }
    let result: ClaimResult | undefined;
    try {
      result = await attempt().catch(storeDeferral);
      return result;
    } finally {
      if (result?.outcome !== 'claimed') leave?.();
    }
  }
  const claiming = claimWhenReady({
    ...{ slotMs, waitMs, clock, early: EARLY, signal, claim },
    peek: (deferral, { isLast }) => (isLast && 'verdict' in deferral ? claimant.peek(RETRY_MS) : null),
  });
  return { result: await withdrawUnlessClaimed(claimant, claiming), leave: () => leave?.() };
}
