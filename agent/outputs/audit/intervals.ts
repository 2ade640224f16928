// Gathers spans into intervals, and dates them. Dates come from the monotonic clock and the last good wall time,
// so a clock that is wrong cannot move its own record.
import type { Instant } from '../../../base/clocks.ts';
import { STATES } from '../../../base/health.ts';
import { type Interval, larger } from '../../store/audit-format.ts';
import { type Past, seamOf } from './seam.ts';
import type { Span } from './spans.ts';

const INTERVAL_MS = 15 * 60_000;
/** An interval also ends where the bound or the least passes one of these, so that an excursion has sharp edges. */
const EDGES_MS = [0.1, 1, 50, 100, 1000];
/** Such ends are rationed, or a flapping clock would shorten the record. */
const EDGE_EVERY_MS = 60 * 60_000;
const EDGES_IN_HAND = 24;
/** A healthy clock may pass the two finest at every poll, so half of the ration is kept for the bound and the others. */
const [FINE_BANDS, KEPT_FOR_COARSE] = [2, 12];
/** A clock that is within this may date the record. */
const GOOD_MS = 1000;

const edgesUnder = (ms: number): number => EDGES_MS.filter((edgeMs) => ms > edgeMs).length;
const bandOf = ({ blind, boundMs }: Span): number => (blind ? -1 : edgesUnder(boundMs ?? 0));

interface Open {
  readonly interval: Interval;
  readonly startAt: Instant;
  readonly band: number;
  readonly leastBand: number;
  /** Unix time less the instant. */
  leadMs: number;
}

export class Intervals {
  readonly #runId: string;
  readonly #past: Past;
  #first: Span | null = null;
  #open: Open | null = null;
  #goodLeadMs: number | null = null;
  #edges = EDGES_IN_HAND;

  constructor(runId: string, past: Past) {
    this.#runId = runId;
    this.#past = past;
  }

  get open(): Interval | null {
    return this.#open?.interval ?? null;
  }

  /** Returns the interval that ended before this span, if one did. */
  add(span: Span): Interval | null {
    if (!span.blind && (span.boundMs ?? Infinity) <= GOOD_MS) this.#goodLeadMs = span.unixLeadMs;
    const leadMs = this.#goodLeadMs ?? span.unixLeadMs;
    this.#edges = Math.min(EDGES_IN_HAND, this.#edges + (span.to - span.from) / EDGE_EVERY_MS);
    const before = this.#open;
    if (before) this.#date(before, leadMs, span.from);
    const open = before && !this.#ends(before, span) ? before : this.#begin(span, leadMs, before);
    this.#open = open;
    this.#first ??= span;
    extend(open, span);
    const { interval } = open;
    if (interval.index === 0) interval.seam = seamOf(this.#past, span, open.leadMs);
    // News from before this run: the last one knew better when the clock was last confirmed.
    if (span.since < this.#first.from && span.steadySince !== null && interval.isDated && this.#past.last?.isDated) {
      const { confirmedMs, endMs } = this.#past.last;
      if (interval.sinceMs <= endMs) interval.sinceMs = Math.min(interval.sinceMs, confirmedMs);
    }
    return before && before !== open ? before.interval : null;
  }

  #date(open: Open, leadMs: number, at: Instant): void {
    const { interval } = open;
    const shiftMs = leadMs - open.leadMs;
    if (!interval.isDated) {
      interval.startMs += shiftMs;
      interval.sinceMs += shiftMs;
      interval.confirmedMs += shiftMs;
      interval.isDated = this.#goodLeadMs !== null;
      open.leadMs = leadMs;
    } else if (Math.abs(shiftMs) <= 2 * GOOD_MS) {
      // A larger shift waits for the next interval. Stretched to a wild date, this one would spoil all that lies between.
      open.leadMs = leadMs;
    }
    interval.endMs = Math.max(interval.startMs, at + open.leadMs);
  }

  #ends({ interval, startAt, band, leastBand }: Open, span: Span): boolean {
    if (span.from - startAt >= INTERVAL_MS) return true;
    if (!interval.isDated) return false;
    if (Math.floor(interval.endMs / INTERVAL_MS) > Math.floor(interval.startMs / INTERVAL_MS)) return true;
    if (interval.isStartUp !== span.isStartUp) return true;
    const [nextBand, isRecovery] = [bandOf(span), interval.blind && !span.blind];
    if (nextBand === band && edgesUnder(span.leastMs) === leastBand && !isRecovery) return false;
    const isFine = nextBand === band || [band, nextBand].every((each) => each >= 0 && each <= FINE_BANDS);
    if (this.#edges < 1 + (isFine && !isRecovery ? KEPT_FOR_COARSE : 0)) return false;
    this.#edges--;
    return true;
  }

  #begin(span: Span, leadMs: number, before: Open | null): Open {
    const startMs = before?.leadMs === leadMs ? before.interval.endMs : span.from + leadMs;
    const interval: Interval = {
      ...{ runId: this.#runId, index: before ? before.interval.index + 1 : 0, isDated: this.#goodLeadMs !== null },
      ...{ startMs, endMs: startMs, sinceMs: startMs, confirmedMs: startMs },
      ...{ boot: span.bootId.slice(0, 8), upMs: span.upMs, isStartUp: true, seam: null, leastMs: 0 },
      ...{ blind: null, boundMs: null, offsetMs: null, evidence: '', source: '', stateMs: STATES.map(() => 0) },
    };
    return { interval, startAt: span.from, band: bandOf(span), leastBand: edgesUnder(span.leastMs), leadMs };
  }
}

function extend({ interval, startAt, leadMs }: Open, span: Span): void {
  interval.endMs = Math.max(interval.startMs, span.to + leadMs);
  interval.sinceMs = Math.min(interval.sinceMs, interval.startMs - (startAt - span.since));
  interval.confirmedMs = Math.min(interval.endMs, span.confirmedAt + leadMs);
  interval.upMs = span.upMs;
  interval.isStartUp &&= span.isStartUp;
  interval.blind ??= span.blind;
  interval.leastMs = Math.max(interval.leastMs, span.leastMs);
  if ((span.boundMs ?? -1) >= (interval.boundMs ?? -1)) {
    interval.boundMs = span.boundMs;
    interval.evidence = span.evidence;
    interval.source = span.source || interval.source;
  }
  interval.offsetMs = larger(interval.offsetMs, span.offsetMs);
  const place = STATES.indexOf(span.state);
  interval.stateMs[place] = (interval.stateMs[place] ?? 0) + span.to - span.from;
}
