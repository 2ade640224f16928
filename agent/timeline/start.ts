import type { Instant } from '../../base/clocks.ts';
import type { ClockEvent } from '../../base/health.ts';
import { formatDuration } from '../../base/text/duration.ts';
import { eventsOfBoot, type Start } from '../verdict/start.ts';
import type { Draft as VerdictDraft } from '../verdict/state.ts';
import { beginDraft, type Draft } from './draft.ts';
import type { Timeline } from './state.ts';
import { keepStep, recordStep } from './step-records.ts';

export function startTimeline(
  { bootId, sameBoot, events }: Start,
  saved: Timeline | null,
  verdict: VerdictDraft,
): Draft {
  const { now, found } = verdict;
  const draft = beginDraft(saved && sameBoot ? saved : emptyTimeline(now.at), verdict);
  draft.timeline.nextEventId = Math.max(saved?.nextEventId ?? 1, (events.at(-1)?.id ?? 0) + 1);
  if (!saved) restore(draft, eventsOfBoot(events, bootId, now));
  if (found) {
    const { sizeMs } = found;
    const detail = `the host booted into a time at least ${formatDuration(sizeMs)} before the last one that was trusted`;
    const evidence = [{ witness: 'saved_state', detail } as const];
    recordStep(draft, { sizeMs, cause: 'unknown', evidence, reporters: [], from: now.at, to: now.at });
  }
  return draft;
}

/** The state file is lost, and a rollback must still page. */
function restore(draft: Draft, events: readonly { event: ClockEvent; at: Instant }[]): void {
  const { timeline } = draft;
  if (events.length > 0 && !events.some(({ event }) => event.verdict)) timeline.firstOkAt = 0 as Instant;
  for (const { event, at } of events) {
    if (event.verdict?.state === 'ok') timeline.firstOkAt ??= at;
    if (event.kind !== 'step' || event.sizeMs === null) continue;
    keepStep(draft, { event: { ...event, sizeMs: event.sizeMs }, at, from: at, to: at, reporters: [], counted: true });
    // The journal will tell of these steps again.
    timeline.stepsForgottenThrough = at;
  }
}

const emptyTimeline = (at: Instant): Timeline => ({
  ...{ nextEventId: 1, watchingSince: at, firstOkAt: null, recordedVerdict: null },
  ...{ steps: [], stepsForgottenThrough: null, waitingReports: [], lastRollback: null, slewing: false, lastSlew: null },
});
