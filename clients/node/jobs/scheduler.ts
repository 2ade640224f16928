// The timer behind `jobs.schedule`. It sets no alarm for a slot: at each look, the wall clock and the ledger say what is due.

import { instant } from '../../../base/instant.ts';
import type { Schedule } from '../schedule/schedule.ts';
import { jittered, pause } from '../waiting.ts';
import type { AlreadyClaimed, Deferral, ScheduledJob } from './types.ts';

/** The slots from `fromMs` to `slotMs`, of a schedule that is in force from `sinceMs` if the ledger does not know it. */
export interface Window {
  readonly fromMs: number;
  readonly slotMs: number;
  readonly sinceMs: number;
}

export interface Scheduler {
  readonly times: Schedule;
  readonly catchUpMs: number | undefined;
  /** Runs the oldest unclaimed slot of a window, and resolves to it, however its work has ended. */
  runOldest(window: Window, signal: AbortSignal): Promise<number | AlreadyClaimed | Deferral>;
  /** Told once in each spell in which the clock or the store stands in the way. */
  onWait(why: string): void;
  /** Told of the newest slot that left the window before this process could look at it. Another may have run it. */
  onLeftBehind(slotMs: number): Promise<void>;
}

/** A step is noticed within this, since a timer runs on the monotonic clock and a slot is on the wall clock. */
const LOOK_MS = 1000;
const DEFAULT_LATENESS_MS = 15 * 60_000;

export function startScheduler({ times, catchUpMs, runOldest, onWait, onLeftBehind }: Scheduler): ScheduledJob {
  const stopping = new AbortController();
  const { signal } = stopping;
  const startedAt = instant();
  /** The latest slot, when nothing up to it was left to run. */
  let doneMs: number | undefined;
  /** The last slot run here. One whose transaction has failed is unclaimed, and must not hold up the rest. */
  let triedMs = -Infinity;
  let isWaiting = false;
  /** The start on the wall clock, once that has been safe and the ledger has the schedule. */
  let startMs: number | undefined;

  /** Resolves to the time until the next look. */
  async function look(): Promise<number> {
    const [runningForMs, nowMs] = [instant() - startedAt, Date.now()];
    // Finite, also before a schedule's first slot.
    const slotMs = Math.max(times.previous(nowMs), 0);
    if (slotMs === doneMs) return Math.min(times.next(nowMs) - nowMs, LOOK_MS);

    const fromMs = catchUpMs === undefined ? Math.max(slotMs, nowMs - DEFAULT_LATENESS_MS) : nowMs - catchUpMs;
    const sinceMs = doneMs === undefined ? (startMs ?? Math.floor(nowMs - runningForMs)) : Math.min(doneMs, slotMs) + 1;
    if (triedMs > slotMs) triedMs = -Infinity;
    // An empty window first, only to record the schedule: a transaction that fails would undo that too.
    const window =
      startMs !== undefined
        ? { fromMs: Math.max(fromMs, triedMs + 1), slotMs }
        : { fromMs: sinceMs, slotMs: sinceMs - 1 };
    const result = await runOldest({ ...window, sinceMs }, signal);
    if (typeof result === 'object' && result.outcome === 'deferred') {
      const isTrouble = result.reason !== 'job_running';
      if (isTrouble && !isWaiting) onWait(result.message);
      isWaiting = isTrouble;
      return jittered(LOOK_MS);
    }
    isWaiting = false;
    if (startMs === undefined) {
      startMs = sinceMs;
      return 0;
    }
    const outsideMs = times.previous(fromMs - 1);
    if (outsideMs >= sinceMs && outsideMs > triedMs) await onLeftBehind(outsideMs);
    if (typeof result === 'number') triedMs = result;
    if (typeof result !== 'number' || result === slotMs) doneMs = slotMs;
    return 0;
  }

  const running = (async () => {
    try {
      while (!signal.aborted) await pause(await look(), signal);
    } catch (error) {
      if (error !== signal.reason) throw error;
    }
  })();
  return {
    stop() {
      stopping.abort();
      return running;
    },
  };
}
