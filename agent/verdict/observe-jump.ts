import type { Evidence } from '../../base/health.ts';
import { formatDuration, formatStep } from '../../base/text/duration.ts';
import { addEvent, type Draft } from './draft.ts';
import { holdDownForJump, holdDownForReport, reachesThreshold } from './hold-down.ts';
import { takeLeap } from './leap.ts';
import type { JumpSeen } from './observation.ts';
import { noteMove, noteResume } from './plausibility.ts';
import type { StepRecord, StepReport } from './state.ts';
import {
  isCorrection,
  joinReport,
  nearestFit,
  recordStep,
  reportFits,
  reviseStep,
  SENTINEL_REPORTER,
  SYNC_FLAG_REPORTER,
} from './step-records.ts';
import { addUnmeasured } from './unmeasured.ts';

/** The kernel times a sleep by the RTC, which counts whole seconds. */
const RESUME_DOUBT_MS = 1000;
/** The kernel wakes the probe just after it sets the clock, so the sentinel can be first by a moment. */
const PROBE_LAG_MS = 250;
const PROBE_REPORTER = 'probe';
const PROBE_EVIDENCE: Evidence = { witness: 'kernel', detail: 'the kernel reported that the clock was set' };

/** Allows for the time between measuring and stepping, and for figures that have only seven digits. */
export const sizeTolerance = (sizeMs: number): number => Math.min(10, Math.abs(sizeMs) / 2) + Math.abs(sizeMs) * 1e-5;

export function observeJump(draft: Draft, jump: JumpSeen): void {
  newEpoch(draft);
  if (jump.suspendedMs > 0) observeResume(draft, jump);
  if (jump.stepMs !== 0) observeStep(draft, jump);
}

/** The probe woke, and the sentinel found the clock where it was. */
export function observeClockSet(draft: Draft): void {
  newEpoch(draft);
  const last = draft.state.steps.at(-1);
  if (last && draft.now.at - last.at <= PROBE_LAG_MS && !last.reporters.includes(PROBE_REPORTER)) {
    reviseStep(draft, last, { evidence: [...last.event.evidence, PROBE_EVIDENCE] }, [PROBE_REPORTER]);
  } else {
    addEvent(draft, { kind: 'clock_set', sizeMs: null, cause: 'unknown', evidence: [PROBE_EVIDENCE] });
  }
}

export function newEpoch({ state, now }: Draft): void {
  state.jumps++;
  state.lastJumpAt = now.at;
}

function evidenceOf(jump: JumpSeen, detail: string): Evidence[] {
  if (jump.whileDown) return [{ witness: 'saved_state', detail: `${detail} while the agent was down` }];
  return [{ witness: 'sentinel', detail }, ...(jump.probed ? [PROBE_EVIDENCE] : [])];
}

function observeResume(draft: Draft, jump: JumpSeen): void {
  const { state, now } = draft;
  const sizeMs = jump.suspendedMs;
  const evidence = evidenceOf(jump, `the host was suspended for ${formatDuration(sizeMs)}`);
  const event = addEvent(draft, { kind: 'resume', sizeMs, cause: 'unknown', evidence });
  holdDownForJump(draft, { eventId: event.id, kind: 'resume', sizeMs, at: now.at });
  const doubtMs = Math.min(sizeMs, RESUME_DOUBT_MS);
  addUnmeasured(state, { eventId: event.id, at: now.at, sizeMs: 0, doubtMs });
  noteResume(state, draft.policy);
  state.rtcLead = null;
}

function observeStep(draft: Draft, jump: JumpSeen): void {
  const { state, now } = draft;
  const sizeMs = jump.stepMs;
  const isLeap = takeLeap(draft, jump);
  const evidence = evidenceOf(jump, `the wall clock moved ${formatStep(sizeMs)} against the monotonic clock`);
  const reporters = jump.probed ? [SENTINEL_REPORTER, PROBE_REPORTER] : [SENTINEL_REPORTER];
  if (jump.keptSync) reporters.push(SYNC_FLAG_REPORTER);
  const span = { from: jump.after, to: now.at };
  const reported = reportedAlready(draft, jump);
  const record = reported
    ? reviseStep(draft, reported, { evidence: [...reported.event.evidence, ...evidence] }, reporters)
    : recordStep(draft, { sizeMs, cause: isLeap ? 'leap_second' : 'unknown', evidence, reporters, ...span });

  if (!isLeap) {
    // A report of this step has counted its replay already, and it must not be added a second time.
    const holdDown = reported ? holdDownForReport : holdDownForJump;
    holdDown(draft, { eventId: record.event.id, kind: 'step', sizeMs, at: now.at });
    const corrects = reported && isCorrection(draft, reported.event);
    if (!corrects) addUnmeasured(state, { eventId: record.event.id, at: now.at, sizeMs, doubtMs: 0 });
    noteMove(state, sizeMs);
    shiftDissent(draft, sizeMs);
  }
  joinWaitingReports(draft, record);
}

/** A step to the witnesses' time ends their dissent, even if they have fallen silent. */
function shiftDissent({ state, policy }: Draft, stepMs: number): void {
  if (!state.dissent) return;
  const offsetMs = state.dissent.offsetMs + stepMs;
  const stands = reachesThreshold(policy, Math.max(0, Math.abs(offsetMs) - state.dissent.errorMs));
  state.dissent = stands ? { ...state.dissent, offsetMs } : null;
}

function reportedAlready({ state, now }: Draft, jump: JumpSeen): StepRecord | undefined {
  return nearestFit(state, {
    reporter: SENTINEL_REPORTER,
    sizeMs: jump.stepMs,
    toleranceMs: sizeTolerance(jump.stepMs),
    at: now.at,
    from: jump.after,
    to: now.at,
    direction: 0,
    cause: 'unknown',
  });
}

export function joinWaitingReports(draft: Draft, step: StepRecord): void {
  let record = step;
  const waiting: StepReport[] = [];
  for (const report of draft.state.waitingReports) {
    if (reportFits(record, report)) record = joinReport(draft, record, report);
    else waiting.push(report);
  }
  draft.state.waitingReports = waiting;
}
