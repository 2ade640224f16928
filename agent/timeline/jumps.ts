import type { Evidence } from '../../base/health.ts';
import { formatDuration, formatStep } from '../../base/text/duration.ts';
import type { JumpSeen } from '../verdict/observation.ts';
import { addEvent, type Draft } from './draft.ts';
import type { StepRecord, StepReport } from './state.ts';
import { joinReport, recordStep, reportFits, reviseStep, SENTINEL_REPORTER } from './step-records.ts';

/** The kernel wakes the probe just after it sets the clock, so the sentinel can be first by a moment. */
const PROBE_LAG_MS = 250;
const PROBE_REPORTER = 'probe';
const PROBE_EVIDENCE: Evidence = { witness: 'kernel', detail: 'the kernel reported that the clock was set' };

/** Allows for the time between measuring and stepping, and for figures that have only seven digits. */
export const sizeTolerance = (sizeMs: number): number => Math.min(10, Math.abs(sizeMs) / 2) + Math.abs(sizeMs) * 1e-5;

export function observeJump(draft: Draft, jump: JumpSeen): void {
  if (jump.suspendedMs > 0) observeResume(draft, jump);
  if (jump.stepMs !== 0) observeStep(draft, jump);
}

/** The probe woke, and the sentinel found the clock where it was. */
export function observeClockSet(draft: Draft): void {
  const last = draft.timeline.steps.at(-1);
  if (last && draft.now.at - last.at <= PROBE_LAG_MS && !last.reporters.includes(PROBE_REPORTER)) {
    reviseStep(draft, last, { evidence: [...last.event.evidence, PROBE_EVIDENCE] }, [PROBE_REPORTER]);
  } else {
    addEvent(draft, { kind: 'clock_set', sizeMs: null, cause: 'unknown', evidence: [PROBE_EVIDENCE] });
  }
}

function evidenceOf(jump: JumpSeen, detail: string): Evidence[] {
  if (jump.whileDown) return [{ witness: 'saved_state', detail: `${detail} while the agent was down` }];
  return [{ witness: 'sentinel', detail }, ...(jump.probed ? [PROBE_EVIDENCE] : [])];
}

function observeResume(draft: Draft, jump: JumpSeen): void {
  const evidence = evidenceOf(jump, `the host was suspended for ${formatDuration(jump.suspendedMs)}`);
  addEvent(draft, { kind: 'resume', sizeMs: jump.suspendedMs, cause: 'unknown', evidence });
}

function observeStep(draft: Draft, jump: JumpSeen): void {
  const sizeMs = jump.stepMs;
  const cause = draft.verdict.found?.kind === 'leap_second' ? 'leap_second' : 'unknown';
  const evidence = evidenceOf(jump, `the wall clock moved ${formatStep(sizeMs)} against the monotonic clock`);
  const reporters = jump.probed ? [SENTINEL_REPORTER, PROBE_REPORTER] : [SENTINEL_REPORTER];
  joinWaitingReports(
    draft,
    recordStep(draft, { sizeMs, cause, evidence, reporters, from: jump.after, to: draft.now.at }),
  );
}

export function joinWaitingReports(draft: Draft, step: StepRecord): void {
  let record = step;
  const waiting: StepReport[] = [];
  for (const report of draft.timeline.waitingReports) {
    if (reportFits(record, report)) record = joinReport(draft, record, report);
    else waiting.push(report);
  }
  draft.timeline.waitingReports = waiting;
}
