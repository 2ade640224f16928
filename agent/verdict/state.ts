import type { Instant } from '../../base/clocks.ts';
import type { Cause, ClockEvent, DaemonId, Evidence, EvidenceName, Reporter } from '../../base/health.ts';
import type { Daemon, DaemonReport, Selection } from './daemon-report.ts';

export interface Policy {
  readonly stepThresholdMs: number;
  readonly maxErrorMs: number;
  readonly settleMs: number;
  /** A good clock that moves further than this needs a second opinion. */
  readonly maxJumpMs: number;
  /** The servers that the agent asks by itself. */
  readonly witnesses: readonly string[];
  /** A daemon's report that is older than this is no longer current. */
  readonly staleAfterMs: number;
  /** The daemons that are asked. Of two that answer, the earlier is followed. */
  readonly daemons: readonly Daemon[];
}

export const DEFAULT_STEP_THRESHOLD_MS = 100;
export const DEFAULT_MAX_ERROR_MS = 1000;

/** A real measurement. Placeholders never replace one. */
export interface Measurement {
  readonly evidence: EvidenceName;
  readonly readAt: Instant;
  readonly readAtMonotonicMs: number;
  /** When the daemon last updated the clock. */
  readonly updatedAt: Instant;
  /** Local minus true. The kernel does not give one. */
  readonly offsetMs: number | null;
  /** The doubt around the offset, when it was read. */
  readonly errorMs: number;
  /** The daemon told the kernel no error, so `errorMs` is only the least that it can be. */
  readonly isErrorUnknown: boolean;
  /** The steady correction for the oscillator's error, which is no slew. Positive speeds the clock up. */
  readonly steadyPpm: number;
  /** The slew as successive reports show it, for want of the probe. */
  readonly slewPpm: number | null;
  /** The probe's count at the time, from which later slewing is measured. */
  readonly slewed: Slewed | null;
  /** The count at the daemon's last update, and the most that it has had to slew since. */
  readonly atUpdate: { readonly slewed: Slewed; readonly owedMs: number } | null;
}

export interface Slewed {
  readonly at: Instant;
  /** CLOCK_MONOTONIC minus CLOCK_MONOTONIC_RAW. */
  readonly totalMs: number;
}

/** What is kept of the last report of the daemon that is followed. */
export interface LastReport extends Pick<DaemonReport, 'status' | 'offsetMs' | 'errorGrowthPpm'> {
  readonly daemon: DaemonId;
  readonly askedAt: Instant;
  readonly selection: Selection;
  readonly updateTimeMs: number;
  readonly sources: readonly SourceHistory[];
}

/** Whether a daemon answers this run of the agent. */
export type Link =
  | { readonly status: 'answering'; readonly report: DaemonReport }
  | { readonly status: 'failing'; readonly message: string; readonly expected: boolean };

export interface Vote {
  readonly adjustedMs: number;
  readonly errorMs: number;
  /** The sample was taken no earlier than this. */
  readonly takenAfter: Instant;
}

export interface SourceHistory {
  readonly name: string;
  /** What tells the last sample from the next. */
  readonly measuredMs: number | null;
  /** The sample's age at some poll. If it then fails to grow, there is a new sample. */
  readonly age: { readonly ms: number; readonly at: Instant } | null;
  /** The last sample appeared in a report no earlier than this. */
  readonly arrivedAfter: Instant | null;
  /** Its samples are old when they appear, as with xleave or filter. */
  readonly late: boolean;
  /** It has never been seen selectable, as with noselect. */
  readonly ignored: boolean;
  readonly last: Vote | null;
  readonly previous: Vote | null;
}

/** A move of the clock that no source has been sampled since. */
export interface Unmeasured {
  readonly eventId: number | null;
  readonly at: Instant;
  readonly sizeMs: number;
  /** Error of unknown sign, which no later step cancels. */
  readonly doubtMs: number;
  /** The machine stood still, and true time went on. */
  readonly isPause?: boolean | undefined;
}

/** The witnesses that put the clock further off than the bound allowed, and agree with each other. */
export interface Dissent {
  readonly names: readonly string[];
  readonly offsetMs: number;
  readonly errorMs: number;
  /** They are two or more, and most of those that answered. */
  readonly isMajority: boolean;
}

