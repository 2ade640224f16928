import type { ReasonCode, State } from '../../../base/health.ts';

export interface Verdict {
  /** Whether to start new work. */
  readonly safe: boolean;
  readonly state: State;
  readonly reasons: readonly { readonly code: ReasonCode | 'agent_unreachable'; readonly message: string }[];
  /** Equal epochs before and after a piece of work mean that the clock did not jump in between. */
  readonly epoch: string;
  /** The opposite of `safe`, except in report-only mode, where `safe` is always true. */
  readonly wouldRefuse: boolean;
}

/** The true time lies between these two Unix times. */
export interface TimeInterval {
  readonly earliestMs: number;
  readonly latestMs: number;
}

/** What locks and jobs need of a guard. */
export interface ClockCheck {
  check(): Verdict;
}
