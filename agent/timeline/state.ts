import type { Instant } from '../../base/clocks.ts';
import type { Cause, ClockEvent, Evidence, Reporter } from '../../base/health.ts';
import type { Step } from '../verdict/reasons.ts';

/** A recent step, kept so that later reports join it. */
export interface StepRecord extends Step {
  /** The step lies between these two. */
  readonly from: Instant;
  readonly to: Instant;
  /** Who has told of it. The same reporter twice means two steps. */
  readonly reporters: readonly string[];
  /** Its cause has been counted, as known or as unknown. */
  readonly counted: boolean;
}

/** Somebody's word on a step, which may or may not have happened. */
export interface StepReport {
  readonly reporter: string;
  readonly evidence: Evidence;
  readonly cause: Cause;
  readonly sizeMs: number | null;
  /** The sign of the step, or 0 where the reporter does not tell. */
  readonly direction: number;
  readonly toleranceMs: number;
  readonly at: Instant;
  readonly from: Instant;
  readonly to: Instant;
  /** If no step matches, the correction is being slewed. */
  readonly otherwiseSlew: boolean;
}

/** What has happened in this boot, and who did it. It is plain data. */
export interface Timeline {
  nextEventId: number;
  /** The first start of the agent in this boot. */
  watchingSince: Instant;
  firstOkAt: Instant | null;
  /** The state and the answer, as the last event of kind `verdict` gave them. */
  recordedVerdict: string | null;
  steps: readonly StepRecord[];
  /** Records up to here have been dropped, so a late report of them is no news. */
  stepsForgottenThrough: Instant | null;
  /** Those that fit no step yet. */
  waitingReports: readonly StepReport[];
  lastRollback: { readonly sizeMs: number; readonly at: Instant } | null;
  slewing: boolean;
  lastSlew: { readonly event: ClockEvent; readonly at: Instant; readonly reporters: readonly Reporter[] } | null;
}
