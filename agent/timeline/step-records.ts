import { type Instant, latest } from '../../base/clocks.ts';
import type { Cause, Evidence } from '../../base/health.ts';
import { addEvent, type Draft, type EventTime, reviseEvent } from './draft.ts';
import type { StepRecord, StepReport, Timeline } from './state.ts';

const MOST_RECORDS = 32;
/** How long a step waits for someone to own up before it is counted as `unknown`. */
const CAUSE_WAIT_MS = 5000;
export const SENTINEL_REPORTER = 'sentinel';

interface NewStep {
  readonly sizeMs: number;
  readonly cause: Cause;
  readonly evidence: readonly Evidence[];
  readonly reporters: readonly string[];
  readonly from: Instant;
  readonly to: Instant;
}

export function recordStep(draft: Draft, step: NewStep, moment: EventTime = draft.now): StepRecord {
  const { sizeMs, cause, evidence, ...rest } = step;
  const event = addEvent(draft, { kind: 'step', sizeMs, cause, evidence }, moment);
  return keepStep(draft, { ...rest, event, at: moment.at, counted: false });
}

export function reviseStep(draft: Draft, record: StepRecord, news: Partial<StepRecord['event']>, reporters: string[]) {
  const event = reviseEvent(draft, record.event, news);
  return keepStep(draft, { ...record, event, reporters: [...record.reporters, ...reporters] });
}

/** Adds a report to a step. */
export function joinReport(draft: Draft, record: StepRecord, report: StepReport): StepRecord {
  const { event } = record;
  const namesCause = report.cause !== 'unknown' && event.cause !== 'leap_second';
  const cause = namesCause ? report.cause : event.cause;
  return reviseStep(draft, record, { cause, evidence: [...event.evidence, report.evidence] }, [report.reporter]);
}

type Description = Omit<StepReport, 'evidence' | 'otherwiseSlew'>;

export function reportFits(record: StepRecord, report: Description): boolean {
  const { sizeMs, cause } = record.event;
  if (record.reporters.includes(report.reporter) || report.from > record.to || report.to < record.from) return false;
  if (report.sizeMs !== null) return Math.abs(report.sizeMs - sizeMs) <= report.toleranceMs;
  // A report that gives no size is too weak to take a step from a known cause.
  return (
    report.direction * sizeMs >= 0 && (report.cause === 'unknown' || cause === 'unknown' || cause === report.cause)
  );
}

export function nearestFit(timeline: Timeline, report: Description): StepRecord | undefined {
  return timeline.steps
    .filter((record) => reportFits(record, report))
    .sort((a, b) => Math.abs(a.at - report.at) - Math.abs(b.at - report.at))[0];
}

export function giveUpOnCauses(draft: Draft): void {
  const overdue = (record: StepRecord) => !record.counted && draft.now.at - record.at >= CAUSE_WAIT_MS;
  if (!draft.timeline.steps.some(overdue)) return;
  draft.timeline.steps = draft.timeline.steps.map((record) => (overdue(record) ? count(draft, record) : record));
}

function count(draft: Draft, record: StepRecord): StepRecord {
  if (record.counted) return record;
  draft.causes.push(record.event.cause);
  return { ...record, counted: true };
}

export function keepStep(draft: Draft, changed: StepRecord): StepRecord {
  const { timeline } = draft;
  const record = changed.event.cause === 'unknown' ? changed : count(draft, changed);
  const { id, sizeMs, cause } = record.event;
  const steps = [...timeline.steps.filter((other) => other.event.id !== id), record].sort(
    (a, b) => a.at - b.at || a.event.id - b.event.id,
  );
  for (const dropped of steps.splice(0, steps.length - MOST_RECORDS)) {
    count(draft, dropped);
    timeline.stepsForgottenThrough = latest(timeline.stepsForgottenThrough ?? dropped.to, dropped.to);
  }
  timeline.steps = steps;
  if (sizeMs < 0 && cause !== 'leap_second' && record.at >= (timeline.lastRollback?.at ?? record.at)) {
    timeline.lastRollback = { sizeMs, at: record.at };
  }
  return record;
}
