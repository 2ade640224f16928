// All that the verdict knows of a time daemon. Figures are in milliseconds, and an offset is local minus true time.
import type { HostAndPort } from '../../base/address.ts';
import type { Instant } from '../../base/clocks.ts';
import type { Cause, DaemonId, ReasonCode } from '../../base/health.ts';
import type { Rate } from './interval.ts';

/** What never changes about a daemon. */
export interface Daemon {
  readonly id: DaemonId;
  /** In messages, and in the list of the daemons that run. */
  readonly name: string;
  readonly cause: Cause;
  /** The reason that is given while it does not answer, and what to do about it. */
  readonly unreachable: { readonly code: ReasonCode; readonly fixIfRunning: string; readonly fixIfStopped: string };
  /** It keeps its offset up to date between samples, and measures them against that. The others tell of the last sample. */
  readonly tracksOffset: boolean;
  /** It shows no sample, only a filter's estimate, which comes round to a jump over many polls. */
  readonly isFiltered?: true;
  /** Another program copies its time to the system clock, and goes on marking that as synchronised when it has gone. */
  readonly hasHelper?: true;
  /** What an operator runs to see its sources. */
  readonly statusCommand: string;
}

// Adapters index these two lists, so their order is fixed.
export const LEAP_STATUSES = ['normal', 'insert', 'delete', 'unsynchronised'] as const;
export type LeapStatus = (typeof LEAP_STATUSES)[number];

/** Followed; not usable; outvoted; too variable; combined with the one that is followed; usable, but not combined. */
export const SOURCE_STATES = ['sync', 'unreach', 'falseticker', 'jittery', 'candidate', 'outlier'] as const;
export type SourceState = (typeof SOURCE_STATES)[number];

/** A source's last sample. Its offsets are against the daemon's estimate of the time, not against the system clock. */
export interface Sample {
  /** Null when a step that the daemon did not notice has put the sample in its future. */
  readonly ageMs: number | null;
  /** Follows the daemon's corrections at once. */
  readonly adjustedMs: number;
  /** Stays as it was measured. */
  readonly measuredMs: number;
  readonly errorMs: number;
  /** Changes with each new sample, for a daemon that does not keep `measuredMs` as it was. */
  readonly id?: number;
}

export interface ReportedSource {
  readonly name: string;
  /** What the daemon's config calls it. Only for people. */
  readonly givenName?: string | undefined;
  /** Where the agent may ask it too: never a reference clock, or a source that the daemon authenticates. */
  readonly server?: HostAndPort | undefined;
  readonly state: SourceState;
  /** One bit for each of the last eight polls; the lowest is the newest. */
  readonly reach: number;
  readonly sample: Sample | null;
  /** Its sample is made of the readings of a whole poll. */
  readonly isAveraged?: boolean;
  /** The daemon follows trusted sources against any number of others, and never an ignored one. */
  readonly role?: 'trusted' | 'ignored' | undefined;
}

/** The daemon's last update of the clock. */
export interface ClockUpdate {
  readonly source: string;
  /** As Unix time, by the daemon's estimate; 0 before the first. It can be up to `blurMs` too early. */
  readonly timeMs: number;
  readonly blurMs: number;
  /** The offset that it found. If none of that is left to slew, the daemon admits to a step. */
  readonly foundMs: number;
  /** The time between updates. */
  readonly intervalMs: number;
  /** It was a step. For a daemon that does not track its offset; `foundMs` is 0 if it gives no size. */
  readonly stepped?: boolean;
}

export interface Caveat {
  readonly message: string;
  readonly fix: string;
}

export interface DaemonReport {
  /** Under `no_frequency` the offset is real, and the error is a placeholder. Under the last two, both are. */
  readonly status: 'synchronised' | 'no_frequency' | 'unsynchronised' | 'local';
  /** Why it is not synchronised, or what keeps its error large. Only for people. */
  readonly caveat?: Caveat | undefined;
  /** The system clock, less the daemon's estimate: what it has still to slew away. */
  readonly offsetMs: number;
  /** How far that estimate may be from the true time. */
  readonly errorMs: number;
  /** The oscillator's. Null where only the kernel's frequency tells it. */
  readonly rate: Rate | null;
  /** So much of the kernel's frequency may be a slew or a wild guess, and not the oscillator's rate. */
  readonly frequencyDoubtPpm?: number;
  /** It will step an offset over this, and slew a smaller one, if that is known. */
  readonly stepsOverMs?: number | undefined;
  readonly update: ClockUpdate;
  readonly leap: LeapStatus;
  /** Null where the daemon does not list them. */
  readonly sources: readonly ReportedSource[] | null;
}

export interface ReportSeen {
  readonly type: 'report';
  readonly daemon: Daemon;
  readonly askedAt: Instant;
  readonly report: DaemonReport;
}

export const followsSources = (status: DaemonReport['status']): boolean =>
  status === 'synchronised' || status === 'no_frequency';

/** The age of the last update. It is negative after a rollback that the daemon has not measured. */
export const sinceUpdateMs = ({ offsetMs, update }: DaemonReport, wallMs: number): number =>
  wallMs - offsetMs - update.timeMs;

/** Where the sources are not listed, each clock update stands for a sample, and silence for an unreachable source. */
export function sourcesOf(report: DaemonReport, wallMs: number): readonly ReportedSource[] {
  const { sources, status, update, errorMs } = report;
  if (sources || !followsSources(status)) return sources ?? [];
  const ageMs = Math.max(0, sinceUpdateMs(report, wallMs) - update.blurMs);
  const reach = ageMs < 8 * Math.max(64_000, update.intervalMs) ? 0xff : 0;
  const sample = { ageMs, adjustedMs: 0, measuredMs: update.foundMs, errorMs, id: update.timeMs };
  return [{ name: update.source, state: 'sync', reach, sample: status === 'synchronised' ? sample : null }];
}

/** The reach of a source that answered until it missed this many polls. */
export const reachAfter = (missedPolls: number): number => (0xff << Math.min(8, Math.max(0, missedPolls))) & 0xff;

/** Of the last eight. */
export const pollsAnswered = (reach: number): number => reach.toString(2).replaceAll('0', '').length;

export type Selection = 'selected' | 'disagree' | 'unselectable' | 'unreachable';

/** Whether the daemon follows one of its sources, and if not, why. */
export function selectionOf(sources: readonly ReportedSource[]): Selection {
  const reachable = sources.filter((source) => source.reach !== 0 && source.role !== 'ignored');
  if (reachable.length === 0) return 'unreachable';
  if (reachable.some((source) => source.state === 'sync')) return 'selected';
  return reachable.some((source) => source.state === 'falseticker') ? 'disagree' : 'unselectable';
}
