import { SMALLEST_STEP_MS } from '../../base/sentinel.ts';
import { formatDuration, formatStep } from '../../base/text/duration.ts';
import { followsSources, type ReportSeen } from '../verdict/daemon-report.ts';
import { FASTEST_SLEW } from '../verdict/rate.ts';
import { hasUpdated } from '../verdict/reports.ts';
import type { LastReport } from '../verdict/state.ts';
import type { Draft } from './draft.ts';
import { sizeTolerance } from './jumps.ts';
import { addStepReport } from './step-reports.ts';

/** Joins the daemon's word on a step of its own to that step. */
export function noteAdmittedStep(draft: Draft, before: LastReport, seen: ReportSeen): void {
  const [{ now }, { daemon }, updated] = [draft, seen, hasUpdated(before, seen)];
  const slewableMs = (now.at - before.askedAt) * FASTEST_SLEW;
  const step = daemon.tracksOffset ? vanishedOffset(before, seen, updated, slewableMs) : statedStep(seen, updated);
  const isTold = draft.timeline.steps.some(
    ({ to, reporters }) => to > before.askedAt && reporters.includes('tracking'),
  );
  if (!step || isTold) return;
  const { sizeMs, detail, slackMs } = step;
  addStepReport(draft, {
    reporter: 'tracking',
    evidence: { witness: daemon.id, detail },
    cause: daemon.cause,
    sizeMs,
    direction: Math.sign(sizeMs ?? 0),
    toleranceMs: sizeTolerance(sizeMs ?? 0) + slackMs,
    at: now.at,
    from: before.askedAt,
    to: now.at,
    otherwiseSlew: false,
  });
}

function statedStep({ daemon, report: { update } }: ReportSeen, updated: boolean) {
  if (!updated || !update.stepped) return null;
  const sizeMs = -update.foundMs || null;
  const detail = `${daemon.name} says that it stepped the clock${sizeMs ? ` ${formatStep(sizeMs)}` : ''}`;
  return { sizeMs, detail, slackMs: 0 };
}

/** From two successive reports: an offset that was there, or has just been found, is gone. */
function vanishedOffset(before: LastReport, { daemon, report }: ReportSeen, updated: boolean, slewableMs: number) {
  if (!followsSources(report.status)) return null;
  const offsetMs = followsSources(before.status) ? before.mark.offsetMs : 0;
  const sizeMs = -(offsetMs + (updated ? report.update.foundMs : 0));
  if (Math.abs(sizeMs) < SMALLEST_STEP_MS / 2 || Math.abs(report.offsetMs) > Math.abs(sizeMs) / 10) return null;
  const detail = updated
    ? `${daemon.name}'s update measured an offset of ${formatDuration(sizeMs)}, and left none of it to slew`
    : `the correction of ${formatDuration(sizeMs)} that ${daemon.name} had left to slew is gone`;
  return { sizeMs, detail, slackMs: Math.min(slewableMs, Math.abs(offsetMs), Math.abs(sizeMs) / 4) };
}
