import type { ClockCheck, Verdict } from '../guard/verdict.ts';
import type { Recorder } from '../recorder.ts';
import type { SqlStore } from './sql-store.ts';
import type { Store } from './store.ts';

export interface JobsOptions<Connection = unknown> {
  /** `postgresStore(pool)` or `mysqlStore(pool)`, for one run across all hosts. */
  readonly store?: SqlStore<Connection> | Store | undefined;
  /** Or one ioredis or node-redis client. */
  readonly redis?: object | undefined;
  /** Or a folder, for one run on this host. */
  readonly stateDir?: string | undefined;
  /** The agent's verdict. With none, a slot starts only while this host's clock agrees with the store's. */
  readonly clock?: ClockCheck | undefined;
  /** With no `clock`: how far the two may differ. 1 s by default. */
  readonly maxErrorMs?: number | undefined;
  /** How many of each job's newest claims are kept. 200 by default. */
  readonly keep?: number | undefined;
  /**
   * How many scheduled runs go on at once, and as many transactions of `once`. By default the pool keeps room for their
   * work and the heartbeat: 4 on a pool of 10. With no pool it is 100.
   */
  readonly concurrency?: number | undefined;
  /** How long one exchange with the store may take. 2 s by default. */
  readonly timeoutMs?: number | undefined;
  readonly metrics?: Recorder | undefined;
}

export interface JobOptions {
  readonly job: string;
  /** How often a slot whose work throws is tried, with the first time. 1 by default. */
  readonly attempts?: number | undefined;
  /** The wait after the first failure, 30 s by default. It doubles after each, up to an hour. */
  readonly backoffMs?: number | undefined;
  /** Of the jobs that name a gate, here or in `run --gate`, one runs at a time. */
  readonly gate?: string | undefined;
  /** The gate's lease, which is renewed while the work runs. 30 s by default. */
  readonly gateTtlMs?: number | undefined;
  /**
   * Told of each failure that is not thrown (as `cause`); and for a schedule, of a wait, a slot given up, and a schedule
   * that differs. By default a warning.
   */
  readonly onError?: ((error: Error) => void) | undefined;
}

export interface OnceOptions extends JobOptions {
  /** The instant that the run was scheduled for, not the time at which it began. */
  readonly slot: Date | number;
  /** How long to wait for a safe clock, the slot, the gate and the store. By default it does not wait. */
  readonly waitMs?: number | undefined;
  /** Runs the slot again if its claim failed or was abandoned. */
  readonly retry?: boolean | undefined;
  /** Ends the wait. It does not end the work. */
  readonly signal?: AbortSignal | undefined;
  /**
   * With a SQL store, the claim and the work commit together. Give your connection after its BEGIN, and commit it
   * yourself; or give true, and do the work on the `connection` that it gets.
   */
  readonly transaction?: boolean | object | undefined;
}

type ScheduleTimes =
  | {
      /** As for `clockwarden run --schedule`: cron's five fields, or Spring's, Quartz's or systemd's form. */
      readonly cron: string;
      /** Such as 'UTC' or 'Europe/Berlin'. */
      readonly tz: string;
      readonly every?: undefined;
    }
  | {
      /** Such as '10m' or '1h30m'. The slots are its multiples since 1970, so that all hosts have the same. */
      readonly every: string;
      readonly cron?: undefined;
      readonly tz?: undefined;
    };

export type ScheduleOptions = ScheduleTimes & ScheduleRules;

interface ScheduleRules extends JobOptions {
  /** The latest slot runs however late it is. With this, so does each earlier one that is at most this late. */
  readonly catchUpMs?: number | undefined;
  /** For work that is worthless late: the latest slot is given up once it is this late. */
  readonly maxLateMs?: number | undefined;
  /** As for `once`. */
  readonly transaction?: boolean | undefined;
}

export interface ScheduledJob {
  /** Starts no more slots. Resolves once a run that is going on has ended. */
  stop(): Promise<void>;
}

export interface JobRun {
  readonly slot: Date;
  /** Higher than that of every earlier claim of this job, so a late claim of an old slot has the highest. */
  readonly token: number;
  /** Rises with the slot, and then with the attempt. Fence with this, so that an old slot cannot overwrite a newer one. */
  readonly slotToken: number;
  /** Unique to this attempt. */
  readonly owner: string;
  /** Aborts with a LeaseLostError once others may take this run for dead, or its gate. */
  readonly signal: AbortSignal;
  /** 1, or more after a retry. */
  readonly attempt: number;
}

export const CLAIM_STATES = ['running', 'succeeded', 'failed', 'abandoned'] as const;

export interface Claim {
  /** ISO 8601, as is `startedAt`. */
  readonly slot: string;
  /** 'abandoned': its process has gone without a word, so the work may have been done in part. */
  readonly state: (typeof CLAIM_STATES)[number];
  readonly token: number;
  readonly attempt: number;
  readonly host: string;
  readonly pid: number;
  readonly startedAt: string;
  readonly durationMs: number | null;
  /** For a command, how it ended. An error's message is not kept, since it could hold a secret. */
  readonly result: string | null;
  /** Only if it failed with attempts left: when the next is due. */
  readonly retryAt?: string;
  /** Only after a retry: the attempts that it replaced, oldest first. */
  readonly earlierAttempts?: readonly Claim[];
}

export type Deferral = { readonly outcome: 'deferred'; readonly message: string } & (
  | { readonly reason: 'slot_in_future' | 'store_unavailable' | 'job_running' | 'gate_held' | 'retry_pending' }
  | { readonly reason: 'clock_unsafe'; readonly verdict: Verdict }
);

/** The claim is null if the slot is older than those that are kept. Nothing then shows that it ran. */
export type AlreadyClaimed = { readonly outcome: 'already_claimed'; readonly claim: Claim | null };

export type JobResult<Value> =
  | {
      readonly outcome: 'ran';
      readonly value: Value;
      readonly token: number;
      /** False if the result could not be stored, so that the claim will come to look abandoned. */
      readonly recorded: boolean;
      /** Only if this run was taken for dead and retried, so that the slot has run twice. */
      readonly superseded?: true;
      /** Only if its gate was lost, so that another job may have run beside it. */
      readonly gateLost?: true;
    }
  | AlreadyClaimed
  | Deferral;
