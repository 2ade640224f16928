// What one answer of a daemon other than chronyd says of the clock.

import { DEFAULT_MAX_ERROR_MS, DEFAULT_STEP_THRESHOLD_MS } from '../../agent/verdict/state.ts';
import { formatDuration, formatStep } from '../../base/text/duration.ts';
import type { Assessment } from '../single-report.ts';
import { type DoctorFinding, finding, warningIf } from './catalogue.ts';
import type { DaemonReading } from './read-host.ts';

export function judgeOtherClock(
  { daemon, report }: DaemonReading,
  { pendingMs, errorBoundMs }: Assessment,
): DoctorFinding[] {
  const { name, statusCommand } = daemon;
  const { caveat } = report;
  const see = `see why with "${statusCommand}"`;
  if (pendingMs && Math.abs(pendingMs) >= DEFAULT_STEP_THRESHOLD_MS) {
    const message = `the last samples call for moving the clock ${formatStep(-pendingMs)}, which ${name} has not done yet`;
    const fix =
      caveat?.fix ??
      'hold back work that depends on the time, and check against another host whether the sources or this clock moved';
    return [finding('correction_pending', warningIf(Math.abs(pendingMs) > DEFAULT_MAX_ERROR_MS), message, fix)];
  }
  if (report.status === 'local') {
    const message = `${name} follows its own clock, so the true error is not known`;
    return [finding('local_reference', 'warning', message, `give ${name} a source that answers`)];
  }
  if (errorBoundMs === null) {
    const message = `${name} is not synchronised, so the clock's error is not known${caveat ? `: ${caveat.message}` : ''}`;
    const fix = caveat?.fix ?? `if it has just started, wait a minute; otherwise ${see}`;
    return [finding('not_synchronised', 'warning', message, fix)];
  }
  const message = `the clock may be wrong by up to ${formatDuration(errorBoundMs)}, and programs are refused past 1 s`;
  return errorBoundMs > DEFAULT_MAX_ERROR_MS ? [finding('error_bound_exceeded', 'warning', message, see)] : [];
}
