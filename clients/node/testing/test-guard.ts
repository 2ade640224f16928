import { type Instant, plus } from '../../../base/clocks.ts';
import type { Health } from '../../../base/health.ts';
import type { Reading } from '../../../base/sentinel.ts';
import { ClockGuard } from '../guard/clock-guard.ts';
import { Judgement } from '../guard/judgement.ts';
import { type ClockGuardOptions, settingsOf } from '../guard/settings.ts';
import { numberOption } from '../options.ts';

export interface TestGuardOptions extends ClockGuardOptions {
  /** The wall clock at the start. By default the real one. */
  readonly nowMs?: number | undefined;
}

/** As far as a Date goes. */
const MOST_MS = 8.64e15;
const ALLOWED = { safe: true, state: 'ok', reasons: [], epoch: 'test:0', errorBoundMs: 1 } as const;
const REFUSED = {
  ...ALLOWED,
  ...{ safe: false, state: 'untrusted', errorBoundMs: null },
  reasons: [{ code: 'error_bound_exceeded', message: 'the test has made the clock unsafe' }],
} as const;

/** A ClockGuard whose agent and clocks the test steers. It starts safe, and its time stands still. */
export class TestGuard extends ClockGuard {
  readonly #judgement: Judgement;
  readonly #clocks: { reading: Reading };
  #answer: typeof ALLOWED | typeof REFUSED = ALLOWED;

  /** The inherited one would ask a real agent. */
  static override async connect(options?: TestGuardOptions): Promise<TestGuard> {
    return new TestGuard(options);
  }

  constructor({ nowMs = Date.now(), ...options }: TestGuardOptions = {}) {
    const wallMs = numberOption('nowMs', nowMs, 0, MOST_MS);
    const clocks: { reading: Reading } = { reading: { at: 0 as Instant, monotonicMs: 0, wallMs, jump: null } };
    const judgement = new Judgement({ read: () => clocks.reading }, settingsOf(options));
    super(judgement, options.metrics);
    [this.#judgement, this.#clocks] = [judgement, clocks];
    this.allow();
  }

  /** The agent says that the clock is wrong, until `allow`. */
  refuse(): void {
    this.#answer = REFUSED;
    this.advance(0);
  }

  /** The agent says that the clock is right. That does not end the hold-down after a step. */
  allow(): void {
    this.#answer = ALLOWED;
    this.advance(0);
  }

  /** Negative is a rollback. */
  step(ms: number): void {
    const { reading } = this.#clocks;
    const stepped = { ...reading, wallMs: reading.wallMs + numberOption('a step', ms, -MOST_MS, MOST_MS) };
    this.#clocks.reading = { ...stepped, jump: { stepMs: ms, suspendedMs: 0, after: reading.at } };
    this.#judgement.now();
    this.#clocks.reading = stepped;
    this.advance(0);
  }

  advance(ms: number): void {
    const { reading } = this.#clocks;
    const at = plus(reading.at, numberOption('the time to advance', ms, 0, MOST_MS));
    this.#clocks.reading = { ...reading, at, wallMs: reading.wallMs + ms };
    this.#judgement.hear(this.#answer as Partial<Health> as Health, at);
    this.refresh();
  }
}