export interface RtcLead {
  readonly at: Instant;
  /** The most that the hardware clock can then have been ahead of the agent's timeline. */
  readonly mostMs: number;
  /** The probe's count of slewing. */
  readonly slewedMs: number | null;
}

export interface KernelDiscipline {
  readonly synchronised: boolean;
  readonly maxErrorMs: number;
  /** The daemon writes 0 for the error, whatever it is. */
  readonly isErrorUnknown: boolean;
  /** What the kernel's own loop has still to slew away. */
  readonly remainingMs: number;
  readonly frequencyPpm: number;
  readonly leap: 'normal' | 'insert' | 'delete';
}

export interface KernelView {
  readonly slewed: Slewed;
  /** The clock's rate against the raw oscillator. */
  readonly ratePpm: number | null;
  /** Null where adjtimex is forbidden. */
  readonly discipline: KernelDiscipline | null;
}

/** A recent step, kept so that later reports join it. */
export interface StepRecord {
  readonly event: ClockEvent & { readonly sizeMs: number };
  readonly at: Instant;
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

export interface HoldDown {
  readonly eventId: number;
  readonly kind: 'step' | 'resume';
  readonly sizeMs: number;
  readonly at: Instant;
  readonly until: Instant;
}

export interface Override {
  readonly safe: boolean;
  readonly since: Instant;
  readonly until: Instant;
}

export interface Leap {
  /** The UTC midnight at which it falls. */
  readonly wallMs: number;
  readonly stepMs: number;
  /** Once it has passed without a step: how much of the daemon's offset is the leap, being slewed. */
  readonly slewingMs: number | null;
}

/** Everything that the verdict remembers. It is plain data, and all but the first three fields are for one boot. */
export interface VerdictState {
  nextEventId: number;
  /** The wall time at which the clock was last trusted. */
  trustedWallMs: number | null;
  override: Override | null;

  bootId: string;
  runId: string;
  jumps: number;
  lastJumpAt: Instant | null;
  seenAt: Instant;
  /** The first start of the agent in this boot. */
  watchingSince: Instant;
  firstOkAt: Instant | null;
  /** The state and the answer, as the last event of kind `verdict` gave them. */
  recordedVerdict: string | null;
  /** The first look at the evidence is over. */
  isWatching: boolean;
  isDateImpossible: boolean;
  isDateAccepted: boolean;

  steps: readonly StepRecord[];
  /** Records up to here have been dropped, so a late report of them is no news. */
  stepsForgottenThrough: Instant | null;
  /** Those that fit no step yet. */
  waitingReports: readonly StepReport[];
  lastRollback: { readonly sizeMs: number; readonly at: Instant } | null;
  holdDown: HoldDown | null;
  /** When the clock will pass the highest time that it has shown. */
  replayUntil: Instant | null;
  /** The sum of the moves since the clock was last safe. Null when there is no good clock to compare with. */
  movedSinceSafeMs: number | null;
  /** The part of it that a time daemon made. */
  daemonStepsMs: number;
  rtcLead: RtcLead | null;
  leap: Leap | null;
  slewing: boolean;
  lastSlew: { readonly event: ClockEvent; readonly at: Instant; readonly reporters: readonly Reporter[] } | null;

  /** The last one from each kind of evidence. The first is in force. */
  measurements: readonly Measurement[];
  /** A measurement has been current in this boot. */
  wasCurrent: boolean;
  /** The highest bound since the last current measurement: lost evidence must not lower it. */
  worstBoundMs: number;
  /** What the sources say, on top of `baseMs`: the offset that the daemon knew of at the time. */
  pending: { readonly offsetMs: number; readonly baseMs: number; readonly seenAt: Instant } | null;
  unmeasured: readonly Unmeasured[];
  /** Older samples describe a clock that has since been moved. */
  samplesValidAfter: Instant | null;
  dissent: Dissent | null;

  lastReport: LastReport | null;
  /** A daemon that has not been tried yet has none. */
  links: Partial<Record<DaemonId, Link>>;
  kernel: KernelView | null;
  /** The time daemons seen running, or null before the first look. */
  running: readonly string[] | null;
}
