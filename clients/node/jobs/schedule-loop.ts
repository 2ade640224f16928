// The life of one `jobs.schedule`. A slot is due until the store shows a result for it, or its time is up.
import { errorMessage } from '../../../base/errors.ts';
import { instant } from '../../../base/instant.ts';
import type { Schedule } from '../schedule/schedule.ts';
import type { ClaimRequest } from './claim-request.ts';
import { type Noted, outcomesOf } from './claimant.ts';
import type { TransactionOption } from './job-options.ts';
import { type Ledger, mayBeRunning } from './ledger.ts';
import { look } from './look.ts';
import { Places } from './places.ts';
import type { RevisionWatch } from './revision-watch.ts';
import { type InTransaction, type Runner, storeDeferral, type Work, withdrawUnlessClaimed } from './runner.ts';
import { sleepUntil } from './schedule-timer.ts';
import { describeNotes, isUnclaimed } from './slots.ts';
import type { AlreadyClaimed, Deferral } from './types.ts';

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

/** `leftBehindMs` is the newest slot that is too late, and `nextMs` the first that has not come. */
type Window = ClaimRequest & { readonly leftBehindMs: number; readonly nextMs: number; readonly sinceMs: number };
/** When to look again. Null is at once. */
type Wait = ((nowMs: number) => boolean) | null;

const NEXT_SECOND: Wait = () => true;
const LONGEST_BACKOFF_MS = 60_000;
/** More would only wait for one another, until their time limits ran out. */
const LOOKS_AT_ONCE = 500;
const lookers = new WeakMap<Runner, Places>();

export class ScheduleLoop<Connection> {
  readonly #runner: Runner;
  readonly #settings: ScheduleSettings<Connection>;
  readonly #looks: Places;
  readonly #startedAt = instant();
  /** The start on the wall clock, once that has been safe. */
  #startMs: number | undefined;
  /** With no transaction, a claim that the store loses may have had its effect. So no slot up to this is run again here. */
  #doneMs = -Infinity;
  /** The slots of which people, and the metrics, were last told. */
  readonly #told = { leftBehindMs: -Infinity, outcomeMs: -Infinity, wait: false };
  #lastFailure = { slotMs: -Infinity, backoffMs: 0 };

