import type { Instant } from '../../base/clocks.ts';
import type { Cause, ClockEvent, EventKind, Evidence } from '../../base/health.ts';
import type { Reading } from '../verdict/interval.ts';
import type { Policy, Draft as VerdictDraft } from '../verdict/state.ts';
import type { Timeline } from './state.ts';

export interface Change {
  readonly event: ClockEvent;
  /** The event as it stood, when a later report has added to it. */
  readonly previous: ClockEvent | null;
}

export interface Outcome {
  readonly timeline: Timeline;
  readonly changes: Change[];
  /** One for each step whose cause has become known, or never will be. */
  readonly causes: Cause[];
}

/** The handling of one observation. `timeline` is a shallow copy: rules replace its fields, and change nothing inside them. */
export interface Draft extends Outcome {
  /** The verdict, which has seen this observation already. */
  readonly verdict: Readonly<VerdictDraft>;
  readonly policy: Policy;
  readonly now: Reading;
  /** Steps that the sentinel did not see, for the hold-down. */
  readonly lateSteps: { readonly at: Instant; readonly sizeMs: number }[];
}

export function beginDraft(timeline: Timeline, verdict: VerdictDraft): Draft {
  const { policy, now } = verdict;
  return { timeline: { ...timeline }, verdict, policy, now, changes: [], causes: [], lateSteps: [] };
}

export interface EventTime {
  readonly at: Instant;
  /** The wall time just after it. */
  readonly wallMs: number;
}

const LAST_DATE_MS = 8.64e15;
const iso = (wallMs: number): string => new Date(Math.max(-LAST_DATE_MS, Math.min(LAST_DATE_MS, wallMs))).toISOString();

export function eventTimes({ now }: Draft, moment: EventTime, movedMs: number) {
  return {
    wallBefore: iso(moment.wallMs - movedMs),
    wallAfter: iso(moment.wallMs),
    monotonicMs: Math.round(now.monotonicMs - (now.at - moment.at)),
  };
}

interface NewEvent<Size> {
  readonly kind: EventKind;
  readonly sizeMs: Size;
  readonly cause: Cause;
  readonly evidence: readonly Evidence[];
  readonly verdict?: ClockEvent['verdict'];
}

export function addEvent<Size extends number | null>(
  draft: Draft,
  { kind, sizeMs, cause, ...rest }: NewEvent<Size>,
  moment: EventTime = draft.now,
): ClockEvent & { readonly sizeMs: Size } {
  const movedMs = kind === 'step' || kind === 'resume' ? (sizeMs ?? 0) : 0;
  const id = draft.timeline.nextEventId++;
  const event = {
    id,
    kind,
    sizeMs,
    cause,
    ...eventTimes(draft, moment, movedMs),
    bootId: draft.verdict.state.bootId,
    ...rest,
  };
  draft.changes.push({ event, previous: null });
  return event;
}

export function reviseEvent<Event extends ClockEvent>(draft: Draft, previous: Event, news: Partial<Event>): Event {
  const event = { ...previous, ...news };
  const index = draft.changes.findIndex((change) => change.event.id === event.id);
  const earlier = draft.changes[index];
  if (earlier) draft.changes[index] = { event, previous: earlier.previous };
  else draft.changes.push({ event, previous });
  return event;
}

/** The moment of something that was heard of late, with the wall time that the clock would now give it. */
export const momentAt = ({ now }: Draft, at: Instant): EventTime => ({ at, wallMs: now.wallMs - (now.at - at) });
