import { FREE_DRIFT_PPM, type Instant, latest, plus } from '../../../base/clocks.ts';
import type { Health } from '../../../base/health.ts';
import { LONGEST_HOLD_DOWN_MS, type Reading, type Sentinel, SIZE_NOISE_MS } from '../../../base/sentinel.ts';
import { SteadyTime } from './steady-time.ts';
import type { TimeInterval, Verdict } from './verdict.ts';

export interface GuardRules {
  readonly stepThresholdMs: number;
  readonly settleMs: number;
  /** A polled answer is late once this long has passed since it was asked for. */
  readonly lateAfterMs: number;
  readonly graceMs: number;
  readonly whenUnknown: 'refuse' | 'proceed';
  readonly reportOnly: boolean;
}

type Reason = Verdict['reasons'][number];
/** Only these end by waiting. Any other reason, a later agent's too, may be a wrong clock behind a hold-down. */
const TIMED: readonly string[] = ['step_backward', 'step_forward', 'resumed', 'override'];
const NEVER = Number.POSITIVE_INFINITY as Instant;

/** A guard's verdict, from the agent's answers and its own sentinel. It does no I/O. Each language mirrors it. */
export class Judgement {
  readonly #rules: GuardRules;
  readonly #sentinel: Pick<Sentinel, 'read'>;
  readonly #steady: SteadyTime;
  #answer: { readonly health: Health; readonly askedAt: Instant; readonly lateAt: Instant } | null = null;
  /** The jumps that the agent's bound may not hold yet. */
  #unheard = { totalMs: 0, lastAt: 0 as Instant };
  #failure = 'the agent has not answered yet';
  #jumps = 0;
  #holdDown: { readonly reason: Reason; readonly at: Instant; readonly until: Instant } | null = null;
  #replayUntil = 0 as Instant;
  #last: Verdict | null = null;
  #lastHoldsUntil = NEVER;

  constructor(sentinel: Pick<Sentinel, 'read'>, rules: GuardRules) {
    this.#rules = rules;
    this.#sentinel = sentinel;
    this.#steady = new SteadyTime(this.#read());
  }

  now(): Instant {
    return this.#read().at;
  }

