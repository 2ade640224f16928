// The life of one `jobs.schedule`. A slot is due until the store shows a result for it, or its time is up.
import { errorMessage } from '../../../base/errors.ts';
import { instant } from '../../../base/instant.ts';
import type { Schedule } from '../schedule/schedule.ts';
import { type Attempts, pendingEntries } from './attempts.ts';
import { readStoreClock, storeDeferral } from './claim-loop.ts';
import { BUSY, type ClaimRequest } from './claim-request.ts';
import { type AnyClaimant, type Claimed, claimBehindGate } from './gate.ts';
import type { TransactionOption } from './job-options.ts';
import { mayBeRunning } from './ledger.ts';
import { type Look, look } from './look.ts';
import { describeFailure } from './messages.ts';
import type { RevisionWatch } from './revision-watch.ts';
import { type InTransaction, type Runner, type Work, withdrawUnlessClaimed } from './runner.ts';
import { type Moment, scheduleNews } from './schedule-news.ts';
import { sleepUntil } from './schedule-timer.ts';
import type { Gate } from './store.ts';
import type { Deferral } from './types.ts';

export interface ScheduleSettings<Connection> {
  readonly job: string;
  readonly times: Schedule;
  readonly catchUpMs: number | undefined;
  readonly maxLateMs: number | undefined;
  readonly attempts: Attempts | undefined;
  readonly gate: Gate | null;
  readonly transaction: TransactionOption;
  /** Only for a transaction. */
  readonly revisions: RevisionWatch | undefined;
  readonly work: Work<InTransaction<Connection>, unknown>;
  readonly signal: AbortSignal;
  onError(error: Error): void;
}

