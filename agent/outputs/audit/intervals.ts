// Gathers spans into intervals, and dates them. Dates come from the monotonic clock and the last good wall time,
// so a clock that is wrong cannot move its own record.
import type { Instant } from '../../../base/clocks.ts';
import { STATES } from '../../../base/health.ts';
import type { Interval } from '../../store/audit-format.ts';
import { larger } from '../../store/audit-format.ts';
import type { Span } from './spans.ts';

const INTERVAL_MS = 15 * 60_000;
/** An interval also ends where the bound passes one of these, so that an excursion has sharp edges. */
const EDGES_MS = [50, 100, 1000];
/** Such ends are rationed, or a flapping clock would shorten the record. */
const EDGE_EVERY_MS = 60 * 60_000;
const EDGES_IN_HAND = 24;
/** A clock that is within this may date the record. */
const GOOD_MS = 1000;

const bandOf = ({ blind, boundMs }: Span): number => (blind ? -1 : EDGES_MS.filter((ms) => (boundMs ?? 0) > ms).length);

interface Open {
  readonly interval: Interval;
  readonly startAt: Instant;
  readonly band: number;
  /** Unix time less the instant. */
  leadMs: number;
}

export class Intervals {
  readonly #runId: string;
  #open: Open | null = null;
  #goodLeadMs: number | null = null;
  #edges = EDGES_IN_HAND;

  constructor(runId: string) {
    this.#runId = runId;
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
    extend(open, span);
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

  #ends({ interval, startAt, band }: Open, span: Span): boolean {
    if (span.from - startAt >= INTERVAL_MS) return true;
    if (!interval.isDated) return false;
    if (Math.floor(interval.endMs / INTERVAL_MS) > Math.floor(interval.startMs / INTERVAL_MS)) return true;
    if (this.#edges < 1 || (bandOf(span) === band && !(interval.blind && !span.blind))) return false;
    this.#edges--;
    return true;
  }

  #begin(span: Span, leadMs: number, before: Open | null): Open {
    const startMs = before?.leadMs === leadMs ? before.interval.endMs : span.from + leadMs;
    const interval: Interval = {
      ...{ runId: this.#runId, index: before ? before.interval.index + 1 : 0, isDated: this.#goodLeadMs !== null },
      ...{ startMs, endMs: startMs, sinceMs: startMs, confirmedMs: startMs },
      ...{ blind: null, boundMs: null, offsetMs: null, evidence: '', source: '', stateMs: STATES.map(() => 0) },
    };
    return { interval, startAt: span.from, band: bandOf(span), leadMs };
  }
}

function extend({ interval, startAt, leadMs }: Open, span: Span): void {
  interval.endMs = Math.max(interval.startMs, span.to + leadMs);
  interval.sinceMs = Math.min(interval.sinceMs, interval.startMs - (startAt - span.since));
  interval.confirmedMs = Math.min(interval.endMs, span.confirmedAt + leadMs);
  interval.blind ??= span.blind;
  if ((span.boundMs ?? -1) >= (interval.boundMs ?? -1)) {
    interval.boundMs = span.boundMs;
    interval.evidence = span.evidence;
    interval.source = span.source || interval.source;
  }
  interval.offsetMs = larger(interval.offsetMs, span.offsetMs);
  const place = STATES.indexOf(span.state);
  interval.stateMs[place] = (interval.stateMs[place] ?? 0) + span.to - span.from;
}
