import { EventEmitter } from 'node:events';
import { systemClocks } from '../../../base/clocks.ts';
import { instant } from '../../../base/instant.ts';
import { Sentinel } from '../../../base/sentinel.ts';
import { ClockUnsafeError } from '../errors.ts';
import { checkKeys, choiceOption, numberOption, signalOption } from '../options.ts';
import { checkRecorder, type Recorder } from '../recorder.ts';
import { pause } from '../waiting.ts';
import { requestsFor } from './agent-options.ts';
import { followAgent } from './follow-agent.ts';
import { Judgement } from './judgement.ts';
import { type ClockGuardOptions, settingsOf } from './settings.ts';
import type { TimeInterval, Verdict } from './verdict.ts';

const TICK_MS = 100;
/** The end of the year 9999. A floor in microseconds is above it, and would spoil every later call. */
const HIGHEST_FLOOR_MS = 253_402_300_800_000;

type Listener = (verdict: Verdict) => void;

/** Says, from memory, whether this host's clock may be trusted. It never keeps a process alive. */
export class ClockGuard {
  readonly #judgement: Judgement;
  readonly #metrics: Recorder | undefined;
  readonly #events = new EventEmitter();
  readonly #closing = new AbortController();
  #lastVerdict: Verdict | null = null;
  #refusals = 0;

  /** Resolves after the first attempt, even when the agent is down. Bad options throw at once. */
  static connect(options: ClockGuardOptions = {}): Promise<ClockGuard> {
    const [settings, requestFor] = [settingsOf(options), requestsFor(options)];
    const guard = new ClockGuard(new Judgement(new Sentinel(systemClocks), settings), options.metrics);
    const ticker = setInterval(() => guard.refresh(), TICK_MS).unref();
    const { signal } = guard.#closing;
    signal.addEventListener('abort', () => clearInterval(ticker));
    return new Promise((resolve, reject) => {
      followAgent(requestFor, guard.#judgement, settings, signal, () => {
        guard.refresh();
        resolve(guard);
      }).catch(reject);
    });
  }

  protected constructor(judgement: Judgement, metrics: Recorder | undefined) {
    this.#judgement = judgement;
    this.#metrics = checkRecorder(metrics);
  }

  /** Reads the clocks, so a step is refused at the very next call, whether or not the agent has seen it. */
  check(): Verdict {
    const verdict = this.refresh();
    if (verdict.wouldRefuse) {
      this.#refusals++;
      this.#metrics?.refusal(verdict.state, !verdict.safe);
    }
    return verdict;
  }

  /** Where the true time is, safe or not. Null when no bound is known. */
  now(): TimeInterval | null {
    return this.#judgement.trueTime();
  }

  /**
   * A Unix time in whole milliseconds that never goes back, for ids and timestamps. After a rollback it runs slow,
   * and once the clock is safe it leaps after a forward step. From now on it is at least `floorMs`.
   */
  steadyNow(floorMs = 0): number {
    return this.#judgement.steadyMs(numberOption('the floor', floorMs, 0, HIGHEST_FLOOR_MS));
  }

  /** Milliseconds from an arbitrary start, for windows and lifetimes. No step moves it, and it counts a suspend. */
  monotonicNow(): number {
    return this.#judgement.now();
  }

  /** The calls of `check` and `untilSafe` that found the clock unsafe, in report-only mode too. */
  get refusals(): number {
    return this.#refusals;
  }

  /** Rejects with a ClockUnsafeError when the time is up, or with the signal's reason. */
  untilSafe(
    options: { readonly timeoutMs?: number | undefined; readonly signal?: AbortSignal | undefined } = {},
  ): Promise<Verdict> {
    checkKeys('untilSafe', options, ['timeoutMs', 'signal']);
    const timeoutMs = numberOption('timeoutMs', options.timeoutMs ?? Infinity, 0, Infinity);
    return this.#wait(instant() + timeoutMs, signalOption(options.signal));
  }

  /** Told when `safe`, `wouldRefuse`, `state` or `epoch` changes. */
  on(event: 'change', listener: Listener): this {
    this.#events.on(choiceOption('event', event, ['change']), listener);
    return this;
  }

  once(event: 'change', listener: Listener): this {
    this.#events.once(event, listener);
    return this;
  }

  off(event: 'change', listener: Listener): this {
    this.#events.off(event, listener);
    return this;
  }

  /** For `events.once`. */
  removeListener(event: 'change', listener: Listener): this {
    return this.off(event, listener);
  }

  /** Stops asking the agent. After its grace, the guard is `unknown`. */
  close(): void {
    this.#closing.abort();
  }

  async #wait(deadline: number, signal: AbortSignal | undefined): Promise<Verdict> {
    signal?.throwIfAborted();
    let verdict = this.check();
    while (!verdict.safe) {
      const leftMs = deadline - instant();
      if (leftMs <= 0 || this.#closing.signal.aborted) throw new ClockUnsafeError(verdict);
      await pause(Math.min(leftMs, TICK_MS), signal);
      verdict = this.refresh();
    }
    return verdict;
  }

  /** The verdict, with the listeners told if it has changed. */
  protected refresh(): Verdict {
    const verdict = this.#judgement.verdict();
    const previous = this.#lastVerdict;
    if (verdict !== previous) {
      this.#lastVerdict = verdict;
      const hasChanged =
        previous &&
        (previous.wouldRefuse !== verdict.wouldRefuse ||
          previous.state !== verdict.state ||
          previous.epoch !== verdict.epoch);
      // Not from inside check(), whose caller must not get a listener's exception.
      if (hasChanged) queueMicrotask(() => this.#events.emit('change', verdict));
    }
    return verdict;
  }
}
