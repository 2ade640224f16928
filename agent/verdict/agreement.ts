// From the sources' samples to the interval that the verdict rests on.
import type { EvidenceName } from '../../base/health.ts';
import { followedReport } from './evidence.ts';
import { carry, furthestMs, gapMs, type Interval, nearestMs, offsetIn, pin, vote, widthMs } from './interval.ts';
import { confirmJump } from './plausibility.ts';
import { carried, learnRate, rateOf, toldRate } from './rate.ts';
import { change, type Draft, doubt, noticeableMs } from './state.ts';

/** A source that has missed this many polls after a start is taken for dead. */
const FIRST_POLLS = 5;
/** A filter that is coming round to a jump swings by seconds, and calls each estimate exact. */
const [STILL_FOR_MS, STILL_WITHIN_MS, STILL_WITHIN_PPM] = [5 * 60_000, 50, 100];

/**
 * It is taken only when a sample has come. If the loss of a source were enough, the last one to die would win.
 * `isEstimate`: the samples are those of a filter.
 */
export function takeVote(draft: Draft, evidence: EvidenceName, isEstimate = false): void {
  const { state, now } = draft;
  const report = followedReport(state);
  const chosenName = report?.sources?.find((source) => source.state === 'sync')?.name;
  const voters = state.sources.filter(({ votes }) => votes);
  const samples = voters.flatMap(({ sample }) => (sample ? carried(draft, sample) : []));
  // After a restart on a lossy link, a falseticker can answer twice before any other does, and pass for a lone source.
  const isStarting = report?.update.timeMs === 0 && report.sources?.every(({ reach }) => reach < 2 ** FIRST_POLLS);
  if (isStarting && samples.length === 1 && voters.length > 1) return;
  const chosen = voters.find(({ name }) => name === chosenName)?.sample;
  const result = vote(samples, chosen && carried(draft, chosen));
  if (!result) return;

  const agreed = state.agreed && carried(draft, state.agreed);
  const overturns = agreed !== null && gapMs(agreed, result) > 0;
  const hasJumped = agreed !== null && now.at - (state.lastJumpAt ?? -Infinity) < STILL_FOR_MS;
  if (isEstimate && (overturns || hasJumped || agreed?.gainMs || state.unsettled)) {
    // A filter may show a jump of 30 s as a few milliseconds at first, so any is worth a round.
    if (overturns && !state.unsettled) doubt(state);
    if (!hasSettled(draft, result)) return;
  } else if (overturns && samples.length === 1 && !isRepeated(draft, agreed, result)) return;
  state.challenger = null;
  state.unsettled = isEstimate ? null : state.unsettled && result;
  confirmJump(draft, samples);
  // A slow reply, or sources that are split, take nothing from what has been measured.
  const isMeasured = state.evidence !== 'kernel' && state.evidence !== 'none';
  const keeps = agreed && isMeasured && !overturns && widthMs(agreed) < widthMs(result);
  if (keeps) state.evidence = evidence;
  else agreeOn(draft, result, evidence, overturns);
}

export function agreeOn(draft: Draft, interval: Interval, evidence: EvidenceName, overturns: boolean): void {
  const { state, now } = draft;
  const report = followedReport(state);
  change(state, { agreed: interval, evidence, outsideMs: nearestMs(interval, now) > 0 ? offsetIn(interval, now) : 0 });
  // Without the probe, a daemon's corrections would pass for the oscillator's.
  if (now.slewedMs !== null || !report) learnRate(draft, interval, overturns, report && toldRate(draft, report));
}

/** A lone source must say it twice: one wild sample refuses nothing, unless the daemon has acted on it. */
function isRepeated(draft: Draft, agreed: Interval, result: Interval): boolean {
  const { state, policy, now } = draft;
  const before = state.challenger && carried(draft, state.challenger);
  if (before && result.lowMs > agreed.highMs === before.lowMs > agreed.lowMs) return true;
  const isTakenUp = gapMs(pin(now, followedReport(state)?.offsetMs ?? 0, 0), result) <= noticeableMs(policy);
  if (isTakenUp && furthestMs(result, now) > furthestMs(agreed, now) + noticeableMs(policy)) return true;
  state.challenger = result;
  if (gapMs(agreed, result) > noticeableMs(policy)) doubt(state);
  return false;
}

function hasSettled(draft: Draft, result: Interval): boolean {
  const { state, now } = draft;
  const before = state.unsettled;
  // A rate that is hardly known would let a steady overshoot pass for stillness.
  const rate = { ppm: rateOf(draft).ppm, skewPpm: Math.min(rateOf(draft).skewPpm, STILL_WITHIN_PPM) };
  if (before && gapMs(carry(before, rate, now.rawMs), result) <= STILL_WITHIN_MS)
    return now.rawMs - before.rawMs >= STILL_FOR_MS;
  state.unsettled = result;
  return false;
}
