// Divides a range of time into passes, excursions and gaps. Only a dated interval with a bound can make a pass.
import { BLIND_REASONS, type Interval, larger } from '../../agent/store/audit-format.ts';

export const GAP_REASONS = {
  not_recorded: 'the agent was not running, or has no record of it',
  unconfirmed: 'not yet confirmed when the record broke off',
  no_bound: 'the clock had no known bound',
  stalled: 'the agent was frozen, or the host was suspended',
  clock_set: 'the clock was set, and may have been set back again',
  damaged: 'the record is damaged, or could not be written',
  skipped: 'the clock passed over this time',
  replayed: 'the clock showed this time twice',
  future: 'this time has not come yet',
} as const;
export type GapReason = keyof typeof GAP_REASONS;

interface Range {
  fromMs: number;
  toMs: number;
}

export interface Period extends Range {
  readonly kind: 'within' | 'excursion' | 'gap';
  /** Null in a gap, as are the offset, the evidence and the source. */
  worstBoundMs: number | null;
  worstOffsetMs: number | null;
  evidence: string | null;
  source: string | null;
  /** Empty unless it is a gap. */
  reasons: readonly GapReason[];
}

export interface Question extends Readonly<Range> {
  readonly limitMs: number;
  /** The asker's own clock. */
  readonly nowMs: number;
}

const UNMEASURED = { worstBoundMs: null, worstOffsetMs: null, evidence: null, source: null };
const gap = (reason: GapReason, fromMs: number, toMs: number): Period => ({
  kind: 'gap',
  fromMs,
  toMs,
  ...UNMEASURED,
  reasons: [reason],
});

const measured = (kind: Period['kind'], fromMs: number, interval: Interval): Period => ({
  kind,
  fromMs,
  toMs: interval.endMs,
  worstBoundMs: interval.boundMs,
  worstOffsetMs: interval.offsetMs,
  evidence: interval.evidence,
  source: interval.source || null,
  reasons: [],
});

/** `record` is in the order in which it was written, with null for a damaged line. The periods cover the whole range. */
export function periodsOf(record: readonly (Interval | null)[], liveRunId: string | null, question: Question) {
  const { fromMs, toMs, limitMs, nowMs } = question;
  const intervals = record.filter((interval) => interval !== null);
  const dated = intervals.filter(({ isDated }) => isDated);
  const isOver = ({ boundMs }: Interval) => (boundMs ?? 0) > limitMs;
  const breaks = breaksIn(record, liveRunId);
  const gaps = (reason: GapReason) => breaks.filter(({ reasons }) => reasons[0] === reason);

  // Each layer takes only the time that those above it have left.
  const layers: Period[][] = [
    [gap('future', nowMs, Infinity)],
    dated.filter(isOver).map((each) => measured('excursion', each.sinceMs, each)),
    replaysIn(dated),
    ...BLIND_REASONS.map((reason) =>
      dated.filter(({ blind }) => blind === reason).map(({ sinceMs, endMs }) => gap(reason, sinceMs, endMs)),
    ),
    gaps('unconfirmed'),
    dated.filter((each) => !isOver(each)).map((each) => measured('within', each.startMs, each)),
    // A host that boots into last week must not spoil last week, so these only explain time that has no pass anyway.
    intervals.filter((each) => !each.isDated && isOver(each)).map((each) => measured('excursion', each.sinceMs, each)),
    intervals.filter(({ isDated }) => !isDated).map(({ startMs, endMs }) => gap('no_bound', startMs, endMs)),
    gaps('damaged'),
    gaps('skipped'),
    [gap('not_recorded', fromMs, toMs)],
  ];
  let free: Range[] = [{ fromMs, toMs }];
  let periods: Period[] = [];
  for (const layer of layers) {
    const { taken, left } = take(free, merge(layer.filter((each) => each.fromMs < toMs && each.toMs > fromMs)));
    [periods, free] = [periods.concat(taken), left];
  }
  return merge(periods);
}

/** Wherever a line lacks its successor, the news of a fault may have been lost with that. */
function breaksIn(record: readonly (Interval | null)[], liveRunId: string | null): Period[] {
  const breaks: Period[] = [];
  let [last, isDamaged]: [Interval | null, boolean] = [null, false];
  for (const next of record) {
    if (!next) {
      isDamaged = true;
      continue;
    }
    if (last?.isDated) {
      const isSameRun = next.runId === last.runId;
      if (isSameRun && next.index === last.index + 1) breaks.push(gap('skipped', last.endMs, next.startMs));
      else {
        breaks.push(gap('unconfirmed', last.confirmedMs, last.endMs));
        if (isSameRun || isDamaged) breaks.push(gap('damaged', last.endMs, next.startMs));
      }
    } else if (isDamaged) breaks.push(gap('damaged', -Infinity, next.startMs));
    [last, isDamaged] = [next, false];
  }
  if (last?.isDated && (last.runId !== liveRunId || isDamaged)) {
    breaks.push(gap('unconfirmed', last.confirmedMs, last.endMs));
  }
  return breaks.filter(({ fromMs, toMs }) => fromMs < toMs);
}

/** Of two intervals with the same date, one was dated by a wrong clock, and nothing says which. */
function replaysIn(intervals: readonly Interval[]): Period[] {
  const replays: Period[] = [];
  let reachedMs = -Infinity;
  for (const { startMs, endMs } of intervals.toSorted((a, b) => a.startMs - b.startMs)) {
    if (startMs < reachedMs) replays.push(gap('replayed', startMs, Math.min(endMs, reachedMs)));
    reachedMs = Math.max(reachedMs, endMs);
  }
  return replays;
}

/** Sorts periods, and joins those of a kind that touch. It changes them. */
function merge(periods: Period[]): Period[] {
  const merged: Period[] = [];
  for (const next of periods.sort((a, b) => a.fromMs - b.fromMs)) {
    const last = merged.at(-1);
    if (last?.kind !== next.kind || next.fromMs > last.toMs) {
      merged.push(next);
      continue;
    }
    last.toMs = Math.max(last.toMs, next.toMs);
    last.worstOffsetMs = larger(last.worstOffsetMs, next.worstOffsetMs);
    if (next.kind === 'gap') last.reasons = [...new Set([...last.reasons, ...next.reasons])];
    else if ((next.worstBoundMs ?? 0) > (last.worstBoundMs ?? 0)) {
      [last.worstBoundMs, last.evidence, last.source] = [next.worstBoundMs, next.evidence, next.source];
    }
  }
  return merged;
}

/** Both lists are sorted, and have no overlaps. */
function take(free: readonly Range[], layer: readonly Period[]): { taken: Period[]; left: Range[] } {
  const [taken, left]: [Period[], Range[]] = [[], []];
  let index = 0;
  for (let { fromMs, toMs } of free) {
    for (let period = layer[index]; period && period.fromMs < toMs; period = layer[++index]) {
      const part = { ...period, fromMs: Math.max(fromMs, period.fromMs), toMs: Math.min(toMs, period.toMs) };
      if (part.fromMs < part.toMs) {
        if (fromMs < part.fromMs) left.push({ fromMs, toMs: part.fromMs });
        taken.push(part);
        fromMs = part.toMs;
      }
      if (period.toMs > toMs) break;
    }
    if (fromMs < toMs) left.push({ fromMs, toMs });
  }
  return { taken, left };
}
