// The life of one `jobs.schedule`. A slot is due until the store shows a result for it, or its time is up.
import { errorMessage } from '../../../base/errors.ts';
import { instant } from '../../../base/instant.ts';
import type { Schedule } from '../schedule/schedule.ts';
import { BUSY, type ClaimRequest } from './claim-request.ts';
import type { TransactionOption } from './job-options.ts';
import { mayBeRunning } from './ledger.ts';
import { type Look, look } from './look.ts';
import type { RevisionWatch } from './revision-watch.ts';
import { type InTransaction, type Runner, storeDeferral, type Work, withdrawUnlessClaimed } from './runner.ts';
import { type Moment, scheduleNews } from './schedule-news.ts';
import { sleepUntil } from './schedule-timer.ts';
import type { Deferral } from './types.ts';

export interface ScheduleSettings<Connection> {
  readonly job: string;
  readonly times: Schedule;
  readonly catchUpMs: number | undefined;
  readonly maxLateMs: number | undefined;
  readonly transaction: TransactionOption;
  /** Only for a transaction. */
  readonly revisions: RevisionWatch | undefined;
  readonly work: Work<InTransaction<Connection>, unknown>;
  readonly signal: AbortSignal;
  onError(error: Error): void;
}

/** `nextMs` is the first slot that has not come. */
type Window = ClaimRequest & Moment & { readonly nextMs: number };
/** When to look again. Null is at once. */
type Wait = ((nowMs: number) => boolean) | null;

const NEXT_SECOND: Wait = () => true;
const LONG_WAIT_MS = 60_000;
const NO_PLACE = 'waiting: other runs have held every place for a minute; see the option concurrency';
const LONGEST_BACKOFF_MS = 60_000;

export class ScheduleLoop<Connection> {
  readonly #runner: Runner;
  readonly #settings: ScheduleSettings<Connection>;
  readonly #news: ReturnType<typeof scheduleNews>;
  readonly #startedAt = instant();
  /** The start on the wall clock, once that has been safe. */
  #startMs: number | undefined;
  /** With no transaction, a claim that the store loses may have had its effect. So no slot up to this is run again here. */
  #doneMs = -Infinity;
  #lastFailure = { slotMs: -Infinity, backoffMs: 0 };

  constructor(runner: Runner, settings: ScheduleSettings<Connection>) {
    this.#runner = runner;
    this.#settings = settings;
    this.#news = scheduleNews(settings.job, settings.times, settings.onError, runner.settings.metrics);
  }

  /** Resolves once the signal has aborted, and no run is going on. */
  async follow(): Promise<void> {
    const { signal } = this.#settings;
    try {
      while (!signal.aborted) {
        const wait = await this.#step();
        if (wait) await sleepUntil(wait, signal);
      }
    } catch (error) {
      if (error !== signal.reason) throw error;
    }
  }

