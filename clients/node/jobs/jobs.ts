import { badOption, checkKeys, checkMethod, checkWork, choiceOption, numberOption, signalOption } from '../options.ts';
import { checkRecorder } from '../recorder.ts';
import { attemptLimitMs } from '../waiting.ts';
import { claimWhenReady, RETRY_MS } from './claim-loop.ts';
import { DEFAULT_KEEP } from './claim-request.ts';
import { type ClaimOutcome, outcomesOf } from './claimant.ts';
import { jobOption, scheduleOption, slotOption, storeOption, transactionOption } from './job-options.ts';
import { defaultPlaces, runPlaces } from './places.ts';
import { type RevisionWatch, watchRevisions } from './revision-watch.ts';
import { type InTransaction, Runner, storeDeferral, type Work, withdrawUnlessClaimed } from './runner.ts';
import { ScheduleLoop } from './schedule-loop.ts';
import type { Claim, JobResult, JobRun, JobsOptions, OnceOptions, ScheduledJob, ScheduleOptions } from './types.ts';

/** Timers can fire a moment early, so a slot this near is waited for even with no `waitMs`. */
const EARLY = { ms: 1000, extendsWait: false };
const LONGEST_LATENESS_MS = 366 * 86_400_000;
const NO_PLACE = {
  outcome: 'deferred',
  reason: 'store_unavailable',
  message: 'as many transactions are going on as concurrency allows',
} as const;

/** Runs each scheduled instant of a job at most once, by claiming it durably first. */
export class Jobs<Connection = unknown> {
  readonly #runner: Runner;
  #revisions: RevisionWatch | undefined;

  constructor(options: JobsOptions<Connection>) {
    checkKeys('Jobs', options, ['store', 'redis', 'stateDir', 'clock', 'keep', 'concurrency', 'timeoutMs', 'metrics']);
    const [store, { clock, concurrency }] = [storeOption(options), options];
    checkMethod('clock', clock, 'check', 'a ClockGuard (await ClockGuard.connect())');
    this.#runner = new Runner({
      store,
      clock,
      keep: Math.ceil(numberOption('keep', options.keep ?? DEFAULT_KEEP, 1, 10_000)),
      timeoutMs: numberOption('timeoutMs', options.timeoutMs ?? 2000, 1),
      places:
        concurrency === undefined
          ? defaultPlaces(store)
          : runPlaces(Math.floor(numberOption('concurrency', concurrency, 1, Infinity))),
      metrics: checkRecorder(options.metrics),
    });
  }

  /** If the work throws, the claim is kept as failed, or is undone with the caller's transaction. The error is thrown on. */
  once<Value>(
    options: OnceOptions & { readonly transaction: true | object },
    work: Work<InTransaction<Connection>, Value>,
  ): Promise<JobResult<Value>>;
  once<Value>(options: OnceOptions, work: Work<JobRun, Value>): Promise<JobResult<Value>>;
  once<Value>(options: OnceOptions, work: Work<InTransaction<Connection>, Value>): Promise<JobResult<Value>> {
    checkKeys('once', options, ['job', 'slot', 'waitMs', 'retry', 'signal', 'transaction']);
    checkWork(work);
    const { store, clock, timeoutMs, places, metrics } = this.#runner.settings;
    const [slotMs, job, signal] = [slotOption(options.slot), jobOption(options.job), signalOption(options.signal)];
    const retry = choiceOption('retry', options.retry ?? false, [true, false]);
    const waitMs = numberOption('waitMs', options.waitMs ?? 0, 0, Infinity);
    const transaction = transactionOption(options.transaction, store);
    const claimant = this.#runner.claimant(this.#runner.request({ job, slotMs, retry, signal }), transaction);
    let leave: (() => void) | null = null;

    async function claim(leftMs: number): Promise<ClaimOutcome> {
      const limitMs = attemptLimitMs(timeoutMs, waitMs, leftMs);
      // The failure may have ended the caller's transaction, which they must not go on to commit.
      if (transaction?.callers) return claimant.claim(limitMs);
      if (transaction) {
        leave = await places.once.take(AbortSignal.timeout(Math.ceil(limitMs))).catch(() => null);
        if (!leave) return NO_PLACE;
      }
      const outcome = await claimant.claim(limitMs).catch(storeDeferral);
      if ('outcome' in outcome) leave?.();
      return outcome;
    }
    const claiming = claimWhenReady({
      ...{ slotMs, waitMs, clock, early: EARLY, signal, claim },
      findClaim: (deferral, { isLast }) =>
        isLast && 'verdict' in deferral ? claimant.peek(RETRY_MS).catch(() => null) : null,
    });
    return withdrawUnlessClaimed(claimant, claiming)
      .then(async (claim): Promise<JobResult<Value>> => {
        if (!('outcome' in claim)) return this.#runner.run(job, claimant, claim, work);
        metrics?.job(job, outcomesOf(claim));
        if (claim.outcome === 'already_claimed') return claim;
        const { earlyByMs: _, ...deferral } = claim;
        return deferral;
      })
      .finally(() => leave?.());
  }

  /** Runs each slot once among all replicas, oldest first and one at a time. It keeps the process alive until stopped. */
  schedule(
    options: ScheduleOptions & { readonly transaction: true },
    work: Work<InTransaction<Connection>, unknown>,
  ): ScheduledJob;
  schedule(options: ScheduleOptions, work: Work<JobRun, unknown>): ScheduledJob;
  schedule(options: ScheduleOptions, work: Work<InTransaction<Connection>, unknown>): ScheduledJob {
    checkKeys('schedule', options, ['job', 'cron', 'tz', 'catchUpMs', 'maxLateMs', 'transaction', 'onError']);
    checkWork(work);
    const [job, times, { catchUpMs, maxLateMs }] = [jobOption(options.job), scheduleOption(options), options];
    if (catchUpMs !== undefined) numberOption('catchUpMs', catchUpMs, 1000, LONGEST_LATENESS_MS);
    if (maxLateMs !== undefined) numberOption('maxLateMs', maxLateMs, 1000, LONGEST_LATENESS_MS);
    if (catchUpMs && maxLateMs) throw badOption('maxLateMs', 'left out if catchUpMs is given', maxLateMs);
    const inTransaction = choiceOption('transaction', options.transaction ?? false, [true, false]);
    const transaction = transactionOption(inTransaction, this.#runner.settings.store);
    const onError = options.onError ?? ((error) => process.emitWarning(error.message, 'ClockwardenWarning'));
    checkMethod('onError', onError, 'call', 'a function');
    if (transaction) this.#revisions ??= watchRevisions(transaction.table);

    const stopping = new AbortController();
    const following = new ScheduleLoop(this.#runner, {
      ...{ job, times, catchUpMs, maxLateMs, transaction, work, onError },
      ...{ revisions: transaction ? this.#revisions : undefined, signal: stopping.signal },
    }).follow();
    return {
      stop() {
        stopping.abort();
        return following;
      },
    };
  }

  /** The claims that are kept, oldest slot first. Rejects with a StoreError. */
  claims(job: string): Promise<Claim[]> {
    return this.#runner.ledger(jobOption(job), null).claims(this.#runner.settings.timeoutMs);
  }
}