  hear(health: Health, askedAt: Instant, lateAfterMs = this.#rules.lateAfterMs): void {
    this.#answer = { health, askedAt, lateAt: plus(askedAt, lateAfterMs) };
    if (askedAt >= this.#unheard.lastAt) this.#unheard.totalMs = 0;
    this.#failure = "the agent's answer is late";
    this.#last = null;
  }

  hearNothing(why: string): void {
    this.#failure = why;
    this.#last = null;
  }

  trueTime(): TimeInterval | null {
    const { at, wallMs } = this.#read();
    if (!this.#answer) return null;
    const { health, askedAt, lateAt } = this.#answer;
    const { errorBoundMs: boundMs, slewPpm } = health;
    if (typeof boundMs !== 'number' || boundMs < 0 || at >= lateAt + this.#rules.graceMs) return null;
    const driftMs = ((at - askedAt) * (FREE_DRIFT_PPM + Math.abs(Number(slewPpm) || 0))) / 1e6;
    const doubtMs = boundMs + driftMs + this.#unheard.totalMs;
    return { earliestMs: Math.floor(wallMs - doubtMs), latestMs: Math.ceil(wallMs + 1 + doubtMs) };
  }

  steadyMs(floorMs: number): number {
    const reading = this.#read();
    return this.#steady.read(reading, !this.verdict(reading.at).wouldRefuse, floorMs);
  }

  verdict(at = this.now()): Verdict {
    if (!this.#last || at >= this.#lastHoldsUntil) {
      const { until, safe, ...rest } = this.#judge(at);
      const epoch = `${this.#answer?.health.epoch ?? 'none'}${this.#jumps ? `/${this.#jumps}` : ''}`;
      this.#last = Object.freeze({ safe: safe || this.#rules.reportOnly, ...rest, epoch, wouldRefuse: !safe });
      this.#lastHoldsUntil = until;
    }
    return this.#last;
  }

  #read(): Reading {
    const reading = this.#sentinel.read();
    if (reading.jump) this.#noteJump(reading, reading.jump);
    return reading;
  }

  #judge(at: Instant): Pick<Verdict, 'safe' | 'state' | 'reasons'> & { readonly until: Instant } {
    const { graceMs, whenUnknown } = this.#rules;
    const holdDown = this.#holdDown;
    if (holdDown && at < holdDown.until) {
      return { safe: false, state: 'settling', reasons: [holdDown.reason], until: holdDown.until };
    }
    const proceeds = whenUnknown === 'proceed';
    const silence: Reason = { code: 'agent_unreachable', message: this.#failure };
    const unknown = { safe: proceeds, state: 'unknown', reasons: [silence], until: NEVER } as const;
    if (!this.#answer) return unknown;

    const { health, askedAt, lateAt } = this.#answer;
    const { safe, state, reasons } = health;
    // It spoke of the clock as it was before a step.
    if (safe && holdDown && askedAt < holdDown.at) return unknown;
    if (at < lateAt) return { safe: safe || (state === 'unknown' && proceeds), state, reasons, until: lateAt };

    const graceEnd = plus(askedAt, Math.min(lateAt - askedAt + graceMs, health.holdoverRemainingMs ?? NEVER));
    if (safe && at < graceEnd) return { safe, state, reasons: [...reasons, silence], until: graceEnd };
    // Losing the agent does not make a clock good that it had called bad.
    const isWrong = reasons.some(({ code }) => !TIMED.includes(code));
    const badUntil = safe || state === 'unknown' ? at : plus(askedAt, (isWrong ? null : health.retryAfterMs) ?? NEVER);
    return at < badUntil ? { ...unknown, safe: false, reasons: [silence, ...reasons], until: badUntil } : unknown;
  }

  #noteJump(reading: Reading, { stepMs, suspendedMs, after }: NonNullable<Reading['jump']>): void {
    const { at } = reading;
    const { stepThresholdMs, settleMs } = this.#rules;
    this.#jumps++;
    this.#unheard = { totalMs: this.#unheard.totalMs + Math.abs(stepMs) + suspendedMs, lastAt: at };
    this.#last = null;
    if (suspendedMs === 0 && isLeapSecond(stepMs, reading.wallMs - stepMs, at - after)) return;

    this.#replayUntil = latest(at, plus(latest(this.#replayUntil, at), -stepMs));
    const isStep = Math.abs(stepMs) >= stepThresholdMs - SIZE_NOISE_MS;
    if (!isStep && suspendedMs < stepThresholdMs) return;
    const seconds = (ms: number) => `${(Math.abs(ms) / 1e3).toFixed(1)} s`;
    const reason: Reason = isStep
      ? {
          code: stepMs < 0 ? 'step_backward' : 'step_forward',
          message: `this process saw the clock step ${stepMs < 0 ? 'back' : 'forward'} ${seconds(stepMs)}`,
        }
      : { code: 'resumed', message: `this process saw the host resume from ${seconds(suspendedMs)} of suspend` };
    this.#holdDown = { reason, at, until: plus(at, Math.min(LONGEST_HOLD_DOWN_MS, this.#replayUntil - at + settleMs)) };
  }
}

/** One second, at the midnight that ends June or December in UTC. It hits every host at once, and must stop none. */
function isLeapSecond(stepMs: number, unsteppedWallMs: number, sinceLastReadingMs: number): boolean {
  if (Math.abs(Math.abs(stepMs) - 1000) > 50) return false;
  // A deleted second is skipped at 23:59:59.
  const justAfter = new Date(unsteppedWallMs + 1100);
  const midnightMs = Date.UTC(justAfter.getUTCFullYear(), justAfter.getUTCMonth() < 6 ? 0 : 6);
  return unsteppedWallMs - sinceLastReadingMs <= midnightMs + 2000;
}
