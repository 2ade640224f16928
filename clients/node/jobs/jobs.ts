import { badOption, checkKeys, checkWork, choiceOption, numberOption, signalOption } from '../options.ts';
import { checkRecorder } from '../recorder.ts';
import { DEFAULT_KEEP } from './claim-request.ts';
import {
  clockOption,
  JOB_KEYS,
  jobOptions,
  nameOption,
  scheduleOption,
  slotOption,
  storeOption,
  transactionOption,
} from './job-options.ts';
import { runOnce } from './once.ts';
import { defaultPlaces, runPlaces } from './places.ts';
import { type RevisionWatch, watchRevisions } from './revision-watch.ts';
import { type InTransaction, Runner, type Work } from './runner.ts';
import { ScheduleLoop } from './schedule-loop.ts';
import type { Claim, JobResult, JobRun, JobsOptions, OnceOptions, ScheduledJob, ScheduleOptions } from './types.ts';

const KEYS = ['store', 'redis', 'stateDir', 'clock', 'maxErrorMs', 'keep', 'concurrency', 'timeoutMs', 'metrics'];
const LONGEST_LATENESS_MS = 366 * 86_400_000;

/** Runs each scheduled instant of a job at most once, by claiming it durably first. */
export class Jobs<Connection = unknown> {
  readonly #runner: Runner;
  #revisions: RevisionWatch | undefined;

  constructor(options: JobsOptions<Connection>) {
    checkKeys('Jobs', options, KEYS);
    const [store, { concurrency }] = [storeOption(options), options];
    const timeoutMs = numberOption('timeoutMs', options.timeoutMs ?? 2000, 1);
    this.#runner = new Runner({
      ...{ store, timeoutMs, clock: clockOption(options, store, timeoutMs) },
      keep: Math.ceil(numberOption('keep', options.keep ?? DEFAULT_KEEP, 1, 10_000)),
      places:
        concurrency === undefined
          ? defaultPlaces(store)
          : runPlaces(Math.floor(numberOption('concurrency', concurrency, 1, Infinity))),
      metrics: checkRecorder(options.metrics),
    });
  }

  /** If the work throws, the claim is kept as failed, or is undone with the caller's transaction. The last attempt's error is thrown on. */
  once<Value>(
    options: OnceOptions & { readonly transaction: true | object },
    work: Work<InTransaction<Connection>, Value>,
  ): Promise<JobResult<Value>>;
  once<Value>(options: OnceOptions, work: Work<JobRun, Value>): Promise<JobResult<Value>>;
  once<Value>(options: OnceOptions, work: Work<InTransaction<Connection>, Value>): Promise<JobResult<Value>> {
    checkKeys('once', options, [...JOB_KEYS, 'slot', 'waitMs', 'retry', 'signal', 'transaction']);
    checkWork(work);
    const { gate, ...shared } = jobOptions(options);
    const transaction = transactionOption(options.transaction, this.#runner.settings.store);
    if (shared.attempts && transaction?.callers)
      throw badOption('attempts', 'left out with your own transaction, which keeps no failure', options.attempts);
    return runOnce(this.#runner, {
      ...{ ...shared, transaction, work, gate: this.#runner.gate(gate) },
      ...{ slotMs: slotOption(options.slot), signal: signalOption(options.signal) },
      retry: choiceOption('retry', options.retry ?? false, [true, false]),
      waitMs: numberOption('waitMs', options.waitMs ?? 0, 0, Infinity),
    });
  }

  /** Runs each slot once among all replicas, oldest first and one at a time. It keeps the process alive until stopped. */
  schedule(
    options: ScheduleOptions & { readonly transaction: true },
    work: Work<InTransaction<Connection>, unknown>,
  ): ScheduledJob;
  schedule(options: ScheduleOptions, work: Work<JobRun, unknown>): ScheduledJob;
  schedule(options: ScheduleOptions, work: Work<InTransaction<Connection>, unknown>): ScheduledJob {
    checkKeys('schedule', options, [...JOB_KEYS, 'cron', 'tz', 'every', 'catchUpMs', 'maxLateMs', 'transaction']);
    checkWork(work);
    const [{ gate, ...shared }, times, { catchUpMs, maxLateMs }] = [
      jobOptions(options),
      scheduleOption(options),
      options,
    ];
    if (catchUpMs !== undefined) numberOption('catchUpMs', catchUpMs, 1000, LONGEST_LATENESS_MS);
    if (maxLateMs !== undefined) numberOption('maxLateMs', maxLateMs, 1000, LONGEST_LATENESS_MS);
    if (catchUpMs && maxLateMs) throw badOption('maxLateMs', 'left out if catchUpMs is given', maxLateMs);
    const inTransaction = choiceOption('transaction', options.transaction ?? false, [true, false]);
    const transaction = transactionOption(inTransaction, this.#runner.settings.store);
    if (transaction) this.#revisions ??= watchRevisions(transaction.table);

    const stopping = new AbortController();
    const following = new ScheduleLoop(this.#runner, {
      ...{ ...shared, times, catchUpMs, maxLateMs, transaction, work, gate: this.#runner.gate(gate) },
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
    return this.#runner.ledger(nameOption('job', job), null).claims(this.#runner.settings.timeoutMs);
  }
}
