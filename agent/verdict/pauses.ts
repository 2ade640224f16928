// A pause of a virtual machine stops the raw clock too. The hardware clock keeps the host's time, and gains on it.
import type { Instant } from '../../base/clocks.ts';
import { newEpoch, reachesThreshold } from './hold-down.ts';
import type { JumpSeen, RtcSeen } from './observation.ts';
import { FASTEST_SLEW } from './rate.ts';
import { changeIntervals, type Draft, doubt, type Moment } from './state.ts';

/** Two timings of the tick can differ by this much. Shorter pauses are seen once they add up to it. */
const BLUR_MS = 50;
/** More than a hardware clock drifts, and as much as ntpd slews the host's clock that a virtual one follows. */
const DRIFT = 500e-6;
/** A write leaves the hardware clock this near to the system's time. The further it has come, the less that can be chance. */
const writtenWithinMs = (gainMs: number): number => Math.max(550, Math.min(1500, gainMs / 3));
/** A hypervisor's step can miss the length of its pause by a little. The interval then takes in both. */
const matchesWithinMs = (stepMs: number): number => BLUR_MS + Math.min(250, stepMs / 20);
/** A program that sets both clocks logs that within this time. */
const LOGGED_WITHIN_MS = 500;
/** A machine that has just been resumed is busy, and reads late. So a vague tick is timed again, for this long. */
const RETIMING_MS = 4000;
const LONGEST_TIMING_MS = RETIMING_MS + 2000;
/** A step that is seen later may have come before the hardware clock moved. */
const SEEN_WITHIN_MS = 3000;

/** Until the tick has told, a new sample could be taken for one from before the pause. So none is taken. */
export const isTimingPause = ({ state: { rtc }, now }: Pick<Moment, 'state' | 'now'>): boolean =>
  !!rtc && rtc.gainedMs !== null && now.at - (rtc.movedAt ?? 0) < LONGEST_TIMING_MS;

export const mayPrecedePause = (moment: Moment, askedAt: Instant): boolean =>
  isTimingPause(moment) || (moment.state.rtc?.movedAt ?? -Infinity) >= askedAt;

export function noteStepForPause({ state, policy, now }: Draft, { stepMs, after }: JumpSeen): void {
  const { rtc } = state;
  if (!rtc || now.at - after > SEEN_WITHIN_MS) return;
  // Small steps add up, as the short pauses do that they correct.
  state.rtc =
    stepMs > 0 && reachesThreshold(policy, stepMs)
      ? { ...rtc, steppedMs: stepMs, movedAt: now.at, gainedMs: rtc.gainedMs ?? 0 }
      : { ...rtc, steppedMs: Math.max(0, rtc.steppedMs + stepMs) };
}

export function observeRtc(draft: Draft, { lowMs, highMs, isTick, zoneMs }: RtcSeen): void {
  const { state, policy, now } = draft;
  const read = { readAt: now.at, rawMs: now.rawMs };
  const rtc = state.rtc ?? { ...read, aheadMs: highMs, steppedMs: 0, movedAt: null, gainedMs: null };
  const allowedMs = rtc.aheadMs + (now.rawMs - rtc.rawMs) * (now.slewedMs === null ? FASTEST_SLEW : DRIFT);
  const hasGained = lowMs - allowedMs > BLUR_MS;
  const unconfirmedMs = state.agreed?.gainMs ?? 0;
  // In a migration the hardware clock gains first. One that follows a step was written, and confirms nothing.
  const steppedMs =
    rtc.steppedMs > unconfirmedMs + highMs - rtc.aheadMs + matchesWithinMs(rtc.steppedMs) ? 0 : rtc.steppedMs;
  const apartMs = (aheadMs: number) =>
    Math.min(...[0, zoneMs].map((ms) => Math.abs(aheadMs - now.wallMinusRawMs - ms)));
  const isAtWall = apartMs((lowMs + highMs) / 2) <= writtenWithinMs(lowMs - allowedMs) + (highMs - lowMs) / 2;

  const timedForMs = rtc.gainedMs === null ? 0 : now.at - (rtc.movedAt ?? 0);
  const isTooSoon = steppedMs > 0 && rtc.gainedMs !== null && timedForMs < LOGGED_WITHIN_MS;
  if (!isTick || isTooSoon || (highMs - lowMs > BLUR_MS && timedForMs < RETIMING_MS)) {
    // A long pause is refused at once, and its last second is counted at the tick.
    const leastMs = hasGained && !isAtWall ? lowMs - rtc.aheadMs : 0;
    const timing = hasGained && {
      movedAt: rtc.gainedMs === null ? now.at : rtc.movedAt,
      gainedMs: (rtc.gainedMs ?? 0) + leastMs,
    };
    state.rtc = { ...rtc, ...read, aheadMs: leastMs ? lowMs : Math.min(allowedMs, highMs), steppedMs, ...timing };
    if (leastMs) gain(draft, leastMs, 0);
    return;
  }

  const restMs = hasGained || rtc.gainedMs ? Math.max(0, highMs - rtc.aheadMs) : 0;
  const isStepsSize = (gainMs: number) =>
    gainMs > 0 && Math.abs(gainMs - steppedMs) <= matchesWithinMs(steppedMs) + highMs - lowMs;
  const isMigration = steppedMs > 0 && isStepsSize(unconfirmedMs + restMs);
  const mayBeWrite = isAtWall && !isMigration && !rtc.gainedMs;
  const sizeMs = (rtc.gainedMs ?? 0) + restMs;
  const blurMs = Math.min(BLUR_MS, sizeMs / 10);
  if (restMs > 0 && !(mayBeWrite && apartMs(highMs) < apartMs(rtc.aheadMs) + BLUR_MS)) gain(draft, restMs, blurMs);
  if (isMigration) {
    changeIntervals(state, (interval) => {
      const { rawMs, gainMs } = interval;
      if (!isStepsSize(gainMs)) return interval;
      const lowMs = interval.lowMs + Math.min(gainMs, steppedMs) - Math.min(BLUR_MS, gainMs / 10);
      return { rawMs, lowMs, highMs: interval.highMs + Math.max(0, steppedMs - gainMs), gainMs: 0 };
    });
  }
  const isPause = reachesThreshold(policy, sizeMs) && !mayBeWrite;
  if ((isPause && !isMigration) || sizeMs > policy.maxErrorMs / 2) doubt(state);
  if (isPause) {
    draft.found = { kind: 'pause', sizeMs: Math.round(sizeMs) };
    newEpoch(draft, true);
  }
  const aheadMs = restMs > 0 ? highMs : Math.min(allowedMs, highMs);
  const movedAt = restMs > 0 ? now.at : rtc.movedAt;
  state.rtc = { ...read, aheadMs, steppedMs: isMigration ? 0 : steppedMs, movedAt, gainedMs: null };
}

/** True time may have gained this much on the raw clock. It may not, since the hardware clock can be wrong too. */
function gain(draft: Draft, gainMs: number, blurMs: number): void {
  const { state, policy } = draft;
  changeIntervals(state, (one) => ({ ...one, highMs: one.highMs + gainMs + blurMs, gainMs: one.gainMs + gainMs }));
  state.jumpedMs += gainMs;
  if (state.agreed) state.outsideMs -= gainMs;
  if (gainMs > policy.maxErrorMs) newEpoch(draft, true);
}
