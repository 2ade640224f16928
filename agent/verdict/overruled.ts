// A daemon follows a source with `trust` against all the others, and so does the verdict. A proof may not.
import { followedReport } from './evidence.ts';
import { gapMs, type Interval, vote } from './interval.ts';
import { carried } from './rate.ts';
import type { Moment } from './state.ts';

/** Where all the sources that answer put the true time, if those that were overruled are at least half of them. */
export function overruled(moment: Moment): Interval | null {
  const { state } = moment;
  if (!state.agreed || state.sources.every(({ votes }) => votes)) return null;
  // `noselect` is for a source that is known to be rough, such as the serial line of a GPS receiver.
  const ignored = followedReport(state)?.sources?.flatMap(({ name, role }) => (role === 'ignored' ? name : [])) ?? [];
  const heard = state.sources.flatMap(({ name, sample, votes, wasSelectable }) =>
    sample && (votes || (wasSelectable && !ignored.includes(name))) ? { votes, sample: carried(moment, sample) } : [],
  );
  const agreed = carried(moment, state.agreed);
  const against = heard.filter(({ votes, sample }) => !votes && gapMs(sample, agreed) > 0);
  return against.length * 2 >= heard.length ? vote(heard.map(({ sample }) => sample)) : null;
}
