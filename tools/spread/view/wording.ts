import { printable } from '../../../base/text/printable.ts';
import { minuteOfDay } from '../plan/task.ts';
import type { Move } from '../proposal.ts';

export const STAYS: Readonly<Record<NonNullable<Move['stays']>, string>> = {
  pinned: 'it is pinned',
  never_due: 'none of its days ever comes',
  outside_window: 'no move puts all its starts inside its window',
  no_other_time: 'no other time keeps its gaps, its days and its window',
  no_time_of_day: 'it has no time of day',
  random_time: 'its scheduler picks the time at random',
  run_schedule_differs: "its --schedule does not plainly name the line's own times",
  shares_slots: 'another line has its --job, and moved apart they would both run',
};

const MOST_NAMES = 6;

export const clockTime = (minute: number): string => new Date(minuteOfDay(minute) * 60_000).toISOString().slice(11, 16);

export const formatAmount = (amount: number): string => String(Number(amount.toFixed(amount < 1 ? 4 : 1)));

export const countOf = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function listNames(names: readonly string[]): string {
  const distinct = [...new Set(names)];
  const shown = distinct.slice(0, MOST_NAMES).map((name) => printable(name, 60));
  return `${shown.join(', ')}${distinct.length > MOST_NAMES ? ` and ${distinct.length - MOST_NAMES} more` : ''}`;
}