  constructor(runner: Runner, settings: ScheduleSettings<Connection>) {
    this.#runner = runner;
    this.#settings = settings;
    this.#looks = lookers.get(runner) ?? new Places(LOOKS_AT_ONCE);
    lookers.set(runner, this.#looks);
  }

  /** Resolves once the signal has aborted, and no run is going on. */
  async follow(): Promise<void> {
    const { signal } = this.#settings;
    try {
      while (!signal.aborted) {
        const wait = await this.#look();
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

  async #look(): Promise<Wait> {
    const { job, transaction, revisions, signal } = this.#settings;
    const leave = await this.#looks.take(signal);
    const [window, found] = await (async () => {
      const window = this.#window();
      if ('outcome' in window) return [window, window] as const;
      const stored = this.#runner.ledger(job, transaction);
      return [window, await look(stored, window, this.#runner.settings.timeoutMs).catch(storeDeferral)] as const;
    })().finally(leave);
    if ('outcome' in window) return this.#defer(window);
    if ('outcome' in found) return this.#defer(found);

    const { choice, ledger, revision } = found;
    this.#tellNotes(found.noted, window);
    // Only the row's lock shows whether a rival's transaction is running a slot that seems left behind.
    if (typeof choice === 'number' || (transaction && this.#isLeftBehind(ledger, window))) return this.#run();
    this.#told.wait = false;
    this.#tellLeftBehind(ledger, window);
    // Its owner can still take a claim back, or prove dead.
    if (!('claim' in choice) || ledger.entries.some(mayBeRunning)) return NEXT_SECOND;
    this.#tellRefusal(choice, window);
    if (!transaction) this.#doneMs = window.slotMs;
    const [{ slotMs, nextMs }, hasChanged] = [window, revisions?.(job, revision)];
    return (nowMs) => nowMs < slotMs || nowMs >= nextMs || !!hasChanged?.(nowMs);
  }

  /** Claims last: a slot that is claimed and then waits for a place would be lost with the process. */
  async #run(): Promise<Wait> {
    const { job, transaction, work, signal } = this.#settings;
    const leave = await this.#runner.settings.places.take(signal);
    try {
      const window = this.#window();
      if ('outcome' in window) return this.#defer(window);
      const claimant = this.#runner.claimant(window, transaction);
      const claiming = claimant.claim(this.#runner.settings.timeoutMs).catch(storeDeferral);
      const claim = await withdrawUnlessClaimed(claimant, claiming);
      if ('outcome' in claim && claim.outcome === 'deferred') return this.#defer(claim);
      this.#told.wait = false;
      this.#tellNotes(claimant.noted, window);
      if (claimant.ledger) this.#tellLeftBehind(claimant.ledger, window);
      if ('outcome' in claim) return null;

      this.#told.outcomeMs = claim.slotMs;
      if (!transaction) this.#doneMs = claim.slotMs;
      // With no transaction, the result is recorded on no connection of its own.
      const workAndLeave = async (run: InTransaction<Connection>) => {
        try {
          await work(run);
        } finally {
          if (!transaction) leave();
        }
      };
      return await this.#runner.run(job, claimant, claim, workAndLeave).then(
        ({ recorded }) => (recorded ? null : this.#report(claim.slotMs, 'its result could not be stored yet')),
        (error: unknown) => {
          this.#report(claim.slotMs, `failed: ${errorMessage(error)}`, error);
          return this.#backOff(claim.slotMs, window);
        },
      );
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

  /** People hear once of each spell in which the clock or the store stands in the way. */
  #defer({ reason, message }: Deferral): Wait {
    const isTrouble = reason !== 'job_running';
    if (isTrouble && !this.#told.wait) this.#report(null, `waiting: ${message}`);
    this.#told.wait = isTrouble;
    return NEXT_SECOND;
  }

  #isLeftBehind(ledger: Ledger, { leftBehindMs, sinceMs }: Window): boolean {
    return (
      leftBehindMs > this.#told.leftBehindMs &&
      leftBehindMs >= (ledger.schedule?.sinceMs ?? sinceMs) &&
      isUnclaimed(ledger, this.#settings.times, leftBehindMs)
    );
  }

  #tellLeftBehind(ledger: Ledger, window: Window): void {
    const isLeftBehind = this.#isLeftBehind(ledger, window);
    this.#told.leftBehindMs = window.leftBehindMs;
    if (!isLeftBehind) return;
    this.#runner.settings.metrics?.job(this.#settings.job, { gave_up: 1 });
    this.#report(window.leftBehindMs, 'gave up: it is too late to run; "clockwarden jobs" lists all missed slots');
  }

  #tellRefusal(refusal: AlreadyClaimed, { slotMs, sinceMs }: Window): void {
    if (!refusal.claim || slotMs < sinceMs || slotMs === this.#told.outcomeMs) return;
    this.#told.outcomeMs = slotMs;
    this.#runner.settings.metrics?.job(this.#settings.job, outcomesOf(refusal));
    for (const note of describeNotes(undefined, slotMs, refusal.claim)) this.#report(slotMs, note);
  }

  #tellNotes(noted: Noted | undefined, { slotMs }: Window): void {
    for (const note of describeNotes(noted, slotMs, null)) this.#report(null, note);
  }

  /** Apart from the loop, which must go on whatever the handler throws. */
  #report(slotMs: number | null, what: string, cause?: unknown): null {
    const at = slotMs === null ? '' : ` at ${new Date(slotMs).toISOString()}`;
    queueMicrotask(() => this.#settings.onError(new Error(`${this.#settings.job}${at}: ${what}`, { cause })));
    return null;
  }
}
