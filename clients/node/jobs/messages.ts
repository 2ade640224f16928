// The lines that `once`, `schedule` and `run` all give people.
import { formatDuration } from '../../../base/text/duration.ts';
import type { LedgerEntry } from './ledger.ts';

export const aboutSlot = (job: string, slotMs: number | null, what: string): string =>
  `${job}${slotMs === null ? '' : ` at ${new Date(slotMs).toISOString()}`}: ${what}`;

export const describeFailure = (why: string, { attempt }: LedgerEntry, backoffMs: number | null): string =>
  `failed: ${why}${backoffMs === null ? '' : `; attempt ${attempt + 1} is due in ${formatDuration(backoffMs)}`}`;