/** `nextMs` is the first slot that has not come. */
type Window = ClaimRequest & Moment & { readonly nextMs: number };
type Found = Look & { readonly window: Window };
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
        if (!wait) continue;
        await sleepUntil((nowMs) => {
          this.#runner.settings.clock.watch?.();
          return wait(nowMs);
        }, signal);
      }
    } catch (error) {
      if (error !== signal.reason) throw error;
    }
  }

  async #window(): Promise<Window | Deferral> {
    const { job, times, catchUpMs, maxLateMs = Infinity, attempts, signal } = this.#settings;
    const unread = await readStoreClock(this.#runner.settings.clock);
    if (unread) return unread;
    const [runningForMs, nowMs] = [instant() - this.#startedAt, Date.now()];
    // Finite, also before a schedule's first slot.
    const slotMs = Math.max(times.previous(nowMs), 0);
    const request = this.#runner.request({ job, slotMs, retry: false, attempts, signal, onlyInWindow: true });
    const reason = request.deferReason();
    if (reason) return reason;
    this.#startMs ??= Math.floor(nowMs - runningForMs);
    this.#doneMs = Math.min(this.#doneMs, slotMs);
    const sinceMs = Math.max(this.#startMs, this.#doneMs + 1);
    const fromMs = catchUpMs === undefined ? Math.max(slotMs, nowMs - maxLateMs) : Math.min(slotMs, nowMs - catchUpMs);
    return {
      ...{ ...request, sinceMs, schedule: { times, sinceMs }, catchUpFromMs: Math.max(fromMs, this.#doneMs + 1) },
      ...{ nowMs, leftBehindMs: times.previous(fromMs - 1), nextMs: times.next(nowMs) },
    };
  }

  async #look(): Promise<Found | Deferral> {
    const { job, transaction, signal } = this.#settings;
    const leave = await this.#runner.looks.take(signal);
    try {
      const window = await this.#window();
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
    const { job, transaction, revisions, attempts } = this.#settings;
    const found = await this.#look();
    if ('outcome' in found) return this.#defer(found);
    const { choice, ledger, revision, window } = found;
    if (choice === BUSY) return this.#defer(BUSY);
    this.#news.noted(found.noted);
    // Only the row's lock shows whether a rival's transaction is running a slot that seems left behind.
    if (typeof choice === 'number' || (transaction && this.#news.hasLeftBehind(ledger, window)))
      return this.#run(found);
    this.#news.saw(ledger, window);
    // Its owner can still take a claim back, or prove dead.
    if (ledger.entries.some(mayBeRunning)) return NEXT_SECOND;
    if ('claim' in choice) this.#news.refused(choice, window);
    if (!transaction) this.#doneMs = window.slotMs;
    const retriesMs = pendingEntries(ledger, attempts, window.nowMs).map(({ retryAtMs }) => retryAtMs);
    const [{ slotMs }, wakeMs] = [window, Math.min(window.nextMs, ...retriesMs)];
    const hasChanged = revisions?.(job, revision);
    return (nowMs) => nowMs < slotMs || nowMs >= wakeMs || !!hasChanged?.(nowMs);
  }

  /** Claims last: a slot that is claimed and then waits for a place would be lost with the process. */
  async #run(found: Found): Promise<Wait> {
    const { transaction, gate, signal } = this.#settings;
    const telling = setTimeout(() => this.#news.report(null, NO_PLACE), LONG_WAIT_MS).unref();
    const leave = await this.#runner.settings.places.scheduled.take(signal).finally(() => clearTimeout(telling));
    try {
      const window = await this.#window();
      if ('outcome' in window) return this.#defer(window);
      const claimant = this.#runner.claimant(window, transaction);
      const claiming = claimBehindGate(claimant, gate, this.#runner.settings.timeoutMs).catch(storeDeferral);
      const result = await withdrawUnlessClaimed(claimant, claiming);
      if ('reason' in result && result.reason === 'gate_held') return this.#atHeldGate(result, found);
      if (result.outcome === 'deferred') return this.#defer(result);
      this.#news.noted(claimant.noted);
      if (claimant.ledger) this.#news.saw(claimant.ledger, window);
      const wait = result.outcome === 'claimed' ? await this.#work(claimant, result, window, leave) : null;
      // The others at the gate look once a second, and a job that is always due would never let them in.
      return wait ?? (gate && NEXT_SECOND);
    } finally {
      leave();
    }
  }

  async #work(claimant: AnyClaimant, claimed: Claimed, window: Window, leave: () => void): Promise<Wait> {
    const [{ job, transaction, work }, { slotMs }] = [this.#settings, claimed.claim];
    this.#news.claimed(slotMs);
    if (!transaction) this.#doneMs = Math.max(this.#doneMs, slotMs);
    // With no transaction, the result is recorded on no connection of its own.
    const workAndLeave = async (run: InTransaction<Connection>) => {
      try {
        await work(run);
      } finally {
        if (!transaction) leave();
      }
    };
    try {
      const { recorded, gateLost } = await this.#runner.run(job, claimant, claimed, workAndLeave);
      if (!recorded) this.#news.report(slotMs, 'its result could not be stored yet');
      if (gateLost) this.#news.report(slotMs, 'its gate was lost, so another job may have run beside it');
      return null;
    } catch (error) {
      this.#news.report(slotMs, describeFailure(errorMessage(error), claimed.claim, claimant.backoffMs), error);
      return claimant.backoffMs === null ? this.#backOff(slotMs, window) : null;
    }
  }

  /** A transaction that the store undid leaves its slot due, and may be undone each time. */
  #backOff(slotMs: number, { nextMs }: Window): Wait {
    const last = this.#lastFailure;
    const backoffMs = last.slotMs === slotMs ? Math.min(2 * last.backoffMs || 1000, LONGEST_BACKOFF_MS) : 0;
    this.#lastFailure = { slotMs, backoffMs };
    const until = instant() + backoffMs;
    return backoffMs === 0 ? null : (nowMs) => nowMs >= nextMs || instant() >= until;
  }

  /** It must not hide the slots that it costs. In a transaction, its holder may be running the one that seems left behind. */
  #atHeldGate(deferral: Deferral, { ledger, window }: Found): Wait {
    if (!this.#settings.transaction) this.#news.saw(ledger, window);
    else if (this.#news.hasLeftBehind(ledger, window)) this.#news.deferred(deferral, true);
    return NEXT_SECOND;
  }

  #defer(deferral: Deferral): Wait {
    this.#news.deferred(deferral);
    return NEXT_SECOND;
  }
}
