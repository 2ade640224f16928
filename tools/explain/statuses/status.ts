// A pasted status, judged as the agent would judge the daemon's own answer.

import type { Daemon, DaemonReport, ReportedSource } from '../../../agent/verdict/daemon-report.ts';
import { formatDuration, formatOffset } from '../../../base/text/duration.ts';
import { assess } from '../../single-report.ts';
import { MAX_ERROR_MS } from '../codes.ts';
import { judgeSources } from './sources.ts';
import { ifKnown, type Problems, type TrackingSummary } from './tracking.ts';

export interface Status {
  readonly command: string;
  readonly summary: TrackingSummary;
  readonly sources: readonly (ReportedSource & { readonly stratum?: number })[];
  readonly problems: Problems;
  /** What it shows if it is synchronised, and how far that holds. */
  readonly goodSign: string;
}

export interface StatusFormat {
  /** The line that starts it; other lines that only it has; and lines that count only after one of those. */
  readonly first: RegExp;
  readonly own: RegExp;
  readonly shared: RegExp;
  /** Null if the lines say nothing after all. */
  read(text: string): Status | null;
}

export const UNMEASURED = { synchronised: null, offsetMs: null, errorBoundMs: null };

export function toStatus({ name }: Daemon, command: string, report: DaemonReport): Status {
  const { synchronised, offsetMs, errorBoundMs, pendingMs } = assess(report, null);
  const { status, sources, update, leap } = report;
  // Sources that all put the clock wrong are no falsetickers, and "not synchronised" says that none is selected.
  const problems = (sources ? judgeSources(sources, name) : []).filter(
    ([code]) => code !== 'no_source_selected' && !(code === 'falseticker' && pendingMs !== null),
  );
  if (status === 'local') {
    problems.push(['local_reference', `${name} follows its own clock, so its true error is unknown`]);
  } else if (!synchronised) {
    problems.push(['not_synchronised', `${name} is not synchronised, so the clock's error is unknown`]);
  } else if ((errorBoundMs ?? 0) > MAX_ERROR_MS) {
    const bound = `may be wrong by up to ${formatDuration(errorBoundMs ?? 0)}`;
    problems.push(['error_bound_exceeded', `${name} finds the clock ${formatOffset(offsetMs ?? 0)}, and it ${bound}`]);
  }
  if (update.stepped) {
    const found = `'s last answer found the clock ${formatOffset(update.foundMs)}, which it corrects by a step`;
    problems.push(['recent_correction', name + (update.foundMs ? found : ' has just stepped the clock')]);
  }
  if (leap === 'insert' || leap === 'delete') problems.push(['leap_second', 'a leap second is due at midnight UTC']);
  return {
    command,
    summary: { synchronised, offsetMs: ifKnown(offsetMs), errorBoundMs: ifKnown(errorBoundMs) },
    sources: sources ?? [],
    problems,
    goodSign: `${name} was synchronised, within 1 s, when it was asked. Its report cannot show earlier steps`,
  };
}

/** Without the lines that were lost, the rest might look healthy. */
export const cutShort = (command: string): Status => ({
  command,
  summary: UNMEASURED,
  sources: [],
  problems: [['line_cut', `the output of ${command} is cut short or garbled`]],
  goodSign: '',
});
