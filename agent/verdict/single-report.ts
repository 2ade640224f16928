// The verdict's rules for one report with no history, as `doctor` reads it live and `explain` from a paste.
import type { Instant } from '../../base/clocks.ts';
import { consensusOf, votersOf } from './consensus.ts';
import { type DaemonReport, followsSources, type ReportedSource, sinceUpdateMs } from './daemon-report.ts';
import { NO_SAMPLES } from './source-history.ts';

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
export function pendingOffsetMs(
  sources: readonly ReportedSource[],
  status: DaemonReport['status'] = 'synchronised',
): number | null {
  const histories = sources.map(({ name, state, sample }) => {
    const last = sample && { ...sample, takenAfter: 0 as Instant };
    // One look shows one sample, so a lone source is believed without saying it twice.
    return { ...NO_SAMPLES, name, ignored: state === 'unreach', last, previous: last };
  });
  const consensus = consensusOf(votersOf(sources, histories, status, false), null);
  return consensus.kind === 'offset' ? consensus.offsetMs : null;
}

/** `wallMs` is the system clock just after the report came, if that is known. */
export function assess(report: DaemonReport, wallMs: number | null): Assessment {
  const { status, offsetMs, errorMs, sources } = report;
  const pendingMs = pendingOffsetMs(sources ?? [], status);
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
