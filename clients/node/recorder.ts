import { checkMethod } from './options.ts';

export const LOCK_OUTCOMES = [
  'acquired',
  'held',
  'clock_unsafe',
  'redis_unavailable',
  'store_unavailable',
  'servers_restarted',
] as const;
export const JOB_OUTCOMES = [
  'succeeded',
  'failed',
  'retrying',
  'already_claimed',
  'gave_up',
  'lease_lost',
  'abandoned',
] as const;
/** How one call ended, and how many abandoned claims it found. */
export type JobOutcomes = Partial<Record<(typeof JOB_OUTCOMES)[number], number>>;

/** The gauges that `run` and the libraries share, by the end of their names. */
export const JOB_RUN_METRICS = {
  last_start_timestamp_seconds: 'When the job last started here.',
  last_duration_seconds: 'How long it ran.',
} as const;

export interface JobRunFigures {
  readonly startedAtMs: number;
  readonly durationMs: number;
  /** Only if it succeeded. */
  readonly slotMs: number | null;
}

/** What `prometheusMetrics` returns. Its methods are not part of the public contract. */
export interface Recorder {
  refusal(state: string, enforced: boolean): void;
  lockAttempt(outcome: (typeof LOCK_OUTCOMES)[number]): void;
  lockRenewal(succeeded: boolean): void;
  lockLoss(reason: string): void;
  lockHeld(seconds: number): void;
  job(name: string, outcomes: JobOutcomes): void;
  jobRun(name: string, run: JobRunFigures): void;
  storeRisk(risk: string): void;
}

export function checkRecorder(metrics: Recorder | undefined): Recorder | undefined {
  if (metrics !== undefined) checkMethod('metrics', metrics, 'lockAttempt', 'the result of prometheusMetrics()');
  return metrics;
}
