import type { Instant } from '../../../base/clocks.ts';
import type { Health } from '../../../base/health.ts';

export const HISTORY_MS = 15 * 60_000;
/** A little under the tick, so that each tick is kept, and a flood of changes is not. */
const SHORTEST_GAP_MS = 900;

export interface Point extends Pick<Health, 'safe' | 'offsetMs' | 'errorBoundMs'> {
  readonly at: Instant;
}

/** The last verdicts, for the chart. They are not stored. */
export class History {
  readonly points: Point[] = [];

  add(at: Instant, { safe, offsetMs, errorBoundMs }: Health): void {
    const { points } = this;
    const last = points.at(-1);
    if (last && at - last.at < SHORTEST_GAP_MS) {
      // However short a refusal was, it shows.
      if (last.safe && !safe) points[points.length - 1] = { at: last.at, safe, offsetMs, errorBoundMs };
      return;
    }
    points.push({ at, safe, offsetMs, errorBoundMs });
    while (at - (points[0]?.at ?? at) > HISTORY_MS) points.shift();
  }
}
