import { errorMessage } from '../../../base/errors.ts';
import { LeaseLostError, StoreError } from '../errors.ts';
import type { ClockCheck } from '../guard/verdict.ts';
import { checkKeys, checkMethod, checkWork, choiceOption, numberOption, signalOption } from '../options.ts';
import { checkRecorder, type Recorder } from '../recorder.ts';
import type { Table } from '../sql/table.ts';
import { reportRisk, riskCheck } from '../store-risks.ts';
import { attemptLimitMs } from '../waiting.ts';
import { claimWhenReady, deferReasonFor, RETRY_MS } from './claim-loop.ts';
import { type ClaimRequest, DEFAULT_KEEP } from './claim-request.ts';
import { Claimant, type ClaimOutcome, outcomesOf } from './claimant.ts';
import { jobOption, scheduleOption, slotOption, storeOption, transactionOption } from './job-options.ts';
import { type LedgerEntry, slotTokenOf } from './ledger.ts';
import { startScheduler, type Window } from './scheduler.ts';
import { describeNotes } from './slots.ts';
import type { Store } from './store.ts';
import { StoredLedger } from './stored-ledger.ts';
import { TransactionClaimant } from './transaction-claimant.ts';
import type {
  Claim,
  Deferral,
  JobResult,
  JobRun,
  JobsOptions,
  OnceOptions,
  ScheduledJob,
  ScheduleOptions,
} from './types.ts';

/** Timers can fire a moment early, so a slot this near is waited for even with no `waitMs`. */
const EARLY = { ms: 1000, extendsWait: false };
/** A program may make up names without end, and each ledger that is remembered takes up to 100 kB. */
const REMEMBERED_JOBS = 256;
const LONGEST_CATCH_UP_MS = 366 * 86_400_000;

type AnyClaimant = Claimant | TransactionClaimant;
type Work<Run, Value> = (run: Run) => Value | Promise<Value>;
type InTransaction<Connection> = JobRun & { readonly connection: Connection };

function storeDeferral(error: unknown): Deferral {
  if (!(error instanceof StoreError)) throw error;
  return {
    outcome: 'deferred',
    reason: 'store_unavailable',
    message: `the claims cannot be reached: ${error.message}`,
  };
}

/** Runs each scheduled instant of a job at most once, by claiming it durably first. */
export class Jobs<Connection = unknown> {
  readonly #store: Store;
  /** The one used last comes last. */
  readonly #ledgers = new Map<string, StoredLedger>();
  readonly #clock: ClockCheck;
  readonly #keep: number;
  readonly #timeoutMs: number;
  readonly #metrics: Recorder | undefined;
  readonly #checkRisks: (job: string) => void;

  constructor(options: JobsOptions<Connection>) {
    checkKeys('Jobs', options, ['store', 'redis', 'stateDir', 'clock', 'keep', 'timeoutMs', 'metrics']);
    this.#store = storeOption(options);
    checkMethod('clock', options.clock, 'check', 'a ClockGuard (await ClockGuard.connect())');
    this.#clock = options.clock;
    this.#keep = Math.ceil(numberOption('keep', options.keep ?? DEFAULT_KEEP, 1, 10_000));
    this.#timeoutMs = numberOption('timeoutMs', options.timeoutMs ?? 2000, 1);
    this.#metrics = checkRecorder(options.metrics);
    this.#checkRisks = riskCheck(async (job) => this.#store.risks?.(job) ?? [], this.#metrics);
  }

