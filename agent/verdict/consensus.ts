import type { Instant } from '../../base/clocks.ts';
import { SMALLEST_STEP_MS } from '../../base/sentinel.ts';
import { type DaemonReport, followsSources, type ReportedSource } from './daemon-report.ts';
import type { SourceHistory, Vote } from './state.ts';

/** Sources that say 30.0 s and 30.4 s agree, however small they report their errors to be. */
const AGREEMENT_SHARE = 0.05;
/** A source that has missed this many polls after a start is taken for dead. */
const FIRST_POLLS = 5;

export type Consensus =
  /** Most sources put the clock this far ahead of the daemon's estimate. */
  | { readonly kind: 'offset'; readonly offsetMs: number }
  /** The source that the daemon follows confirms its estimate, and is not outvoted. */
  | { readonly kind: 'confirmed'; readonly vote: Vote; readonly confirmations: number }
  | { readonly kind: 'undecided' };

const isOff = ({ adjustedMs, errorMs }: Vote): boolean => Math.abs(adjustedMs) > Math.max(errorMs, SMALLEST_STEP_MS);

export interface Voters {
  readonly reachable: readonly SourceHistory[];
  /** Those that answered one of their last two polls. The rest may be dead, and are not waited for. */
  readonly answering: readonly SourceHistory[];
  readonly selected: SourceHistory | undefined;
  /** Sources of a daemon that has just started, which are yet to give a sample. They count towards a majority. */
  readonly unheard: number;
}

/** `histories` are those of `sources`, in the same order. `isNew`: the daemon has not updated the clock yet. */
export function votersOf(
  sources: readonly ReportedSource[],
  histories: readonly SourceHistory[],
  status: DaemonReport['status'],
  isNew: boolean,
): Voters {
  const isTrusted = ({ role }: ReportedSource) => role === 'trusted';
  // One that the daemon has never been able to select outvotes nobody.
  const onlyTrusted = sources.some((one, index) => isTrusted(one) && one.reach && histories[index]?.ignored === false);
  const voting = sources.map((source) => (onlyTrusted ? isTrusted(source) : source.role !== 'ignored'));
  const heardIn = (polls: number) =>
    histories.filter((_, index) => voting[index] && (sources[index]?.reach ?? 0) % 2 ** polls);
  // An offset near zero confirms only the daemon's estimate, which is worth nothing while that is a placeholder.
  const selected = followsSources(status)
    ? histories[sources.findIndex(({ state, reach }) => state === 'sync' && reach !== 0)]
    : undefined;
  // After a restart on a lossy link, a falseticker can answer twice before any other does, and pass for a lone source.
  const isStarting = isNew && sources.every(({ reach }) => reach < 2 ** FIRST_POLLS);
  const unheard = isStarting ? histories.filter(({ last }, index) => voting[index] && last === null).length : 0;
  return { reachable: heardIn(8), answering: heardIn(2), selected, unheard };
}

/** What the sources say, counting only samples taken after `validAfter`. */
export function consensusOf(
  { reachable, answering, selected, unheard }: Voters,
  validAfter: Instant | null,
): Consensus {
  const valid = (vote: Vote | null | undefined): vote is Vote =>
    !!vote && (validAfter === null || vote.takenAfter >= validAfter);
  // While the daemon follows another source, one that it has never been able to select foretells no correction.
  const voters = reachable.filter((source) => source.last !== null && !(selected && source.ignored));
  const votes = voters.map((source) => source.last).filter(valid);
  const awaited = voters.filter((source) => valid(source.last) || answering.includes(source));
  if (votes.length * 2 <= awaited.length) return { kind: 'undecided' };

  const dissent = votes.filter(isOff);
  const previous = voters[0]?.previous;
  const offsetMs =
    voters.length + unheard === 1
      ? repeatedOffset(dissent[0], valid(previous) ? previous : undefined)
      : agreedOffset(dissent, voters.length + unheard);
  if (offsetMs !== null) return { kind: 'offset', offsetMs };

  const vote = selected?.last;
  if (!valid(vote) || isOff(vote)) return { kind: 'undecided' };
  return { kind: 'confirmed', vote, confirmations: votes.length - dissent.length };
}

/** A lone source must say it twice, and is believed for the smaller figure: one wild sample refuses nothing. */
function repeatedOffset(last: Vote | undefined, previous: Vote | undefined): number | null {
  if (!last || !previous || !isOff(previous) || last.adjustedMs * previous.adjustedMs < 0) return null;
  return Math.sign(last.adjustedMs) * Math.min(Math.abs(last.adjustedMs), Math.abs(previous.adjustedMs));
}

/** The median of the largest group that agrees, if that group is a majority. */
function agreedOffset(votes: readonly Vote[], voterCount: number): number | null {
  if (votes.length * 2 <= voterCount) return null;
  // No vote here includes 0, but its share of slack may.
  const sides = [votes.filter(({ adjustedMs }) => adjustedMs > 0), votes.filter(({ adjustedMs }) => adjustedMs < 0)];
  const group = sides
    .map((side) => largestAgreement(side, ({ adjustedMs }) => adjustedMs))
    .find(({ length }) => length * 2 > voterCount);
  const bySize = (group ?? []).map((vote) => vote.adjustedMs).sort((a, b) => Math.abs(a) - Math.abs(b));
  return bySize[bySize.length >> 1] ?? null;
}

/** The largest group whose intervals share a point. */
export function largestAgreement<One extends { readonly errorMs: number }>(
  all: readonly One[],
  offsetOf: (one: One) => number,
): One[] {
  const radius = (one: One) => one.errorMs + Math.abs(offsetOf(one)) * AGREEMENT_SHARE;
  const low = (one: One) => offsetOf(one) - radius(one);
  return all
    .map((anchor) => all.filter((one) => low(one) <= low(anchor) && low(anchor) <= offsetOf(one) + radius(one)))
    .reduce((largest, group) => (group.length > largest.length ? group : largest), []);
}
