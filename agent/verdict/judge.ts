import type { Health, State } from '../../base/health.ts';
import { boundOf } from './bound.ts';
import { isCurrent, usesKernel } from './evidence.ts';
import { implausibleReasons } from './plausibility.ts';
import { rateOf, slewRatePpm } from './rate.ts';
import { dissentReasons, distrustReasons, holdDownReason, overrideReason, type Step } from './reasons.ts';
import { evidenceReasons } from './reasons-for-evidence.ts';
import type { Moment } from './state.ts';

/** No answer is meant to be relied on for longer. */
const VALID_FOR_MS = 1000;

/** The answer. `steps` are the timeline's, and only name a cause. `limitMs` is the caller's own tolerance. */
export function judge(moment: Moment, steps: readonly Step[], limitMs = moment.policy.maxErrorMs): Health {
  const { state, now } = moment;
  const { at } = now;
  const override = state.override && state.override.until > at ? state.override : null;
  const holdDown = state.holdDown && state.holdDown.until > at ? state.holdDown : null;
  const bound = boundOf(moment);
  // A leap second that is being slewed is a distance from UTC, but it is the same on every host.
  const allowedMs = limitMs + (state.leap?.slewingMs ?? 0);
  const current = isCurrent(moment);
  const implausible = implausibleReasons(moment);
  const distrust = [...implausible, ...distrustReasons(moment, bound, limitMs, allowedMs)];
  const isDisputed = bound !== null && bound.boundMs > Math.max(allowedMs, bound.ownMs);

  let name: State = 'unknown';
  if (override) name = 'override';
  else if (holdDown) name = 'settling';
  else if (distrust.length > 0 || isDisputed) name = 'untrusted';
  else if (current) name = 'ok';
  else if (state.wasCurrent && bound) name = 'holdover';

  const slewPpm = slewRatePpm(moment);
  const growthPpm = rateOf(moment).skewPpm + Math.abs(slewPpm ?? 0);
  const holdoverMs = name === 'holdover' && bound ? ((allowedMs - bound.boundMs) / growthPpm) * 1e6 : null;
  const refusal = override ? (override.safe ? null : override) : holdDown;
  const lastStep = steps.at(-1);
  const dissent = dissentReasons(moment, bound, isDisputed);
  const isKernelsWord = state.evidence === 'kernel' && bound?.boundMs === bound?.ownMs;
  // A daemon whose time is not believed gives no bound either.
  const hasNoBound = (isKernelsWord && state.kernelUpdate?.isErrorUnknown) || (implausible.length > 0 && !isDisputed);
  const isOnKernel = state.evidence !== 'witness' && usesKernel(moment);
  return {
    version: 1,
    safe: override ? override.safe : name === 'ok' || name === 'holdover',
    state: name,
    reasons: [
      ...(override ? [overrideReason(override, at)] : []),
      ...(holdDown ? [holdDownReason(steps, holdDown, at)] : []),
      ...(isDisputed ? [...dissent, ...distrust] : [...distrust, ...dissent]),
      ...evidenceReasons(moment, current, bound?.pendingMs ?? null),
    ],
    epoch: `${state.runId}:${state.jumps}`,
    evidence: isOnKernel ? 'kernel' : state.evidence === 'none' ? (state.lastReport?.daemon ?? 'none') : state.evidence,
    offsetMs: bound && !isKernelsWord ? toMicroseconds(bound.offsetMs) : null,
    errorBoundMs: bound && !hasNoBound ? toMicroseconds(bound.boundMs) : null,
    slewPpm: whole(slewPpm),
    sampleAgeMs: state.updatedAt === null ? null : whole(at - state.updatedAt),
    pendingStepMs: bound?.pendingMs ? toMicroseconds(-bound.pendingMs) : null,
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
