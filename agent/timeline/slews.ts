import type { Instant } from '../../base/clocks.ts';
import type { Cause, Evidence } from '../../base/health.ts';
import { addEvent, type Draft, momentAt, reviseEvent } from './draft.ts';

/** Different reporters within this span speak of one slew. */
const SAME_SLEW_MS = 10_000;

export interface SlewSeen {
  /** The correction: positive moves the clock forward. */
  readonly sizeMs: number | null;
  readonly cause: Cause;
  readonly evidence: Evidence;
  readonly at: Instant;
}

export function recordSlew(draft: Draft, { sizeMs, cause, evidence, at }: SlewSeen): void {
  const { timeline, policy } = draft;
  const last = timeline.lastSlew;
  // The journal can tell of the start of a slew that the agent came upon when it was under way.
  const near =
    last &&
    (Math.abs(at - last.at) <= Math.max(SAME_SLEW_MS, policy.staleAfterMs) || (timeline.slewing && at < last.at));
  if (near && !last.reporters.includes(evidence.witness)) {
    const event = reviseEvent(draft, last.event, {
      sizeMs: last.event.sizeMs ?? sizeMs,
      cause: last.event.cause === 'unknown' ? cause : last.event.cause,
      evidence: [...last.event.evidence, evidence],
    });
    timeline.lastSlew = { event, at: last.at, reporters: [...last.reporters, evidence.witness] };
  } else {
    const event = addEvent(draft, { kind: 'slew', sizeMs, cause, evidence: [evidence] }, momentAt(draft, at));
    timeline.lastSlew = { event, at, reporters: [evidence.witness] };
  }
}

/** Whether a slew has just begun. It ends at half the threshold, so that one which hovers there is one event. */
export function slewBegins({ timeline }: Draft, magnitude: number, threshold: number): boolean {
  const wasSlewing = timeline.slewing;
  timeline.slewing = Math.abs(magnitude) >= (wasSlewing ? threshold / 2 : threshold);
  return timeline.slewing && !wasSlewing;
}
