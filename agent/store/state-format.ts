// The shape of state.json, which imports nothing of the verdict. A new field must be v.optional(), with a default, so
// that older files still open. Any other change takes a new version, and a row in state-migrations.ts.
import * as v from 'valibot';
import type { Instant } from '../../base/clocks.ts';
import { DAEMON_IDS, EVIDENCE_NAMES, REPORTERS } from '../../base/health.ts';
import { cause, EventSchema, eventId, evidence } from './event-format.ts';
import { finite } from './parse-json.ts';

export const STATE_VERSION = 2;

const maybeFinite = v.nullable(finite);
const instant = v.custom<Instant>((value) => Number.isFinite(value));
const maybeInstant = v.nullable(instant);
const maybe = <Entries extends v.ObjectEntries>(entries: Entries) => v.nullable(v.object(entries));
const added = <Schema extends v.GenericSchema>(schema: Schema) => v.optional(v.nullable(schema), null);
const listOf = <Entries extends v.ObjectEntries>(entries: Entries) => v.array(v.object(entries));

const span = { at: instant, from: instant, to: instant };
const slewed = v.object({ at: instant, totalMs: finite });
const vote = maybe({ adjustedMs: finite, errorMs: finite, takenAfter: instant });

const boot = v.object({
  bootId: v.string(),
  seenAt: instant,
  watchingSince: instant,
  firstOkAt: maybeInstant,
  recordedVerdict: added(v.string()),
  isDateAccepted: v.optional(v.boolean(), false),
  override: maybe({ safe: v.boolean(), since: instant, until: instant }),
});

const moves = v.object({
  lastJumpAt: maybeInstant,
  steps: listOf({
    event: v.object({ ...EventSchema.entries, sizeMs: finite }),
    ...span,
    reporters: v.array(v.string()),
    counted: v.boolean(),
  }),
  stepsForgottenThrough: maybeInstant,
  waitingReports: listOf({
    reporter: v.string(),
    evidence,
    cause,
    sizeMs: maybeFinite,
    direction: finite,
    toleranceMs: finite,
    ...span,
    otherwiseSlew: v.boolean(),
  }),
  lastRollback: maybe({ sizeMs: finite, at: instant }),
  holdDown: maybe({ eventId, kind: v.picklist(['step', 'resume']), sizeMs: finite, at: instant, until: instant }),
  replayUntil: maybeInstant,
  movedSinceSafeMs: added(finite),
  daemonStepsMs: v.optional(finite, 0),
  rtcLead: added(v.object({ at: instant, mostMs: finite, slewedMs: maybeFinite })),
  leap: maybe({ wallMs: finite, stepMs: finite, slewingMs: maybeFinite }),
  slewing: v.boolean(),
  lastSlew: maybe({ event: EventSchema, at: instant, reporters: v.array(v.picklist(REPORTERS)) }),
});

const bound = v.object({
  measurements: listOf({
    evidence: v.picklist(EVIDENCE_NAMES),
    readAt: instant,
    readAtMonotonicMs: finite,
    updatedAt: instant,
    offsetMs: maybeFinite,
    errorMs: finite,
    isErrorUnknown: v.optional(v.boolean(), false),
    steadyPpm: finite,
    slewPpm: maybeFinite,
    slewed: v.nullable(slewed),
    atUpdate: maybe({ slewed, owedMs: finite }),
  }),
  wasCurrent: v.boolean(),
  worstBoundMs: finite,
  pending: maybe({ offsetMs: finite, baseMs: finite, seenAt: instant }),
  unmeasured: listOf({
    eventId: v.nullable(eventId),
    at: instant,
    sizeMs: finite,
    doubtMs: finite,
    isPause: v.optional(v.boolean()),
  }),
  samplesValidAfter: maybeInstant,
  dissent: added(v.object({ names: v.array(v.string()), offsetMs: finite, errorMs: finite, isMajority: v.boolean() })),
  lastReport: maybe({
    daemon: v.picklist(DAEMON_IDS),
    askedAt: instant,
    status: v.picklist(['synchronised', 'no_frequency', 'unsynchronised', 'local']),
    selection: v.picklist(['selected', 'unreachable', 'disagree', 'unselectable']),
    updateTimeMs: finite,
    offsetMs: finite,
    errorGrowthPpm: finite,
    sources: listOf({
      name: v.string(),
      measuredMs: maybeFinite,
      age: maybe({ ms: finite, at: instant }),
      arrivedAfter: maybeInstant,
      late: v.boolean(),
      ignored: v.boolean(),
      last: vote,
      previous: vote,
    }),
  }),
});

export const StateFileSchema = v.object({
  version: v.literal(STATE_VERSION),
  nextEventId: eventId,
  trustedWallMs: maybeFinite,
  boot,
  moves,
  bound,
  anchor: v.object({
    wallMinusMonotonicMs: finite,
    uptimeMinusMonotonicMs: finite,
    suspendedMs: finite,
    seenAt: instant,
  }),
  journal: maybe({ cursor: v.string(), monotonicMs: finite }),
  /** Events that may not have reached their own file. With them here, one rename saves everything. */
  unwrittenEvents: v.array(EventSchema),
});

export type StateFile = v.InferOutput<typeof StateFileSchema>;