  #window(): Window | Deferral {
    const { job, times, catchUpMs, maxLateMs = Infinity, signal } = this.#settings;
    const [runningForMs, nowMs] = [instant() - this.#startedAt, Date.now()];
    // Finite, also before a schedule's first slot.
    const slotMs = Math.max(times.previous(nowMs), 0);
    const request = this.#runner.request({ job, slotMs, retry: false, signal, onlyInWindow: true });
    const reason = request.deferReason();
    if (reason) return reason;
    this.#startMs ??= Math.floor(nowMs - runningForMs);
    this.#doneMs = Math.min(this.#doneMs, slotMs);
    const sinceMs = Math.max(this.#startMs, this.#doneMs + 1);
    const fromMs = catchUpMs === undefined ? Math.max(slotMs, nowMs - maxLateMs) : Math.min(slotMs, nowMs - catchUpMs);
    return {
      ...{ ...request, sinceMs, schedule: { times, sinceMs }, catchUpFromMs: Math.max(fromMs, this.#doneMs + 1) },
      ...{ leftBehindMs: times.previous(fromMs - 1), nextMs: times.next(nowMs) },
    };
  }

  async #look(): Promise<(Look & { readonly window: Window }) | Deferral> {
    const { job, transaction, signal } = this.#settings;
    const leave = await this.#runner.looks.take(signal);
    try {
      const window = this.#window();
      if ('outcome' in window) return window;
      const stored = this.#runner.ledger(job, transaction);
      return await look(stored, window, this.#runner.settings.timeoutMs, transaction?.table).then(
        (found) => ({ ...found, window }),
        storeDeferral,
      );
    } finally {
      leave();
    }
  }

  async #step(): Promise<Wait> {
    const { job, transaction, revisions } = this.#settings;
    const found = await this.#look();
    if ('outcome' in found) return this.#defer(found);
    const { choice, ledger, revision, window } = found;
    if (choice === BUSY) return this.#defer(BUSY);
    this.#news.noted(found.noted);
    // Only the row's lock shows whether a rival's transaction is running a slot that seems left behind.
    if (typeof choice === 'number' || (transaction && this.#news.hasLeftBehind(ledger, window))) return this.#run();
    this.#news.saw(ledger, window);
    // Its owner can still take a claim back, or prove dead.
    if (!('claim' in choice) || ledger.entries.some(mayBeRunning)) return NEXT_SECOND;
    this.#news.refused(choice, window);
    if (!transaction) this.#doneMs = window.slotMs;
    const [{ slotMs, nextMs }, hasChanged] = [window, revisions?.(job, revision)];
    return (nowMs) => nowMs < slotMs || nowMs >= nextMs || !!hasChanged?.(nowMs);
  }

  /** Claims last: a slot that is claimed and then waits for a place would be lost with the process. */
  async #run(): Promise<Wait> {
    const { job, transaction, work, signal } = this.#settings;
    const telling = setTimeout(() => this.#news.report(null, NO_PLACE), LONG_WAIT_MS).unref();
    const leave = await this.#runner.settings.places.scheduled.take(signal).finally(() => clearTimeout(telling));
    try {
      const window = this.#window();
      if ('outcome' in window) return this.#defer(window);
      const claimant = this.#runner.claimant(window, transaction);
      const claiming = claimant.claim(this.#runner.settings.timeoutMs).catch(storeDeferral);
      const claim = await withdrawUnlessClaimed(claimant, claiming);
      if ('outcome' in claim && claim.outcome === 'deferred') return this.#defer(claim);
      this.#news.noted(claimant.noted);
      if (claimant.ledger) this.#news.saw(claimant.ledger, window);
      if ('outcome' in claim) return null;

      this.#news.claimed(claim.slotMs);
      if (!transaction) this.#doneMs = claim.slotMs;
      // With no transaction, the result is recorded on no connection of its own.
      const workAndLeave = async (run: InTransaction<Connection>) => {
        try {
          await work(run);
        } finally {
          if (!transaction) leave();
        }
      };
      try {
        const { recorded } = await this.#runner.run(job, claimant, claim, workAndLeave);
        if (!recorded) this.#news.report(claim.slotMs, 'its result could not be stored yet');
        return null;
      } catch (error) {
        this.#news.report(claim.slotMs, `failed: ${errorMessage(error)}`, error);
        return this.#backOff(claim.slotMs, window);
      }
    } finally {
      leave();
    }
  }

  /** Only a transaction that the store undid is tried again, and it may be undone each time. */
  #backOff(slotMs: number, { nextMs }: Window): Wait {
    const last = this.#lastFailure;
    const backoffMs = last.slotMs === slotMs ? Math.min(2 * last.backoffMs || 1000, LONGEST_BACKOFF_MS) : 0;
    this.#lastFailure = { slotMs, backoffMs };
    const until = instant() + backoffMs;
    return backoffMs === 0 ? null : (nowMs) => nowMs >= nextMs || instant() >= until;
  }

  #defer(deferral: Deferral): Wait {
    this.#news.deferred(deferral);
    return NEXT_SECOND;
  }
}