  /** If the work throws, the claim is kept as failed, or is undone with its transaction. The error is thrown on. */
  once<Value>(
    options: OnceOptions & { readonly transaction: true | object },
    work: Work<InTransaction<Connection>, Value>,
  ): Promise<JobResult<Value>>;
  once<Value>(options: OnceOptions, work: Work<JobRun, Value>): Promise<JobResult<Value>>;
  once<Value>(options: OnceOptions, work: Work<InTransaction<Connection>, Value>): Promise<JobResult<Value>> {
    checkKeys('once', options, ['job', 'slot', 'waitMs', 'retry', 'signal', 'transaction']);
    checkWork(work);
    const [slotMs, job, signal] = [slotOption(options.slot), jobOption(options.job), signalOption(options.signal)];
    const retry = choiceOption('retry', options.retry ?? false, [true, false]);
    const waitMs = numberOption('waitMs', options.waitMs ?? 0, 0, Infinity);
    const transaction = transactionOption(options.transaction, this.#store);
    const claimant = this.#claimant({ job, slotMs, retry, signal }, transaction);
    const limitMs = (leftMs: number) => attemptLimitMs(this.#timeoutMs, waitMs, leftMs);
    const claiming = claimWhenReady({
      slotMs,
      waitMs,
      clock: this.#clock,
      early: EARLY,
      signal,
      claim(leftMs): Promise<ClaimOutcome> {
        const claim = claimant.claim(limitMs(leftMs));
        // The failure may have ended the caller's transaction, which they must not go on to commit.
        return transaction?.callers ? claim : claim.catch(storeDeferral);
      },
      findClaim: (deferral, { isLast }) =>
        isLast && 'verdict' in deferral ? claimant.peek(RETRY_MS).catch(() => null) : null,
    });
    return this.#withdrawUnlessClaimed(claimant, claiming).then(async (claim): Promise<JobResult<Value>> => {
      if (!('outcome' in claim)) return this.#run(job, claimant, claim, work);
      this.#metrics?.job(job, outcomesOf(claim));
      if (claim.outcome === 'already_claimed') return claim;
      const { earlyByMs: _, ...deferral } = claim;
      return deferral;
    });
  }

