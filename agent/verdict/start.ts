import { type Instant, type Now, plus } from '../../base/clocks.ts';
import type { ClockEvent } from '../../base/health.ts';
import { formatDuration } from '../../base/text/duration.ts';
import { measuredBoundMs } from './bound.ts';
import { beginDraft, type Draft, type Outcome } from './draft.ts';
import { holdDownForReport } from './hold-down.ts';
import { noteDate } from './plausibility.ts';
import { restoreFromEvents } from './restore.ts';
import type { Policy, VerdictState } from './state.ts';
import { recordStep } from './step-records.ts';

/** What outlives a restart of the agent. The rest is learnt again. */
export type Memory = Omit<
  VerdictState,
  'runId' | 'jumps' | 'links' | 'kernel' | 'running' | 'isWatching' | 'isDateImpossible'
>;

export interface Start {
  readonly bootId: string;
  readonly runId: string;
  readonly saved: Memory | null;
  /** Whether `saved` is from this boot, so that its instants still mean something. */
  readonly sameBoot: boolean;
  readonly events: readonly ClockEvent[];
}

/** A restart loses evidence, and that must not lower the bound. */
export const memoryOf = (state: VerdictState, policy: Policy): Memory => ({
  ...state,
  worstBoundMs: measuredBoundMs(state, policy, state.seenAt),
});

export function start({ bootId, runId, saved, sameBoot, events }: Start, policy: Policy, now: Now): Outcome {
  const memory = saved && sameBoot ? saved : emptyMemory(bootId, now.at);
  const fresh = { runId, jumps: 0, links: {}, kernel: null, running: null, isWatching: false, isDateImpossible: false };
  const draft = beginDraft({ ...memory, ...fresh }, policy, now);
  noteDate(draft.state, now.wallMs);
  if (!memory.dissent?.names.some((name) => policy.witnesses.includes(name))) draft.state.dissent = null;
  draft.state.nextEventId = Math.max(saved?.nextEventId ?? 1, (events.at(-1)?.id ?? 0) + 1);
  if (!saved) restoreFromEvents(draft, events);
  else if (!sameBoot) carryOverReboot(draft, saved);
  return draft;
}

function carryOverReboot(draft: Draft, { override, trustedWallMs, seenAt }: Memory): void {
  const { state, policy, now } = draft;
  state.trustedWallMs = trustedWallMs;
  // Nothing timed the gap, so "unsafe" keeps all the time that it had left. "Safe" was said of another boot's clock.
  if (override && !override.safe && override.until > seenAt) {
    state.override = { safe: false, since: now.at, until: plus(now.at, override.until - seenAt) };
  }
  const sizeMs = Math.round(now.wallMs - (trustedWallMs ?? now.wallMs));
  if (sizeMs > -policy.stepThresholdMs) return;
  const detail = `the host booted into a time at least ${formatDuration(sizeMs)} before the last one that was trusted`;
  const evidence = [{ witness: 'saved_state', detail } as const];
  const { event } = recordStep(draft, { sizeMs, cause: 'unknown', evidence, reporters: [], from: now.at, to: now.at });
  holdDownForReport(draft, { eventId: event.id, kind: 'step', sizeMs, at: now.at });
}

function emptyMemory(bootId: string, at: Instant): Memory {
  return {
    nextEventId: 1,
    trustedWallMs: null,
    override: null,
    bootId,
    lastJumpAt: null,
    seenAt: at,
    watchingSince: at,
    firstOkAt: null,
    recordedVerdict: null,
    isDateAccepted: false,
    steps: [],
    stepsForgottenThrough: null,
    waitingReports: [],
    lastRollback: null,
    holdDown: null,
    replayUntil: null,
    movedSinceSafeMs: null,
    daemonStepsMs: 0,
    rtcLead: null,
    leap: null,
    slewing: false,
    lastSlew: null,
    measurements: [],
    wasCurrent: false,
    worstBoundMs: 0,
    pending: null,
    unmeasured: [],
    samplesValidAfter: null,
    dissent: null,
    lastReport: null,
  };
}
