import type { Instant } from '../../base/clocks.ts';
import type { Health, State } from '../../base/health.ts';
import { growthPpm, ownBoundMs, slewRatePpm } from './bound.ts';
import { dissentReasons, distrustReasons } from './distrust.ts';
import { isCurrent, usesKernel } from './evidence.ts';
import { implausibleReasons } from './plausibility.ts';
import { evidenceReasons, holdDownReason, overrideReason } from './reasons.ts';
import type { Policy, VerdictState } from './state.ts';
import { unmeasuredStepsMs } from './unmeasured.ts';

/** No answer is meant to be relied on for longer. */
const VALID_FOR_MS = 1000;

/** The verdict at an instant. `limitMs` is the caller's own tolerance, where it has one. */
export function judge(state: VerdictState, policy: Policy, at: Instant, limitMs = policy.maxErrorMs): Health {
  const {
    measurements: [measurement],
    pending,
  } = state;
  const override = state.override && state.override.until > at ? state.override : null;
  const holdDown = state.holdDown && state.holdDown.until > at ? state.holdDown : null;
  const steppedMs = unmeasuredStepsMs(state);
  const dissent = state.dissent?.isMajority ? state.dissent : null;
  const ownMs = ownBoundMs(state, policy, at);
  const witnessedMs = dissent ? Math.abs(dissent.offsetMs) + dissent.errorMs : 0;
  const boundMs = Math.max(ownMs, witnessedMs);
  const current = isCurrent(state, policy, at);
  const implausible = implausibleReasons(state, policy);
  const distrust = [...implausible, ...distrustReasons(state, policy, ownMs, limitMs)];
  const isDisputed = witnessedMs > limitMs;

  let name: State = 'unknown';
  if (override) name = 'override';
  else if (holdDown) name = 'settling';
  else if (distrust.length > 0 || isDisputed) name = 'untrusted';
  else if (current) name = 'ok';
  else if (state.wasCurrent) name = 'holdover';

  const holdoverMs = name === 'holdover' ? ((limitMs - boundMs) / growthPpm(state, policy, at)) * 1e6 : null;
  const refusal = override ? (override.safe ? null : override) : holdDown;
  const lastStep = state.steps.at(-1);
  const measuredMs = measurement?.offsetMs ?? null;
  let offsetMs = measuredMs === null ? null : (pending ? pending.baseMs + pending.offsetMs : measuredMs) + steppedMs;
  if (dissent && witnessedMs > ownMs) offsetMs = dissent.offsetMs;
  // A daemon whose time is not believed gives no bound either.
  const isMeasured = measurement !== undefined && !measurement.isErrorUnknown && implausible.length === 0;
  const isBoundKnown = dissent !== null || isMeasured;
  return {
    version: 1,
    safe: override ? override.safe : name === 'ok' || name === 'holdover',
    state: name,
    reasons: [
      ...(override ? [overrideReason(override, at)] : []),
      ...(holdDown ? [holdDownReason(state, holdDown, at)] : []),
      ...(isDisputed ? [...dissentReasons(state), ...distrust] : [...distrust, ...dissentReasons(state)]),
      ...evidenceReasons(state, policy, at, current),
    ],
    epoch: `${state.runId}:${state.jumps}`,
    evidence: measurement?.evidence ?? state.lastReport?.daemon ?? (usesKernel(state, policy) ? 'kernel' : 'none'),
    offsetMs: offsetMs === null ? null : toMicroseconds(offsetMs),
    errorBoundMs: isBoundKnown ? toMicroseconds(boundMs) : null,
    slewPpm: whole(slewRatePpm(state)),
    sampleAgeMs: measurement ? whole(at - measurement.updatedAt) : null,
    pendingStepMs: pending ? toMicroseconds(-pending.offsetMs) : null,
    lastStep: lastStep
      ? { sizeMs: lastStep.event.sizeMs, ageMs: Math.round(at - lastStep.at), cause: lastStep.event.cause }
      : null,
    replayRemainingMs: Math.max(0, Math.ceil((state.replayUntil ?? at) - at)),
    holdoverRemainingMs: whole(holdoverMs),
    retryAfterMs: refusal ? Math.ceil(Math.max(refusal.until, holdDown?.until ?? at) - at) : null,
    validForMs: Math.floor(
      Math.min(VALID_FOR_MS, holdoverMs ?? VALID_FOR_MS, override ? override.until - at : Infinity),
    ),
  };
}

// Adding 0 turns -0 into 0.
const toMicroseconds = (ms: number): number => Math.round(ms * 1e3) / 1e3 + 0;
const whole = (value: number | null): number | null => (value === null ? null : Math.round(value) + 0);
