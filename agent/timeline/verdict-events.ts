import type { Evidence, Health } from '../../base/health.ts';
import { formatDuration } from '../../base/text/duration.ts';
import { printable } from '../../base/text/printable.ts';
import type { Observation, OverrideGiven } from '../verdict/observation.ts';
import { addEvent, type Draft } from './draft.ts';

/** An event for each change of state, and for each override. */
export function recordVerdict(draft: Draft, { state, safe, reasons }: Health, observation: Observation): void {
  const given = observation.type === 'override' ? observation : null;
  if (!given && draft.timeline.recordedVerdict === `${state} ${safe}`) return;
  draft.timeline.recordedVerdict = `${state} ${safe}`;
  const why = reasons[0] ? `: ${reasons[0].message}` : '';
  const answer: Evidence = { witness: 'agent', detail: `the clock is ${safe ? 'safe' : 'not safe'} (${state})${why}` };
  const evidence = given ? [describeOverride(given), answer] : [answer];
  addEvent(draft, {
    kind: 'verdict',
    sizeMs: given?.forMs || null,
    cause: 'unknown',
    evidence,
    verdict: { state, safe },
  });
}

function describeOverride({ mode, forMs, note }: OverrideGiven): Evidence {
  const span = forMs ? ` for ${formatDuration(forMs)}` : '';
  return {
    witness: 'operator',
    detail: `an operator ran "override ${mode}"${span}${note ? `: ${printable(note)}` : ''}`,
  };
}
