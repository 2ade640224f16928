import type { Instant, Now } from '../../base/clocks.ts';
import type { Cause, ClockEvent, EventKind, Evidence } from '../../base/health.ts';
import type { Policy, VerdictState } from './state.ts';

export interface Change {
  readonly event: ClockEvent;
  /** The event as it stood, when a later report has added to it. */
  readonly previous: ClockEvent | null;
}

export interface Outcome {
  readonly state: VerdictState;
  readonly changes: Change[];
  /** One for each step whose cause has become known, or never will be. */
  readonly causes: Cause[];
}

/** The handling of one observation. `state` is a shallow copy: rules replace its fields, and change nothing inside them. */
export interface Draft extends Outcome {
  readonly policy: Policy;
  readonly now: Now;
}

export const beginDraft = (state: VerdictState, policy: Policy, now: Now): Draft => ({
  state: { ...state },
  changes: [],
  causes: [],
  policy,
  now,
});

export interface Moment {
  readonly at: Instant;
  /** The wall time just after it. */
  readonly wallMs: number;
}

const LAST_DATE_MS = 8.64e15;
const iso = (wallMs: number): string => new Date(Math.max(-LAST_DATE_MS, Math.min(LAST_DATE_MS, wallMs))).toISOString();

export function eventTimes({ now }: Draft, moment: Moment, movedMs: number) {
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
  moment: Moment = draft.now,
): ClockEvent & { readonly sizeMs: Size } {
  const movedMs = kind === 'step' || kind === 'resume' ? (sizeMs ?? 0) : 0;
  const id = draft.state.nextEventId++;
  const event = {
    id,
    kind,
    sizeMs,
    cause,
    ...eventTimes(draft, moment, movedMs),
    bootId: draft.state.bootId,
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
export const momentAt = ({ now }: Draft, at: Instant): Moment => ({ at, wallMs: now.wallMs - (now.at - at) });
