// The time for which a record has no line: what explains it, and what it leaves in doubt.
import type { Interval } from '../../agent/store/audit-format.ts';
import type { Range } from '../fleet/history.ts';
import { measured, type Period, unmeasured } from './period.ts';
import { DATE_SLACK_MS, findingOf, UNWATCHED_MS } from './question.ts';
import type { HostRecord, Stretch } from './record.ts';

/** When the machine booted, if this is the first line of its start-up. */
export const beginningOf = ({ index, isStartUp, startMs, endMs, upMs }: Interval): number =>
  index === 0 && isStartUp ? Math.min(startMs, endMs - upMs) : startMs;

/** Wherever a line lacks its successor, the news of a fault may have been lost with that. A pass here is a bridged restart. */
export function holesIn(stretches: readonly (Stretch | null)[], limitMs: number): Period[] {
  const holes: Period[] = [];
  let [last, isDamaged]: [Stretch | null, boolean] = [null, false];
  for (const next of stretches) {
    if (!next) {
      isDamaged = true;
      continue;
    }
    const before = last?.isDated && !isDamaged && last.endMs >= (next.seam?.afterMs ?? Infinity) ? last : null;
    const explained = next.isDated ? [...restartBefore(next, before, limitMs), ...rebootBefore(next, last)] : [];
    holes.push(...explained);
    if (last?.isDated) {
      const isSameRun = next.runId === last.runId;
      if (isSameRun && next.index === last.lastIndex + 1) holes.push(unmeasured('skipped', last.endMs, next.startMs));
      else if (!explained.some(({ fromMs }) => fromMs <= (before?.endMs ?? -Infinity))) {
        holes.push(unmeasured('unconfirmed', last.confirmedMs, last.endMs));
        if (isSameRun || isDamaged) holes.push(unmeasured('damaged', last.endMs, next.startMs));
      }
    } else if (isDamaged) holes.push(unmeasured('damaged', -Infinity, next.startMs));
    [last, isDamaged] = [next, false];
  }
  if (last?.isDated && isDamaged) holes.push(unmeasured('unconfirmed', last.confirmedMs, last.endMs));
  return holes.filter(({ fromMs, toMs }) => fromMs < toMs);
}

/** The new run's first bound is the last run's, carried over the hole. So it holds for the hole too. */
function restartBefore(next: Interval, last: Interval | null, limitMs: number): Period[] {
  if (!last || next.seam?.kind !== 'restart' || next.startMs - last.endMs > UNWATCHED_MS) return [];
  const isWithin = [last, next].every((line) => findingOf(line, limitMs) === 'within');
  return isWithin ? [{ ...measured('within', last.endMs, next), toMs: next.startMs }] : [];
}

/** With no word from the journal, the machine may have run on until the moment that it booted. */
function rebootBefore({ seam, endMs, upMs }: Interval, last: Interval | null): Period[] {
  const bootMs = endMs - upMs;
  if (seam?.kind !== 'reboot' || seam.afterMs === null || bootMs < seam.afterMs) return [];
  const downMs = Math.min(bootMs, seam.afterMs + (seam.ranOnMs ?? Infinity));
  // It was seen running after that, so its disk has lost that time, as by a return to a snapshot.
  if (last?.isDated && last.endMs > downMs + DATE_SLACK_MS) return [];
  const shutdown = downMs - seam.afterMs <= UNWATCHED_MS ? [unmeasured('shutdown', seam.afterMs, downMs)] : [];
  return [...shutdown, unmeasured('off', downMs, bootMs)];
}

/** A host is listed a little before it boots, and a little after it has gone down. */
export function absencesOf({ stays, scraped }: HostRecord, dated: readonly Interval[]): Period[] {
  if (!stays) return [];
  const recorded = dated.map((line): Range => ({ fromMs: beginningOf(line), toMs: line.endMs }));
  const seen = [...recorded, ...scraped.map(({ atMs }) => ({ fromMs: atMs, toMs: atMs }))];
  const absences: Period[] = [];
  let leftMs = -Infinity;
  for (const { fromMs, toMs } of stays) {
    const firstMs = recorded.reduce((ms, one) => (one.toMs > fromMs ? Math.min(ms, one.fromMs) : ms), Infinity);
    const lastMs = seen.reduce((ms, one) => (one.fromMs <= toMs ? Math.max(ms, one.toMs) : ms), -Infinity);
    // A host that comes back in the same boot was up all along: only its agent was missing, and with it the target.
    const [before, after] = [
      dated.findLast(({ startMs }) => startMs <= leftMs),
      dated.find(({ endMs }) => endMs >= fromMs),
    ];
    if (!before?.boot || before.boot !== after?.boot) absences.push(unmeasured('absent', leftMs, fromMs));
    if (firstMs - fromMs <= UNWATCHED_MS) absences.push(unmeasured('start_up', fromMs, firstMs));
    // Without its last scrape, nothing says that it was still well when it went down.
    const wasScraped = scraped.some(({ atMs }) => atMs <= toMs && toMs - atMs <= UNWATCHED_MS);
    if (toMs - lastMs <= (wasScraped ? UNWATCHED_MS : DATE_SLACK_MS))
      absences.push(unmeasured('shutdown', lastMs, toMs));
    leftMs = toMs;
  }
  return [...absences, unmeasured('absent', leftMs, Infinity)];
}
