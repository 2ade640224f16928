import { plus } from '../../base/clocks.ts';
import { SMALLEST_STEP_MS } from '../../base/sentinel.ts';
import { holdDownEnd, reachesThreshold } from '../verdict/hold-down.ts';
import type { LogLine } from '../verdict/observation.ts';
import { LOGGED_LATE_MS } from '../verdict/observe.ts';
import { addEvent, type Draft, eventTimes } from './draft.ts';
import { joinWaitingReports, sizeTolerance } from './jumps.ts';
import type { StepRecord, StepReport } from './state.ts';
import { joinReport, nearestFit, recordStep, reviseStep, SENTINEL_REPORTER } from './step-records.ts';
import { addStepReport } from './step-reports.ts';

/** A line without a size could fit any step, so it must be closer. */
const HINT_LATE_MS = 2000;
const LOGGED_EARLY_MS = 1000;
/** "wrong by" leaves out what was still to be slewed, and the step takes that in too. On a noisy link it is tens of ms. */
const MOST_LEFT_MS = 250;

export function observeLogLine(draft: Draft, line: LogLine): void {
  const { meaning } = line;
  if (line.at < draft.timeline.watchingSince && !stillMatters(draft, line)) return;
  if (meaning.kind === 'step_hint') {
    addStepReport(draft, toStepReport(line, null, meaning.direction));
  } else if (meaning.kind === 'step' || meaning.kind === 'correction') {
    if (Math.abs(meaning.sizeMs) < SMALLEST_STEP_MS) return;
    const report = toStepReport(line, meaning.sizeMs, Math.sign(meaning.sizeMs));
    if (meaning.kind === 'step' && meaning.proof) observeProvenStep(draft, line, report, meaning.sizeMs);
    else addStepReport(draft, report);
  } else {
    const evidence = [{ witness: 'journal', detail: line.text } as const];
    addEvent(draft, { kind: meaning.kind, sizeMs: null, cause: line.cause, evidence }, line);
  }
}

/** Of what happened before the agent first ran, only a step whose hold-down would still be running is news. */
function stillMatters({ policy, now }: Draft, { meaning, at }: LogLine): boolean {
  if (meaning.kind !== 'step' || !reachesThreshold(policy, meaning.sizeMs)) return false;
  return holdDownEnd(policy, at, plus(at, -meaning.sizeMs)) > now.at;
}

function toStepReport(line: LogLine, sizeMs: number | null, direction: number): StepReport {
  const isFound = line.meaning.kind === 'correction';
  return {
    reporter: `journal:${line.form}`,
    evidence: { witness: 'journal', detail: line.text },
    cause: line.cause,
    sizeMs,
    direction,
    toleranceMs: sizeTolerance(sizeMs ?? 0) + (isFound ? Math.min(MOST_LEFT_MS, Math.abs(sizeMs ?? 0) / 10) : 0),
    at: line.at,
    from: plus(line.at, sizeMs === null ? -HINT_LATE_MS : -LOGGED_LATE_MS),
    to: plus(line.at, LOGGED_EARLY_MS),
    otherwiseSlew: isFound,
  };
}

function observeProvenStep(draft: Draft, line: LogLine, report: StepReport, sizeMs: number): void {
  const { timeline } = draft;
  const match = nearestFit(timeline, report);
  if (match) {
    joinAndDate(draft, match, line, report);
    return;
  }
  if (timeline.stepsForgottenThrough !== null && report.from <= timeline.stepsForgottenThrough) return;
  const net = timeline.steps.find((record) => mayBeNetOf(record, line, sizeMs));
  if (net) {
    splitNetStep(draft, net, line, report, sizeMs);
    return;
  }
  // The sentinel has not seen it: it came before the agent's first start, or was undone before the next reading.
  recordLoggedStep(draft, line, report, sizeMs);
}

function recordLoggedStep(draft: Draft, line: LogLine, report: StepReport, sizeMs: number): void {
  const { cause, evidence, reporter, from, to } = report;
  const record = recordStep(draft, { sizeMs, cause, evidence: [evidence], reporters: [reporter], from, to }, line);
  draft.lateSteps.push({ sizeMs, at: line.at });
  joinWaitingReports(draft, record);
}

/** The sentinel dates a step when it sees it. After a long gap in its readings, the line knows better. */
function joinAndDate(draft: Draft, record: StepRecord, line: LogLine, report: StepReport): void {
  const joined = joinReport(draft, record, report);
  if (record.at - line.at > LOGGED_LATE_MS) reviseStep(draft, joined, eventTimes(draft, line, joined.event.sizeMs), []);
}

/** Between two readings the sentinel sees only the sum of the steps. */
function mayBeNetOf({ event, reporters, from, to }: StepRecord, line: LogLine, sizeMs: number): boolean {
  const isRest = Math.abs(event.sizeMs - sizeMs) >= SMALLEST_STEP_MS;
  return (
    isRest && event.cause === 'unknown' && reporters.includes(SENTINEL_REPORTER) && from <= line.at && line.at <= to
  );
}

/** The event that has been counted keeps a part with its own direction; the other part becomes a new event. */
function splitNetStep(draft: Draft, net: StepRecord, line: LogLine, report: StepReport, sizeMs: number): void {
  const restMs = Math.round((net.event.sizeMs - sizeMs) * 10) / 10;
  const resize = (partMs: number) => {
    const moment = { at: net.at, wallMs: Date.parse(net.event.wallAfter) };
    return reviseStep(draft, net, { sizeMs: partMs, ...eventTimes(draft, moment, partMs) }, []);
  };
  if (restMs * net.event.sizeMs > 0) {
    resize(restMs);
    recordLoggedStep(draft, line, report, sizeMs);
  } else {
    joinAndDate(draft, resize(sizeMs), line, report);
    draft.lateSteps.push({ sizeMs, at: line.at });
    const { reporters, from, to } = net;
    const moment = { at: net.at, wallMs: Date.parse(net.event.wallAfter) };
    recordStep(draft, { sizeMs: restMs, cause: 'unknown', evidence: net.event.evidence, reporters, from, to }, moment);
  }
  draft.lateSteps.push({ sizeMs: restMs, at: net.at });
}
