// When the agent asks the daemon's servers by itself, and what it makes of their answers.
import { takeVote } from './agreement.ts';
import { boundOf } from './bound.ts';
import type { DaemonReport } from './daemon-report.ts';
import { daemonAnswers, followedDaemon, followedReport, hasTriedDaemons } from './evidence.ts';
import type { RoundSeen } from './observation.ts';
import { isTimingPause, mayPrecedePause } from './pauses.ts';
import { DRIFT_PPM, rateOf } from './rate.ts';
import type { Draft, Moment, Source } from './state.ts';

/** The wait grows fourfold with each round that changes nothing. */
const [SHORTEST_GAP_MS, LONGEST_GAP_MS] = [64_000, 4096_000];
/** One lost packet must not leave a doubt standing, and a firewall must not be tried for ever. */
const TRIES = 3;
const LONGEST_USUAL_POLL_MS = 1024_000;

/** No source has answered the daemon's last poll. chronyd admits that only at its next, so an overdue sample counts too. */
export function hearsNobody(report: DaemonReport | null): boolean {
  const overdueMs = 1.1 * Math.max(LONGEST_USUAL_POLL_MS, report?.update.intervalMs ?? 0);
  return !!report?.sources?.every(
    ({ reach, sample, role }) => role === 'ignored' || !(reach & 1) || (sample?.ageMs ?? 0) > overdueMs,
  );
}

/**
 * A daemon takes eight polls to give its sources up. They are lost as soon as none has a vote left. A lone one must have
 * failed the agent too: it can seem to miss two polls when the daemon has only rejected a reply.
 */
export function areSourcesLost({ state }: Moment): boolean {
  const voters = state.sources.filter(({ votes }) => votes);
  const isConfirmed = voters.length > 1 || (!!voters[0]?.hasAnsweredAgent && !state.resampling.wasAnswered);
  return isConfirmed && voters.every(({ sample }) => !sample) && hearsNobody(followedReport(state));
}

export const sourcesToAsk = ({ state, policy }: Moment): Source[] =>
  state.sources.filter(({ server, votes }) => policy.resample && server && votes);

/** An old report may be of a clock that has since been moved, so it counts only once a first round has had its chance. */
export const awaitsFirstRound = (moment: Moment): boolean =>
  moment.state.resampling.lastAt === null && sourcesToAsk(moment).length > 0;

function isUnsure(moment: Moment): boolean {
  const { state, policy } = moment;
  // With no daemon's samples to go by, only rounds can tell the rate.
  if (rateOf(moment).skewPpm > DRIFT_PPM && (!daemonAnswers(moment) || state.lastReport?.selection !== 'selected'))
    return true;
  return (boundOf(moment)?.ownMs ?? Infinity) > policy.maxErrorMs / 2;
}

export function isRoundDue(moment: Moment): boolean {
  const { isInDoubt, lastAt, fruitless, wasAnswered } = moment.state.resampling;
  const waitMs = Math.min(SHORTEST_GAP_MS * 4 ** (isInDoubt ? 0 : Math.max(0, fruitless - 1)), LONGEST_GAP_MS);
  if (moment.now.at - (lastAt ?? -Infinity) < waitMs) return false;
  if (!isInDoubt && (wasAnswered || fruitless >= TRIES) && !isUnsure(moment)) return false;
  return sourcesToAsk(moment).length > 0 && hasTriedDaemons(moment) && !isTimingPause(moment);
}

export function observeRound(draft: Draft, { askedAt, samples }: RoundSeen): void {
  const { state } = draft;
  const isInDoubt = mayPrecedePause(draft, askedAt);
  const answers = new Map(isInDoubt ? [] : samples.map(({ name, interval }) => [name, interval]));
  const wasAnswered = answers.size * 2 > sourcesToAsk(draft).length;
  const tries = (state.resampling.isInDoubt ? 0 : state.resampling.fruitless) + 1;
  state.resampling = { isInDoubt, lastAt: askedAt, wasAnswered, fruitless: tries };
  if (answers.size > 0) {
    const isAlone = !daemonAnswers(draft);
    state.sources = state.sources.map((source) => {
      const sample = answers.get(source.name);
      if (sample) return { ...source, sample, hasAnsweredAgent: true };
      // One that has never answered the agent may only be behind a firewall. But at a start its sample is in doubt too.
      const isSilent = source.hasAnsweredAgent || (source.server && !state.agreed);
      return isAlone || isSilent ? { ...source, sample: null } : source;
    });
  } else if (samples.length === 0 && hearsNobody(followedReport(state))) {
    state.sources = state.sources.map((source) => (source.hasAnsweredAgent ? { ...source, sample: null } : source));
  }
  const daemon = followedDaemon(draft);
  if (daemon && (answers.size > 0 || !state.agreed)) takeVote(draft, daemon.id);
  if (wasAnswered && !isUnsure(draft)) state.resampling = { ...state.resampling, fruitless: 0 };
}
