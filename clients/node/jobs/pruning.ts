// Keeps a ledger small, and loses no word of a slot that did not succeed.
import { parseSchedule, type Schedule } from '../schedule/schedule.ts';
import { type Ledger, type Range, successOf } from './ledger.ts';
import { coveringEntry } from './slots.ts';

/** A running entry stays however old it is, so that its owner can still find it. */
export function pruned(ledger: Ledger, keep: number, times?: Schedule): Ledger {
  const old = ledger.entries.slice(0, -keep).filter(({ state }) => state !== 'running');
  const failures = old.filter((entry) => !successOf(ledger, entry)).slice(0, -keep);
  const gone = new Set([...old.filter((entry) => successOf(ledger, entry)), ...failures]);
  const entries = ledger.entries.filter((entry) => !gone.has(entry));
  const throughMs = Math.max(ledger.claimedThroughMs ?? -Infinity, ...[...gone].map(({ slotMs }) => slotMs));
  const superseded = ledger.superseded
    ?.filter(({ slotMs }) => entries.some((entry) => entry.slotMs === slotMs))
    .filter(({ state }, index, { length }) => state === 'succeeded' || index >= length - keep);

  const schedule = times ?? recordedSchedule(ledger);
  const gaps = [...(ledger.missed ?? []), ...gapsUpTo(ledger, throughMs)];
  const missed = schedule ? gaps.flatMap((range) => slotsIn(range, ledger, schedule)) : gaps;
  // With no schedule, a gap may hold no slot.
  const lostMs = [
    ...failures.map(({ slotMs }) => slotMs),
    ...(schedule ? missed.slice(0, -keep) : []).map(({ toMs }) => toMs),
  ];
  const dropped = {
    count: (ledger.dropped?.count ?? 0) + lostMs.length,
    throughMs: Math.max(ledger.dropped?.throughMs ?? -Infinity, ...lostMs),
  };
  return {
    ...{ ...ledger, entries, superseded },
    claimedThroughMs: Number.isFinite(throughMs) ? throughMs : null,
    missed: missed.length > 0 ? missed.slice(-keep) : undefined,
    dropped: dropped.count > 0 ? dropped : undefined,
  };
}

function recordedSchedule({ schedule }: Ledger): Schedule | undefined {
  try {
    return schedule ? parseSchedule(schedule.cron, schedule.zone) : undefined;
  } catch {
    return undefined;
  }
}

/** The stretches between entries that `claimedThroughMs` is about to pass. */
function gapsUpTo({ entries, schedule, claimedThroughMs }: Ledger, throughMs: number): Range[] {
  if (!schedule) return [];
  const firstMs = Math.max(schedule.sinceMs, (claimedThroughMs ?? -Infinity) + 1);
  return entries
    .map(({ slotMs }, at) => ({
      fromMs: Math.max(firstMs, (entries[at - 1]?.slotMs ?? -Infinity) + 1),
      toMs: slotMs - 1,
    }))
    .filter(({ fromMs, toMs }) => fromMs <= toMs && toMs < throughMs);
}

/** The range from its first slot to its last. One from an earlier schedule stays as it is. */
function slotsIn(range: Range, ledger: Ledger, schedule: Schedule): Range[] {
  if (range.fromMs < (ledger.schedule?.sinceMs ?? Infinity)) return [range];
  let [fromMs, toMs] = [schedule.next(range.fromMs - 1), schedule.previous(range.toMs)];
  if (fromMs <= toMs && coveringEntry(ledger, schedule, fromMs)) fromMs = schedule.next(fromMs);
  if (fromMs <= toMs && coveringEntry(ledger, schedule, toMs)) toMs = schedule.previous(toMs - 1);
  return fromMs <= toMs ? [{ fromMs, toMs }] : [];
}
