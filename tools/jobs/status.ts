// What a job's ledger says of its health. Nothing here does I/O or reads a clock.
import { type Ledger, type LedgerEntry, openRanges, successOf } from '../../clients/node/jobs/ledger.ts';
import { isUnclaimed } from '../../clients/node/jobs/slots.ts';
import { parseSchedule, type Schedule } from '../../clients/node/schedule/schedule.ts';

export const PROBLEMS = ['missed', 'failed', 'abandoned', 'overdue'] as const;
export type Problem = (typeof PROBLEMS)[number];

/** Slots are in ISO 8601, oldest first. */
export interface JobStatus extends Readonly<Record<Problem | 'running' | 'retrying', readonly string[]>> {
  readonly job: string;
  readonly schedule: string | null;
  readonly zone: string | null;
  readonly lastSuccess: string | null;
  readonly nextSlot: string | null;
  /** At least so many older slots did not succeed, and are no longer kept. */
  readonly dropped?: number;
  /** Why its ledger cannot be read. */
  readonly error: string | null;
}

export interface Judging {
  readonly nowMs: number;
  readonly graceMs: number;
  /** An older slot is no longer a problem, once the job has succeeded since. */
  readonly sinceMs: number;
}

export const MOST_MISSED = 1000;

const iso = (ms: number): string => new Date(ms).toISOString();
const isoIfAny = (ms: number | undefined) => (ms !== undefined && Number.isFinite(ms) ? iso(ms) : null);

export const hasProblem = (status: JobStatus): boolean =>
  status.error !== null || !!status.dropped || PROBLEMS.some((problem) => status[problem].length > 0);

export const unreadable = (job: string, error: string): JobStatus => ({
  ...{ job, schedule: null, zone: null, lastSuccess: null, nextSlot: null },
  ...{ running: [], retrying: [], missed: [], failed: [], abandoned: [], overdue: [], error },
});

/** The ledger's unfinished entries have been judged. */
export function statusOf(job: string, ledger: Ledger, { nowMs, graceMs, sinceMs }: Judging): JobStatus {
  const schedule = ledger.schedule && parseSchedule(ledger.schedule.cron, ledger.schedule.zone);
  const lastSuccessMs = ledger.entries.findLast((entry) => successOf(ledger, entry))?.slotMs;
  // With no schedule there may never be another run to end a problem.
  const fromMs = schedule ? Math.min(sinceMs, lastSuccessMs ?? -Infinity) : sinceMs;
  const slots = (fits: (entry: LedgerEntry) => boolean) => ledger.entries.filter(fits).map(({ slotMs }) => iso(slotMs));
  // An attempt that nobody has made, a grace after it was due, may never be made.
  const isRetrying = (entry: LedgerEntry) =>
    (entry.retryAtMs ?? -Infinity) > nowMs - graceMs && !successOf(ledger, entry);
  const endedAs = (state: LedgerEntry['state']) =>
    // A late run of an old slot is news too.
    slots(
      (entry) =>
        entry.state === state &&
        (entry.slotMs >= fromMs || (entry.retryAtMs ?? entry.startedAtMs) >= sinceMs) &&
        !(successOf(ledger, entry) || isRetrying(entry)),
    );
  return {
    job,
    schedule: ledger.schedule?.cron ?? null,
    zone: ledger.schedule?.zone ?? null,
    lastSuccess: isoIfAny(lastSuccessMs),
    nextSlot: isoIfAny(schedule?.next(nowMs)),
    running: slots(({ state }) => state === 'running'),
    retrying: slots(isRetrying),
    missed: schedule ? missedSlots(ledger, schedule, fromMs, nowMs - graceMs) : [],
    failed: endedAs('failed'),
    abandoned: endedAs('abandoned'),
    overdue: slots(
      ({ state, startedAtMs, slotMs }) =>
        state === 'running' && !!schedule && schedule.next(Math.max(slotMs, startedAtMs)) <= nowMs - graceMs,
    ),
    ...(ledger.dropped && ledger.dropped.throughMs >= fromMs && { dropped: ledger.dropped.count }),
    error: null,
  };
}

function missedSlots(ledger: Ledger, schedule: Schedule, fromMs: number, toMs: number): string[] {
  const firstMs = Math.max(fromMs, ledger.schedule?.sinceMs ?? toMs);
  const missed: string[] = [];
  for (const range of openRanges(ledger).reverse()) {
    let ms = schedule.previous(Math.min(range.toMs, toMs));
    for (; ms >= Math.max(firstMs, range.fromMs) && missed.length < MOST_MISSED; ms = schedule.previous(ms - 1))
      if (isUnclaimed(ledger, schedule, ms)) missed.push(iso(ms));
  }
  return missed.reverse();
}
