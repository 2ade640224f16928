import type { Cause, ClockEvent, EventKind } from '../../../base/health.ts';
import type { Outcome } from '../../timeline/draft.ts';

const rollbackMs = (event: ClockEvent | null): number =>
  event?.kind === 'step' && event.cause !== 'leap_second' ? Math.max(0, -(event.sizeMs ?? 0)) : 0;

/** What this run of the agent has seen. */
export class Counts {
  readonly steps = { backward: 0, forward: 0 };
  readonly kinds: Partial<Record<EventKind, number>> = {};
  readonly causes: Partial<Record<Cause, number>> = {};
  rollbackMs = 0;

  add({ changes, causes }: Outcome): void {
    for (const { event, previous } of changes) {
      this.rollbackMs += Math.max(0, rollbackMs(event) - rollbackMs(previous));
      if (previous) continue;
      this.kinds[event.kind] = (this.kinds[event.kind] ?? 0) + 1;
      if (event.kind === 'step') this.steps[(event.sizeMs ?? 0) < 0 ? 'backward' : 'forward']++;
    }
    for (const cause of causes) this.causes[cause] = (this.causes[cause] ?? 0) + 1;
  }
}