  /** Runs each slot once among all replicas, oldest first and one at a time. It keeps the process alive until stopped. */
  schedule(
    options: ScheduleOptions & { readonly transaction: true },
    work: Work<InTransaction<Connection>, unknown>,
  ): ScheduledJob;
  schedule(options: ScheduleOptions, work: Work<JobRun, unknown>): ScheduledJob;
  schedule(options: ScheduleOptions, work: Work<InTransaction<Connection>, unknown>): ScheduledJob {
    checkKeys('schedule', options, ['job', 'cron', 'tz', 'catchUpMs', 'transaction', 'onError']);
    checkWork(work);
    const [job, times, { catchUpMs }] = [jobOption(options.job), scheduleOption(options), options];
    if (catchUpMs !== undefined) numberOption('catchUpMs', catchUpMs, 1000, LONGEST_CATCH_UP_MS);
    const inTransaction = choiceOption('transaction', options.transaction ?? false, [true, false]);
    const transaction = transactionOption(inTransaction, this.#store);
    const onError = options.onError ?? ((error) => process.emitWarning(error.message, 'ClockwardenWarning'));
    checkMethod('onError', onError, 'call', 'a function');
    // Apart from the loop, which must go on whatever the handler throws.
    const report = (slotMs: number | null, what: string, cause?: unknown) => {
      const at = slotMs === null ? '' : ` at ${new Date(slotMs).toISOString()}`;
      queueMicrotask(() => onError(new Error(`${job}${at}: ${what}`, { cause })));
    };

    const runOldest = async ({ fromMs, slotMs, sinceMs }: Window, signal: AbortSignal) => {
      const window = { schedule: { times, sinceMs }, catchUpFromMs: fromMs, onlyInWindow: true };
      const claimant = this.#claimant({ job, slotMs, retry: false, signal, ...window }, transaction);
      const claiming = deferReasonFor(slotMs, this.#clock) ?? claimant.claim(this.#timeoutMs).catch(storeDeferral);
      const claim = await this.#withdrawUnlessClaimed(claimant, Promise.resolve(claiming));
      if ('outcome' in claim && claim.outcome === 'deferred') return claim;
      if ('outcome' in claim) {
        // Its owner, which may be our own last attempt, can still take it back. A note is told first.
        if (claim.claim?.state === 'running' && Date.parse(claim.claim.slot) === slotMs && !claimant.noted)
          return { outcome: 'deferred', reason: 'job_running', message: 'its claim has no result yet' } as const;
        if (slotMs >= sinceMs) this.#metrics?.job(job, outcomesOf(claim));
      } else {
        await this.#run(job, claimant, claim, work).then(
          ({ recorded }) => recorded || report(claim.slotMs, 'its result could not be stored'),
          (error: unknown) => report(claim.slotMs, `failed: ${errorMessage(error)}`, error),
        );
      }
      const refused = 'outcome' in claim && slotMs >= sinceMs ? claim.claim : null;
      for (const note of describeNotes(claimant.noted, slotMs, refused)) report(slotMs < sinceMs ? null : slotMs, note);
      return 'outcome' in claim ? claim : claim.slotMs;
    };
    const onLeftBehind = async (slotMs: number) => {
      const claimant = this.#claimant({ job, slotMs, retry: false }, transaction);
      if (await claimant.peek(this.#timeoutMs).catch(() => null)) return;
      this.#metrics?.job(job, { gave_up: 1 });
      report(slotMs, 'gave up: it is too late to catch up; "clockwarden jobs" lists all missed slots');
    };
    return startScheduler({
      times,
      catchUpMs,
      runOldest,
      onLeftBehind,
      onWait: (why) => report(null, `waiting: ${why}`),
    });
  }

  /** The claims that are kept, oldest slot first. Rejects with a StoreError. */
  claims(job: string): Promise<Claim[]> {
    return this.#ledger(jobOption(job)).claims(this.#timeoutMs);
  }

  #ledger(job: string): StoredLedger {
    const ledger =
      this.#ledgers.get(job) ??
      new StoredLedger(this.#store.ledgerOf(job), () => reportRisk('data_lost', this.#metrics));
    this.#ledgers.delete(job);
    this.#ledgers.set(job, ledger);
    if (this.#ledgers.size > REMEMBERED_JOBS) this.#ledgers.delete(this.#ledgers.keys().next().value ?? '');
    return ledger;
  }

  #claimant(
    wanted: Omit<ClaimRequest, 'keep' | 'deferReason'>,
    transaction: { readonly pool: Table; readonly callers: object | null } | null,
  ): AnyClaimant {
    this.#checkRisks(wanted.job);
    const deferReason = () => {
      wanted.signal?.throwIfAborted();
      return deferReasonFor(wanted.slotMs, this.#clock);
    };
    const request = { ...wanted, keep: this.#keep, deferReason };
    return transaction
      ? new TransactionClaimant(transaction.pool, transaction.callers, request)
      : new Claimant(this.#ledger(wanted.job), request);
  }

  async #withdrawUnlessClaimed<Outcome extends object>(claimant: AnyClaimant, claiming: Promise<Outcome>) {
    const claim = await claiming.catch(async (error: unknown) => {
      await claimant.withdraw(RETRY_MS);
      throw error;
    });
    if ('outcome' in claim) await claimant.withdraw(RETRY_MS);
    return claim;
  }

  async #run<Value>(
    job: string,
    claimant: AnyClaimant,
    claim: LedgerEntry,
    work: Work<InTransaction<Connection>, Value>,
  ) {
    const { slotMs, token, attempt, owner } = claim;
    const run = { slot: new Date(slotMs), token, slotToken: slotTokenOf(claim), attempt, owner: owner.id };
    const connection = 'connection' in claimant && { connection: claimant.connection };
    const abandoned = claimant.abandonedFound;
    try {
      let value: Value;
      try {
        value = await work({ ...run, signal: claimant.signal, ...connection } as InTransaction<Connection>);
      } catch (error) {
        await claimant.finish('failed', null, this.#timeoutMs);
        throw error;
      }
      const recording = await claimant.finish('succeeded', null, this.#timeoutMs);
      this.#metrics?.job(job, { [recording.superseded ? 'lease_lost' : 'succeeded']: 1, abandoned });
      return { outcome: 'ran', value, token, ...recording } as const;
    } catch (error) {
      this.#metrics?.job(job, { [error instanceof LeaseLostError ? 'lease_lost' : 'failed']: 1, abandoned });
      throw error;
    }
  }
}
