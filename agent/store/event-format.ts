// A line of events.jsonl. spec/state-folder.md describes the file.
import * as v from 'valibot';
import { CAUSES, type ClockEvent, EVENT_KINDS, REPORTERS, STATES } from '../../base/health.ts';
import { finite } from './parse-json.ts';

export const EVENTS_VERSION = 1;

export const eventId = v.pipe(v.number(), v.safeInteger(), v.minValue(1));
export const cause = v.picklist(CAUSES);
export const evidence = v.object({ witness: v.picklist(REPORTERS), detail: v.string() });
const wallTime = v.pipe(
  v.string(),
  v.check((text) => Number.isFinite(Date.parse(text))),
);

export const EventSchema = v.object({
  id: eventId,
  kind: v.picklist(EVENT_KINDS),
  sizeMs: v.nullable(finite),
  cause,
  wallBefore: wallTime,
  wallAfter: wallTime,
  monotonicMs: finite,
  bootId: v.string(),
  evidence: v.array(evidence),
  verdict: v.optional(v.object({ state: v.picklist(STATES), safe: v.boolean() })),
}) satisfies v.GenericSchema<unknown, ClockEvent>;
