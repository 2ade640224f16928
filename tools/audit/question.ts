import type { Interval } from '../../agent/store/audit-format.ts';
import type { Range } from '../fleet/history.ts';

/** A maintenance window of `--except`. */
export interface Exception extends Readonly<Range> {
  /** Names, or `*` for all. */
  readonly hosts: readonly string[];
  readonly reason: string;
}

/** What a window may call a host: all, its name in the report, or that without its port. */
export const namesOf = (host: string): string[] => ['*', host, host.replace(/:\d+$/, '')];

export interface Question extends Readonly<Range> {
  readonly limitMs: number;
  /** The asker's own clock. */
  readonly nowMs: number;
  readonly exceptions: readonly Exception[];
}

/** The longest that a restart, or a shutdown, may go unwatched. */
export const UNWATCHED_MS = 5 * 60_000;
/** Between two dates of one moment, each by a clock that is within 1 s. */
export const DATE_SLACK_MS = 2000;

export const CHART_COLUMNS = 240;
export const columnAt = (ms: number, { fromMs, toMs }: Range): number =>
  ((ms - fromMs) / (toMs - fromMs)) * CHART_COLUMNS;

/** What one line says of the limit. */
export function findingOf({ leastMs, boundMs, blind }: Interval, limitMs: number) {
  if (leastMs > limitMs) return 'exceeded';
  return blind ?? ((boundMs ?? 0) > limitMs ? 'wide_bound' : 'within');
}
