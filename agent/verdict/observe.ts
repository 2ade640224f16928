import type { Now } from '../../base/clocks.ts';
import type { Health } from '../../base/health.ts';
import { measuredBoundMs } from './bound.ts';
import { beginDraft, type Draft, type Outcome } from './draft.ts';
import { judge } from './judge.ts';
import type { Observation } from './observation.ts';
import { observeClockSet, observeJump } from './observe-jump.ts';
import { observeKernel } from './observe-kernel.ts';
import { observeLogLine } from './observe-log-line.ts';
import { observeOverride } from './observe-override.ts';
import { observeReport } from './observe-report.ts';
import { observeRtc } from './observe-rtc.ts';
import { observeWitnesses } from './observe-witnesses.ts';
import { noteDate } from './plausibility.ts';
import type { Policy, VerdictState } from './state.ts';
import { giveUpOnCauses } from './step-records.ts';
import { expireStepReports } from './step-reports.ts';
import { recordVerdict } from './verdict-events.ts';

export type Judged = Outcome & { readonly health: Health };

/** A state and an observation go in; a new state, events and the answer come out. Nothing is read, and nothing is changed. */
export function observe(previous: VerdictState, policy: Policy, now: Now, observation: Observation): Judged {
  const draft = beginDraft(previous, policy, now);
  const { state } = draft;
  state.seenAt = now.at;
  // Taken before the evidence changes. Only a current measurement sets it back.
  // Before the probe's first count, slewing is only guessed at, and that guess must not be kept.
  if (['report', 'no_report'].includes(observation.type) || (observation.type === 'kernel' && previous.kernel)) {
    state.worstBoundMs = measuredBoundMs(previous, policy, now.at);
  }
  noteDate(state, now.wallMs);
  apply(draft, observation);
  const health = judge(state, policy, now.at);
  if (['report', 'kernel', 'witnesses', 'tick'].includes(observation.type)) {
    // An operator's word is not evidence: a mark taken from a wrong clock would make the next boot look like a rollback.
    noteTrust(draft, state.override ? judge({ ...state, override: null }, policy, now.at) : health);
  }
  recordVerdict(draft, health, observation);
  return { state, changes: draft.changes, causes: draft.causes, health };
}

function apply(draft: Draft, observation: Observation): void {
  const { state } = draft;
  switch (observation.type) {
    case 'tick':
      tick(draft);
      break;
    case 'jump':
      observeJump(draft, observation);
      break;
    case 'clock_set':
      observeClockSet(draft);
      break;
    case 'kernel':
      observeKernel(draft, observation);
      break;
    case 'report':
      // A jump in mid-poll leaves it unknown which side of the jump each report describes.
      if (state.lastJumpAt === null || state.lastJumpAt <= observation.askedAt) observeReport(draft, observation);
      break;
    case 'no_report': {
      const { daemon, message, expected } = observation;
      state.links = { ...state.links, [daemon.id]: { status: 'failing', message, expected } };
      break;
    }
    case 'daemons':
      state.running = observation.running;
      break;
    case 'log':
      observeLogLine(draft, observation);
      break;
    case 'rtc':
      observeRtc(draft, observation);
      break;
    case 'witnesses':
      if (state.lastJumpAt === null || state.lastJumpAt <= observation.askedAt) observeWitnesses(draft, observation);
      break;
    case 'override':
      observeOverride(draft, observation);
      break;
  }
}

function tick(draft: Draft): void {
  const { state, now } = draft;
  state.isWatching = true;
  expireStepReports(draft);
  giveUpOnCauses(draft);
  if (state.override && state.override.until <= now.at) state.override = null;
}

function noteTrust({ state, now }: Draft, health: Health): void {
  if (!health.safe) return;
  state.trustedWallMs = now.wallMs;
  state.movedSinceSafeMs = state.daemonStepsMs = 0;
  if (health.state === 'ok') state.firstOkAt ??= now.at;
}
