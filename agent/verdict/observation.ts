import type { HostAndPort } from '../../base/address.ts';
import type { Instant } from '../../base/clocks.ts';
import type { Cause, DaemonId } from '../../base/health.ts';
import type { Jump } from '../../base/sentinel.ts';
import type { Daemon, ReportSeen } from './daemon-report.ts';
import type { Interval, Reading } from './interval.ts';
import type { KernelDiscipline, VerdictState } from './state.ts';

export interface JumpSeen extends Jump {
  readonly type: 'jump';
  /** The kernel probe woke for it too. */
  readonly probed: boolean;
  /** Setting the clock clears the kernel's sync flag. If it is set, the step was a daemon's, which set it again. */
  readonly keptSync: boolean;
  readonly whileDown: boolean;
}

export interface KernelSample {
  readonly type: 'kernel';
  readonly ratePpm: number | null;
  readonly discipline: KernelDiscipline | null;
}

/** The hardware clock is ahead of the raw one by between `lowMs` and `highMs`: a whole second, unless its tick was timed. */
export interface RtcSeen {
  readonly type: 'rtc';
  readonly lowMs: number;
  readonly highMs: number;
  readonly isTick: boolean;
  /** Local time less UTC, since a hardware clock can keep either. */
  readonly zoneMs: number;
}

/** What the daemon's servers, or the witnesses, told the agent itself. One that was silent has no sample. */
export interface RoundSeen {
  readonly type: 'round' | 'witnesses';
  readonly askedAt: Instant;
  readonly samples: readonly { readonly name: string; readonly interval: Interval }[];
}

export interface OverrideGiven {
  readonly type: 'override';
  readonly mode: 'safe' | 'unsafe' | 'off' | 'accept';
  readonly forMs: number;
  readonly note?: string | undefined;
}

/** What a log message means. */
export type Meaning =
  /** `proof` is false where the same words can be logged with no step made. */
  | { readonly kind: 'step'; readonly sizeMs: number; readonly proof: boolean }
  /** The clock was moved, by an amount that is not given. */
  | { readonly kind: 'step_hint'; readonly direction: -1 | 0 | 1 }
  /** An offset was found. It is slewed, unless a step of its size comes with it. */
  | { readonly kind: 'correction'; readonly sizeMs: number }
  /** The daemon found too large an offset, and exits. */
  | { readonly kind: 'daemon_gave_up'; readonly sizeMs: number | null }
  | { readonly kind: 'source_lost' | 'source_selected' | 'daemon_started' | 'clocksource' };

export interface LogLine {
  readonly type: 'log';
  readonly at: Instant;
  readonly wallMs: number;
  /** Names the form of the message, since one step can be logged in several. */
  readonly form: string;
  readonly cause: Cause;
  readonly text: string;
  readonly meaning: Meaning;
}

export type Observation =
  | JumpSeen
  | ReportSeen
  | KernelSample
  | LogLine
  | RtcSeen
  | RoundSeen
  | OverrideGiven
  | { readonly type: 'tick' }
  | { readonly type: 'clock_set' }
  /** A step that the timeline has found in the journal. It can only lengthen the hold-down. */
  | { readonly type: 'late_step'; readonly at: Instant; readonly sizeMs: number }
  /** The servers in a daemon's config, for as long as the daemon itself has not listed them. */
  | { readonly type: 'servers'; readonly daemon: DaemonId; readonly servers: readonly HostAndPort[] }
  /** `expected`: the operator has named the daemon's address, so its silence is a fault even on a host without it. */
  | { readonly type: 'no_report'; readonly daemon: Daemon; readonly message: string; readonly expected: boolean }
  | { readonly type: 'daemons'; readonly running: readonly string[] };

/** The way into the verdict. */
export interface Observer {
  readonly state: VerdictState;
  now(): Reading;
  observe(observation: Observation): void;
}
