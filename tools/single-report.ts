// The verdict's rules for one report with no history, as `doctor` reads it live and `explain` from a paste.

import {
  type DaemonReport,
  followsSources,
  type ReportedSource,
  sinceUpdateMs,
} from '../agent/verdict/daemon-report.ts';
import { nearestMs, offsetIn, pin, vote } from '../agent/verdict/interval.ts';
import { whoVotes } from '../agent/verdict/samples.ts';
import { SMALLEST_STEP_MS } from '../base/sentinel.ts';

/** With no history, the daemon's estimate is the clock that its samples are measured against. */
const ESTIMATE = { rawMs: 0, wallMinusRawMs: 0 };

export interface Assessment {
  readonly synchronised: boolean;
  /** These two count in what the sources call for. They are null where the report holds only placeholders. */
  readonly offsetMs: number | null;
  readonly errorBoundMs: number | null;
  readonly pendingMs: number | null;
  /** A last update that lies in the future tells of a rollback that the daemon has not measured. */
  readonly rolledBackMs: number;
}

/** How far ahead of the daemon's estimate most sources put the clock, if they agree that it is off. */
export function pendingOffsetMs(sources: readonly ReportedSource[]): number | null {
  const votes = whoVotes(
    sources,
    sources.map(({ state }) => state !== 'unreach'),
  );
  // One look shows one sample, so a lone source is believed without saying it twice.
  const result = vote(
    sources.flatMap(({ sample, reach }, index) =>
      sample && votes[index] && reach & 3 ? pin(ESTIMATE, sample.adjustedMs, sample.errorMs) : [],
    ),
  );
  const offsetMs = result && nearestMs(result, ESTIMATE) > 0 ? offsetIn(result, ESTIMATE) : 0;
  return Math.abs(offsetMs) > SMALLEST_STEP_MS ? offsetMs : null;
}

/** `wallMs` is the system clock just after the report came, if that is known. */
export function assess(report: DaemonReport, wallMs: number | null): Assessment {
  const { status, offsetMs, errorMs, sources } = report;
  const pendingMs = pendingOffsetMs(sources ?? []);
  const rolledBackMs = wallMs === null ? 0 : Math.max(0, -sinceUpdateMs(report, wallMs));
  const unseenMs = pendingMs ?? -rolledBackMs;
  const isMeasured = followsSources(status);
  return {
    synchronised: status === 'synchronised',
    offsetMs: isMeasured ? offsetMs + unseenMs : null,
    errorBoundMs: isMeasured ? Math.abs(offsetMs) + Math.abs(unseenMs) + errorMs : null,
    pendingMs,
    rolledBackMs,
  };
}
