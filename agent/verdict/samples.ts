// Pins each new sample in a daemon's report to the raw clock.
import type { Daemon, DaemonReport, ReportedSource, Sample } from './daemon-report.ts';
import { carry, furthestMs, gapMs, type Interval, pin, shift } from './interval.ts';
import { noteDaemonSample } from './plausibility.ts';
import { carried, FASTEST_SLEW, rateOf } from './rate.ts';
import { type Draft, doubt, type Mark, noticeableMs, type Source } from './state.ts';

/** A daemon may give ages in whole seconds, and on a timescale that differs from ours by a tenth. */
const [AGE_GRAIN_MS, AGE_RATE_DOUBT] = [1000, 0.12];

export const newSource = (name: string): Source => ({
  ...{ name, server: null, votes: true, sample: null },
  ...{ wasSelectable: false, hasAnsweredAgent: false, seen: null },
});

/** Which of them the daemon would listen to. `wasSelectable` says whether it has ever been able to select one. */
export function whoVotes(sources: readonly ReportedSource[], wasSelectable: readonly boolean[]): boolean[] {
  const followsOne = sources.some(({ state, reach }) => state === 'sync' && reach !== 0);
  const onlyTrusted = sources.some(({ role, reach }, index) => role === 'trusted' && reach && wasSelectable[index]);
  return sources.map(({ role }, index) => {
    if (followsOne && !wasSelectable[index]) return false;
    return onlyTrusted ? role === 'trusted' : role !== 'ignored';
  });
}

export interface Poll {
  readonly daemon: Daemon;
  readonly report: DaemonReport;
  readonly mark: Mark;
  /** The last update lies in the future: the clock was set back since, by an amount that is not known. */
  readonly isRolledBack: boolean;
}

/** Gives whether there is a new sample. */
export function followSources(draft: Draft, reported: readonly ReportedSource[], poll: Poll): boolean {
  const { state } = draft;
  const known = new Map(state.sources.map((source) => [source.name, source]));
  const selectable = reported.map((one) => one.state !== 'unreach' || !!known.get(one.name)?.wasSelectable);
  const votes = whoVotes(reported, selectable);
  // A source that has missed its last two polls is history, and no vote. At a start, history is all that there is.
  const polls = state.agreed ? 0b11 : 0xff;
  let hasNews = false;
  state.sources = reported.map((one, index) => {
    const before = known.get(one.name) ?? newSource(one.name);
    const { seen, sample } = readSample(draft, one, before, poll);
    if (sample && votes[index] && one.reach & polls) {
      hasNews = true;
      doubtIfSurprising(draft, sample, before.sample);
    }
    const newest = one.reach & polls ? (sample ?? before.sample) : null;
    const [server, wasSelectable] = [one.server ?? null, !!selectable[index]];
    return { ...before, server, votes: !!votes[index], sample: newest, wasSelectable, seen };
  });
  return hasNews;
}

function readSample(draft: Draft, { sample, isAveraged }: ReportedSource, { seen }: Source, poll: Poll) {
  const { state, now } = draft;
  if (!sample) return { seen: null, sample: null };
  const [{ ageMs }, id, lastMark] = [sample, sample.id ?? sample.measuredMs, state.lastReport?.mark];
  // A step that the daemon has not noticed shifts every age.
  const hasJumped = lastMark?.jumpedMs !== state.jumpedMs;
  const isYounger = !hasJumped && (ageMs ?? Infinity) < (seen?.ageMs ?? 0);
  if (seen?.id === id && !isYounger) return { seen: { ...seen, ageMs }, sample: null };

  const sinceMs = now.rawMs - (lastMark?.rawMs ?? Infinity);
  const isOld = ageMs === null || ageMs > sinceMs * (1 + AGE_RATE_DOUBT) + AGE_GRAIN_MS;
  const late = !!seen && (seen.late || (isOld && !hasJumped));
  const from = isOld || late || isAveraged ? seen?.mark : lastMark;
  const pinned = from ? pinBetween(draft, sample, from, poll) : assume(draft, sample, poll);
  return { seen: { id, ageMs, late, mark: lastMark ?? poll.mark }, sample: pinned };
}

/** The clock may have moved since `from`, before the sample or after it. So the interval takes in both. */
function pinBetween(draft: Draft, sample: Sample, from: Mark, { daemon, report, mark }: Poll): Interval {
  const { policy, now } = draft;
  const { ppm, skewPpm } = rateOf(draft);
  // A daemon that has restarted has forgotten the offset that it had.
  const knownMs = report.update.timeMs === 0 ? mark.offsetMs : from.offsetMs;
  const thenMs = sample.measuredMs + (daemon.tracksOffset ? knownMs : 0);
  const nowMs = sample.adjustedMs + mark.offsetMs;
  noteDaemonSample(draft, thenMs, report);
  const [spanMs, jumpedMs] = [now.rawMs - from.rawMs, mark.jumpedMs - from.jumpedMs];
  const early = carry(pin(from, thenMs, 0), { ppm, skewPpm: 0 }, now.rawMs);
  // A daemon that fails to step, as in a container, may forget the offset and report 0 all the same.
  const forgot = jumpedMs === 0 && Math.abs(thenMs) - Math.abs(nowMs) > spanMs * FASTEST_SLEW + noticeableMs(policy);
  const [a, b] = [early.lowMs, forgot ? early.lowMs : now.wallMinusRawMs - nowMs];
  // Pauses, and steps that cancel, do not show at either end.
  const hiddenMs = Math.max(0, jumpedMs - Math.abs(now.wallMinusRawMs - from.wallMinusRawMs));
  const ageingMs = (Math.min(sample.ageMs ?? spanMs, spanMs) * skewPpm) / 1e6;
  return shift({ ...early, lowMs: Math.min(a, b), highMs: Math.max(a, b) }, 0, sample.errorMs + hiddenMs + ageingMs);
}

/** A sample from before the agent watched holds only if nobody else has moved the clock since. */
function assume(draft: Draft, sample: Sample, { daemon, mark, isRolledBack }: Poll): Interval | null {
  const { state, now } = draft;
  if (sample.ageMs === null || isRolledBack) return null;
  // Some of an offset that is not tracked has been slewed away.
  const slewedMs = daemon.tracksOffset ? 0 : mark.offsetMs / 2;
  const errorMs = sample.errorMs + Math.abs(slewedMs) + (sample.ageMs * rateOf(draft).skewPpm) / 1e6;
  const interval = pin(now, sample.adjustedMs + mark.offsetMs - slewedMs, errorMs);
  // It votes, but never makes the clock look better than what is known.
  if (!state.agreed) return Math.abs(state.outsideMs) > furthestMs(interval, now) ? null : interval;
  const agreed = carried(draft, state.agreed);
  return furthestMs(agreed, now) > furthestMs(interval, now) ? agreed : interval;
}

/** A falseticker is news only once. */
function doubtIfSurprising(draft: Draft, sample: Interval, previous: Interval | null): void {
  const { state, policy } = draft;
  const agreed = state.agreed && carried(draft, state.agreed);
  const contradicts = (one: Interval | null) =>
    !!agreed && !!one && gapMs(agreed, carried(draft, one)) > noticeableMs(policy);
  if (contradicts(sample) && !contradicts(previous) && !state.unsettled) doubt(state);
}
