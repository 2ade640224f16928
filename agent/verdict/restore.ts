// The state file is lost. Losing it must not make a bad clock good, so all that the events tell is put back.
import { type Instant, plus } from '../../base/clocks.ts';
import type { ClockEvent } from '../../base/health.ts';
import type { Draft } from './draft.ts';
import { holdDownForReport } from './hold-down.ts';
import { noteMove, noteResume } from './plausibility.ts';
import { keepStep } from './step-records.ts';
import { addUnmeasured } from './unmeasured.ts';

export function restoreFromEvents(draft: Draft, events: readonly ClockEvent[]): void {
  const { state, now } = draft;
  const ofThisBoot = events.filter(
    ({ bootId, monotonicMs }) => bootId === state.bootId && monotonicMs <= now.monotonicMs + 1,
  );
  // An older release kept no verdicts. Its steps must page, and only their hold-down is known to stand.
  const hasVerdicts = ofThisBoot.some(({ verdict }) => verdict);
  if (!hasVerdicts && ofThisBoot.length > 0) state.firstOkAt = 0 as Instant;
  for (const event of ofThisBoot) {
    const at = plus(now.at, event.monotonicMs - now.monotonicMs);
    if (event.verdict) restoreVerdict(draft, event, at);
    else if (event.sizeMs !== null) restoreMove(draft, { ...event, sizeMs: event.sizeMs }, at);
  }
  if (!hasVerdicts) state.unmeasured = [];
}

function restoreVerdict({ state }: Draft, { verdict, sizeMs }: ClockEvent, at: Instant): void {
  if (verdict?.state === 'override') {
    if (sizeMs !== null) state.override = verdict.safe ? null : { safe: false, since: at, until: plus(at, sizeMs) };
    return;
  }
  state.override = null;
  if (verdict?.state !== 'ok') return;
  state.firstOkAt ??= at;
  Object.assign(state, { unmeasured: [], movedSinceSafeMs: 0, daemonStepsMs: 0 });
}

function restoreMove(draft: Draft, event: ClockEvent & { readonly sizeMs: number }, at: Instant): void {
  const { state } = draft;
  const { id: eventId, kind, sizeMs, cause } = event;
  if (kind === 'step') {
    keepStep(draft, { event, at, from: at, to: at, reporters: [], counted: true });
    // The journal will tell of these steps again.
    state.stepsForgottenThrough = at;
  }
  if (cause === 'leap_second') return;
  if (kind === 'step' || kind === 'resume') holdDownForReport(draft, { eventId, kind, sizeMs, at });
  if (kind === 'resume') noteResume(state, draft.policy);
  if (kind === 'step' && cause !== 'unknown') state.daemonStepsMs += sizeMs;
  if (kind !== 'step' && kind !== 'pause') return;
  const movedMs = kind === 'pause' ? -sizeMs : sizeMs;
  addUnmeasured(state, { eventId, at, sizeMs: movedMs, doubtMs: 0, isPause: kind === 'pause' });
  noteMove(state, movedMs);
}
