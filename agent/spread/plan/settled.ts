// Who was there first? A crontab keeps no history, but a place tells its own: the planner gives a task the cheapest
// place, and of equals the first in its hash order. A task is settled if that explains where it is. Every task of a
// plan is, and stays so as others are added; a line that a person has written almost never is.
import { isOverBudget, type Load, type Piece } from './load.ts';

export interface Mover extends Piece {
  /** Where it may go, best liked first. */
  readonly places: Uint16Array;
}

export interface Settled {
  readonly settled: readonly Mover[];
  /** Settled tasks of which any one may be the newcomer. To move one would be a guess. */
  readonly tied: readonly Mover[];
}

type Limits = ReadonlyMap<Mover, number>;

/** A spread crontab with a new line takes two rounds. One that takes this many was not spread. */
const MOST_ROUNDS = 20;
/** The search for a single newcomer is quadratic. */
const MOST_SUSPECTS = 100;

/** `loadWith` gives the load of the tasks that cannot move, and of these at home. */
export function findSettled(movers: readonly Mover[], loadWith: (movers: readonly Mover[]) => Load): Settled {
  let standing = movers.filter(({ places, home }) => places.includes(home));
  const fixed = loadWith([]);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const everyone = loadWith(standing);
    const limits = limitsOf(standing, everyone);
    let leaving = standing.filter((mover) => !fits(mover, fixed, limits));
    if (leaving.length === 0) {
      const stuck = unexplained(standing, fixed, limits);
      if (stuck.length === 0) return { settled: standing, tied: [] };
      const suspects =
        stuck.length > MOST_SUSPECTS ? [] : stuck.filter((one) => isToBlame(one, stuck, fixed, everyone));
      const wasSpread = movers.length - standing.length <= 1;
      if (wasSpread && isTie(suspects, everyone)) return { settled: standing, tied: suspects };
      leaving = suspects.length === 1 ? suspects : outranked(stuck, fixed, limits);
    }
    // Those who leave may have been the reason for another's place, so the rest are judged again.
    const gone = new Set(leaving);
    standing = standing.filter((mover) => !gone.has(mover));
  }
  return { settled: [], tied: [] };
}

function without<Value>(mover: Mover, load: Load, look: () => Value): Value {
  load.remove(mover, mover.home);
  const value = look();
  load.add(mover, mover.home);
  return value;
}

/** The most that each one's place can have cost when it was chosen, since no other place was cheaper then than now. */
function limitsOf(movers: readonly Mover[], everyone: Load): Limits {
  const limitOf = (mover: Mover) => {
    let limit = everyone.cost(mover, mover.home);
    let lead = 1;
    for (const place of mover.places) {
      if (place === mover.home) lead = 0;
      else limit = Math.min(limit, everyone.cost(mover, place, limit + lead) - lead);
      if (limit + lead <= 0) break;
    }
    return limit;
  };
  return new Map(movers.map((mover) => [mover, without(mover, everyone, () => limitOf(mover))]));
}

const fits = (mover: Mover, load: Load, limits: Limits): boolean =>
  load.cost(mover, mover.home) <= (limits.get(mover) ?? 0);

/** Undoes the plan: takes away any task that can have come last, until none can. */
function unexplained(movers: readonly Mover[], load: Load, limits: Limits): Mover[] {
  for (const mover of movers) load.add(mover, mover.home);
  let rest = movers.toReversed();
  for (let before = Infinity; rest.length < before; ) {
    before = rest.length;
    rest = rest.filter((mover) => {
      load.remove(mover, mover.home);
      if (fits(mover, load, limits)) return false;
      load.add(mover, mover.home);
      return true;
    });
  }
  for (const mover of rest) load.remove(mover, mover.home);
  return rest.reverse();
}

function isToBlame(suspect: Mover, stuck: readonly Mover[], fixed: Load, everyone: Load): boolean {
  const others = stuck.filter((mover) => mover !== suspect);
  const limits = without(suspect, everyone, () => limitsOf(others, everyone));
  return unexplained(others, fixed, limits).length === 0;
}

/** Between copies of one line there is nothing to guess, and the budget comes before a tie. */
const isTie = (suspects: readonly Mover[], everyone: Load): boolean =>
  new Set(suspects.map(({ task }) => task.seed)).size > 1 &&
  !suspects.some((mover) => without(mover, everyone, () => isOverBudget(everyone.cost(mover, mover.home))));

/** Where no single newcomer is to blame, a place goes to whoever likes it best. */
function outranked(stuck: readonly Mover[], load: Load, limits: Limits): Mover[] {
  const ranked = stuck.map((mover) => ({ mover, rank: mover.places.indexOf(mover.home) }));
  const [staying, leaving]: [Mover[], Mover[]] = [[], []];
  for (const { mover } of ranked.sort((a, b) => a.rank - b.rank)) {
    const stays = fits(mover, load, limits);
    (stays ? staying : leaving).push(mover);
    if (stays) load.add(mover, mover.home);
  }
  for (const mover of staying) load.remove(mover, mover.home);
  return leaving;
}
