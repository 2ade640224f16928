export type { ClockEvent, Health, ReasonCode, State } from '../../base/health.ts';
export { ClockUnsafeError, LeaseLostError, type Loss, StoreError } from './errors.ts';
export { ClockGuard } from './guard/clock-guard.ts';
export type { ClockGuardOptions } from './guard/settings.ts';
export type { ClockCheck, TimeInterval, Verdict } from './guard/verdict.ts';
export { Jobs } from './jobs/jobs.ts';
export { mysqlStore, postgresStore, type SqlStore } from './jobs/sql-store.ts';
export type { Store } from './jobs/store.ts';
export type {
  AlreadyClaimed,
  Claim,
  Deferral,
  JobResult,
  JobRun,
  JobsOptions,
  OnceOptions,
  ScheduledJob,
  ScheduleOptions,
} from './jobs/types.ts';
export { Locks } from './locks/locks.ts';
export type { Lease, LockOptions, LockRefusal, LockResult, LocksOptions } from './locks/types.ts';
export type { Recorder } from './recorder.ts';
