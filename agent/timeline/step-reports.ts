import type { Draft } from './draft.ts';
import { recordSlew } from './slews.ts';
import type { StepReport } from './state.ts';
import { joinReport, nearestFit } from './step-records.ts';

/** How long a report waits for its step. */
const REPORT_WAIT_MS = 2000;
const MOST_WAITING = 32;

/** Joins a report to the step that it describes, or keeps it in case that step is yet to be seen. */
export function addStepReport(draft: Draft, report: StepReport): void {
  const record = nearestFit(draft.timeline, report);
  if (record) joinReport(draft, record, report);
  else draft.timeline.waitingReports = [...draft.timeline.waitingReports, report].slice(-MOST_WAITING);
}

export function expireStepReports(draft: Draft): void {
  const { timeline, now } = draft;
  if (timeline.waitingReports.length === 0) return;
  const expired = (report: StepReport) => now.at - report.at >= REPORT_WAIT_MS;
  for (const report of timeline.waitingReports) {
    if (expired(report) && report.otherwiseSlew) recordSlew(draft, report);
  }
  timeline.waitingReports = timeline.waitingReports.filter((report) => !expired(report));
}
