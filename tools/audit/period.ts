// A stretch of time with one answer, and how such stretches are joined and cut.
import { type Interval, larger } from '../../agent/store/audit-format.ts';
import type { Range } from '../fleet/history.ts';

export const GAP_REASONS = {
  wide_bound: 'the bound was over the limit',
  no_bound: 'the clock had no known bound',
  not_recorded: 'the agent was not running, or has no record of it',
  not_copied: 'not yet saved or collected',
  unconfirmed: 'not yet confirmed when the record broke off',
  stalled: 'the agent was frozen, or the host was suspended',
  clock_set: 'the clock was set, and may have been set back again',
  damaged: 'the record is damaged, or could not be written',
  skipped: 'the clock passed over this time',
  replayed: 'the clock showed this time twice',
  future: 'this time has not come yet',
} as const;

export const APART_REASONS = {
  shutdown: 'going down',
  off: 'switched off',
  start_up: 'starting up',
  absent: 'not in the fleet',
  excepted: 'in a maintenance window',
} as const;

export type Reason = keyof typeof GAP_REASONS | keyof typeof APART_REASONS;

export interface Period extends Range {
  readonly kind: 'within' | 'excursion' | 'gap' | 'apart';
  /** Null where nothing was measured, as are the offset, the evidence and the source. */
  worstBoundMs: number | null;
  worstOffsetMs: number | null;
  evidence: string | null;
  source: string | null;
  /** Empty in a pass and in an excursion. */
  reasons: readonly Reason[];
}

export const unmeasured = (reason: Reason, fromMs: number, toMs: number): Period => ({
  kind: reason in APART_REASONS ? 'apart' : 'gap',
  fromMs,
  toMs,
  worstBoundMs: null,
  worstOffsetMs: null,
  evidence: null,
  source: null,
  reasons: [reason],
});

export const measured = (kind: Period['kind'], fromMs: number, line: Interval, ...reasons: Reason[]): Period => ({
  kind,
  fromMs,
  toMs: line.endMs,
  worstBoundMs: line.boundMs,
  worstOffsetMs: line.offsetMs,
  evidence: line.evidence,
  source: line.source || null,
  reasons,
});

/** Time that an operator has excepted is never hidden in a reboot beside it. */
const groupOf = ({ kind, reasons }: Period): string => (reasons[0] === 'excepted' ? 'excepted' : kind);

/** Sorts periods, and joins those of a kind that touch. It changes them. */
export function merge(periods: Period[]): Period[] {
  const merged: Period[] = [];
  for (const next of periods.sort((a, b) => a.fromMs - b.fromMs)) {
    const last = merged.at(-1);
    if (!last || groupOf(last) !== groupOf(next) || next.fromMs > last.toMs) {
      merged.push(next);
      continue;
    }
    last.toMs = Math.max(last.toMs, next.toMs);
    last.worstOffsetMs = larger(last.worstOffsetMs, next.worstOffsetMs);
    if (next.reasons.length > 0) last.reasons = [...new Set([...last.reasons, ...next.reasons])];
    if ((next.worstBoundMs ?? 0) > (last.worstBoundMs ?? 0)) {
      [last.worstBoundMs, last.evidence, last.source] = [next.worstBoundMs, next.evidence, next.source];
    }
  }
  return merged;
}

/** The parts of `layer` that lie in `free`, and what is left of `free`. Both are sorted, and have no overlaps. */
export function take(free: readonly Range[], layer: readonly Period[]): { taken: Period[]; left: Range[] } {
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
