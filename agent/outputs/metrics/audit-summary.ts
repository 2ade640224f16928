// Figures that take in every moment, so that nothing can hide between two scrapes.

import { byLabel, type Family, seconds, single } from '../../../base/metric-family.ts';
import type { Span } from '../audit/spans.ts';

/** In seconds. */
const LIMITS = ['0.0001', '0.001', '0.05', '0.1', '1'] as const;
const WINDOW_MINUTES = 5;

export class AuditSummary {
  readonly limits = LIMITS.map((label) => ({ limitMs: Number(label) * 1e3, withinMs: 0, outsideMs: 0 }));
  /** The worst bound in this minute, and in each of the window's. */
  readonly #minutes = new Map<number, number>();

  add({ from, to, since, blind, boundMs }: Span): void {
    for (const limit of this.limits) {
      if (blind || (boundMs ?? Infinity) > limit.limitMs) {
        limit.outsideMs += to - from + Math.min(limit.withinMs, from - since);
        limit.withinMs = 0;
      } else limit.withinMs += to - from;
    }
    const minute = Math.floor(to / 60_000);
    if (boundMs !== null) this.#minutes.set(minute, Math.max(boundMs, this.#minutes.get(minute) ?? 0));
    for (const old of this.#minutes.keys()) if (old < minute - WINDOW_MINUTES) this.#minutes.delete(old);
  }

  get worstBoundMs(): number | null {
    return this.#minutes.size > 0 ? Math.max(...this.#minutes.values()) : null;
  }
}

export interface AuditSummaryView {
  readonly auditSummary: AuditSummary;
}

export const AUDIT_SUMMARY_FAMILIES: readonly Family<AuditSummaryView>[] = [
  single(
    'clockwarden_worst_error_bound_seconds',
    'The highest error bound at any moment of the last 5 to 6 minutes, with every step counted in.',
    ({ auditSummary }) => seconds(auditSummary.worstBoundMs),
  ),
  byLabel(
    'clockwarden_within_limit_seconds',
    'How long the clock has been within a limit, in seconds, with no break. An excursion, a moment with no bound and a start of the agent each set it to 0.',
    ['limit', LIMITS],
    ({ auditSummary }, limit) => Math.floor((auditSummary.limits[LIMITS.indexOf(limit)]?.withinMs ?? 0) / 1e3),
  ),
  byLabel(
    'clockwarden_outside_limit_seconds_total',
    'The time for which the bound was over a limit, in seconds, or was not known.',
    ['limit', LIMITS],
    ({ auditSummary }, limit) => Math.ceil(auditSummary.limits[LIMITS.indexOf(limit)]?.outsideMs ?? 0) / 1e3,
  ),
];
