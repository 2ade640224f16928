// The worst that can be said of the clock between one update of the verdict and the next.
import type { Instant } from '../../../base/clocks.ts';
import type { ReasonCode, State } from '../../../base/health.ts';
import type { VerdictUpdate } from '../../engine.ts';
import { type BlindReason, larger, START_UP_MS } from '../../store/audit-format.ts';
import { boundOf } from '../../verdict/bound.ts';
import { followedReport } from '../../verdict/evidence.ts';
import { errorIn, furthestMs, nearestMs } from '../../verdict/interval.ts';
import { overruled } from '../../verdict/overruled.ts';

/** Ten ticks. An agent that was frozen, or a host that was suspended, watched nothing. */
const LONGEST_SPAN_MS = 10_000;
/** From a boot's first measurement. A hardware clock is up to 1 s out, and the daemon must be let correct that. */
const FIRST_CORRECTION_MS = 60_000;
/** With these, the daemon's figures say nothing of the true time. */
const DISBELIEVED: readonly ReasonCode[] = ['implausible_jump', 'implausible_date', 'fast_slew'];

export interface Span {
  readonly from: Instant;
  readonly to: Instant;
  /** Before `from` when the span brought news of a fault that may be older. */
  readonly since: Instant;
  /** A fault that is found later began after this. */
  readonly confirmedAt: Instant;
  readonly blind: BlindReason | null;
  /** The worst that is known, even where it is blind. */
  readonly boundMs: number | null;
  /** At some moment, the clock was surely this wrong. */
  readonly leastMs: number;
  readonly offsetMs: number | null;
  readonly state: State;
  readonly evidence: string;
  readonly source: string;
  /** The best guess at Unix time, less the instant. */
  readonly unixLeadMs: number;
  readonly bootId: string;
  /** CLOCK_MONOTONIC at `to`. */
  readonly upMs: number;
  /** In a boot's first minutes, before the clock can be expected to be right. */
  readonly isStartUp: boolean;
  /** Null unless this run took over a measured clock from the last. No jump came between this and that takeover. */
  readonly steadySince: Instant | null;
}

type Reading = Pick<VerdictUpdate, 'now' | 'health' | 'state' | 'policy' | 'timeline' | 'changes'> &
  Partial<Pick<VerdictUpdate, 'observation'>>;

const isDisbelieved = ({ health }: Reading): boolean => health.reasons.some(({ code }) => DISBELIEVED.includes(code));

function sourceOf({ health, state }: Reading): string {
  const report = health.evidence === state.lastReport?.daemon ? followedReport(state) : null;
  return (
    (report?.sources ? report.sources.find((source) => source.state === 'sync')?.name : report?.update.source) ?? ''
  );
}

/** The verdict's figures before they are rounded, and widened to take in the sources that the daemon overrules. */
function errorOf(update: Reading): Pick<Span, 'boundMs' | 'leastMs'> {
  const { now, health, state } = update;
  // An override changes none of this: it is no measurement.
  const bound = state.wasCurrent && health.errorBoundMs !== null && !isDisbelieved(update) && boundOf(update);
  if (!bound) return { boundMs: null, leastMs: 0 };
  const other = overruled(update);
  return {
    boundMs: Math.max(bound.boundMs, other ? furthestMs(other, now) : 0),
    leastMs: Math.min(bound.leastMs, other ? Math.max(0, nearestMs(other, now)) : Infinity),
  };
}

export class Spans {
  #last: (Pick<Span, 'boundMs' | 'leastMs' | 'offsetMs' | 'state' | 'confirmedAt'> & { readonly at: Instant }) | null =
    null;
  /** When the daemon last updated the clock, and the time before. An update can rest on a sample one poll old. */
  #updates: readonly Instant[] = [];
  /** When witnesses last answered, and none disagreed. */
  #witnessedAt = Infinity;
  #steadySince: Instant | null = null;
  #startUpUntil = START_UP_MS;
  #bestMs = Infinity;
  readonly #takers: readonly { add(span: Span): void }[];

  constructor(...takers: { add(span: Span): void }[]) {
    this.#takers = takers;
  }

  /** Ends a span, and begins the next. */
  add(update: Reading): void {
    const { now, health, state, timeline, changes, observation } = update;
    const { updatedAt, agreed } = state;
    if (updatedAt !== null && updatedAt !== this.#updates[0]) this.#updates = [updatedAt, ...this.#updates.slice(0, 1)];
    const confirmedAt = Math.min(now.at, state.rtc?.readAt ?? now.at, ...this.#updates) as Instant;
    const isWitnessed = observation?.type === 'witnesses' && observation.samples.length > 0;
    if (isWitnessed && !state.dissent) this.#witnessedAt = now.at;
    const [last, { offsetMs }, { boundMs, leastMs }] = [this.#last, health, errorOf(update)];
    this.#last = { at: now.at, boundMs, leastMs, offsetMs, state: health.state, confirmedAt };
    if (!last) {
      if (state.wasCurrent) [this.#steadySince, this.#startUpUntil] = [state.lastJumpAt ?? (0 as Instant), 0];
      return;
    }
    if (boundMs !== null) {
      // A clock that has got worse has a fault of its own.
      this.#startUpUntil = leastMs > this.#bestMs ? 0 : Math.min(this.#startUpUntil, now.at + FIRST_CORRECTION_MS);
      this.#bestMs = Math.min(this.#bestMs, boundMs);
    }

    let blind: BlindReason | null = boundMs === null || last.boundMs === null ? 'no_bound' : null;
    if (now.at - last.at > LONGEST_SPAN_MS) blind = 'stalled';
    let [worstMs, sureMs] = [larger(last.boundMs, boundMs), Math.max(last.leastMs, leastMs)];
    const foundMs = isDisbelieved(update) ? Infinity : Math.max(Math.abs(offsetMs ?? 0), (boundMs ?? 0) / 2);
    const isSurprise = foundMs > (last.boundMs ?? Infinity);
    let since: number = isSurprise ? last.confirmedAt : last.at;
    // The daemon's updates confirmed nothing, if its sources are what is wrong.
    if (isSurprise && isWitnessed) since = Math.min(since, this.#witnessedAt);
    for (const { event, previous } of changes) {
      // Two steps that cancel between two readings leave no size.
      if (event.kind === 'clock_set') blind ??= 'clock_set';
      if (event.kind !== 'step' || event.cause === 'leap_second' || event.sizeMs === previous?.sizeMs) continue;
      // The clock was wrong by that much after the step or, if the step put it right, before.
      worstMs = larger(worstMs, Math.abs(event.sizeMs ?? 0) + (agreed ? errorIn(agreed) : 0));
      // Wherever the true time lay, one side of the step was half its size away.
      sureMs = Math.max(sureMs, Math.abs(event.sizeMs ?? 0) / 2);
      since = Math.min(
        since,
        last.confirmedAt,
        timeline.steps.find((step) => step.event.id === event.id)?.from ?? since,
      );
    }
    const span: Span = {
      from: last.at,
      to: now.at,
      since: since as Instant,
      confirmedAt,
      blind,
      boundMs: worstMs,
      leastMs: sureMs,
      offsetMs: larger(last.offsetMs, offsetMs),
      state: last.state,
      evidence: health.evidence,
      source: sourceOf(update),
      unixLeadMs: now.wallMs - (offsetMs ?? state.outsideMs) - now.at,
      bootId: state.bootId,
      upMs: now.monotonicMs,
      isStartUp: now.at <= this.#startUpUntil,
      steadySince: this.#steadySince,
    };
    for (const taker of this.#takers) taker.add(span);
  }
}
