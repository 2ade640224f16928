import { type Interval, larger, parseLine } from '../../agent/store/audit-format.ts';
import { STATES, type State } from '../../base/health.ts';
import type { AuditLines } from '../agent-client.ts';
import { type Period, periodsOf, type Question } from './periods.ts';

/** The worst first. */
export const RESULTS = ['exceeded', 'not_proved', 'within'] as const;
export const CHART_COLUMNS = 240;

export interface HostAudit {
  readonly hostname: string | null;
  readonly result: (typeof RESULTS)[number];
  readonly worstBoundMs: number | null;
  readonly worstOffsetMs: number | null;
  readonly withinMs: number;
  readonly excursionMs: number;
  readonly gapMs: number;
  /** A pass after this rests on the bound alone, and a later measurement could take it back. */
  readonly provisionalFromMs: number | null;
  readonly sources: readonly string[];
  readonly stateSeconds: Readonly<Partial<Record<State, number>>>;
  readonly periods: readonly Period[];
  /** The worst bound in each equal part of the range. */
  readonly chart: readonly (number | null)[];
}

export function auditHost({ hostname, runId, lines }: AuditLines, question: Question): HostAudit {
  const { fromMs, toMs } = question;
  const record = lines.map(parseLine);
  const periods = periodsOf(record, runId, question);
  const lengthOf = (kind: Period['kind']) =>
    periods.reduce((sum, each) => sum + (each.kind === kind ? each.toMs - each.fromMs : 0), 0);
  const [withinMs, excursionMs, gapMs] = [lengthOf('within'), lengthOf('excursion'), lengthOf('gap')];
  const inRange = record.filter((each): each is Interval => !!each && each.startMs < toMs && each.endMs > fromMs);
  const dated = inRange.filter(({ isDated }) => isDated);
  const last = record.at(-1);
  return {
    hostname,
    result: excursionMs > 0 ? 'exceeded' : gapMs > 0 ? 'not_proved' : 'within',
    worstBoundMs: periods.map(({ worstBoundMs }) => worstBoundMs).reduce(larger, null),
    worstOffsetMs: periods.map(({ worstOffsetMs }) => worstOffsetMs).reduce(larger, null),
    ...{ withinMs, excursionMs, gapMs },
    provisionalFromMs: last?.runId === runId && last.confirmedMs < toMs ? Math.max(fromMs, last.confirmedMs) : null,
    sources: sourcesOf(dated),
    stateSeconds: secondsInStates(inRange, question),
    periods,
    chart: chartOf(dated, periods, question),
  };
}

/** In holdover there is evidence, and no source. That is left out where the same evidence has named one. */
function sourcesOf(intervals: readonly Interval[]): string[] {
  const names = [...new Set(intervals.map(({ evidence, source }) => (source ? `${evidence} ${source}` : evidence)))];
  return names.filter((name) => name !== 'none' && !names.some((other) => other.startsWith(`${name} `)));
}

/** An interval that is partly in the range counts by that part. */
function secondsInStates(intervals: readonly Interval[], { fromMs, toMs }: Question): HostAudit['stateSeconds'] {
  const share = ({ startMs, endMs }: Interval) =>
    (Math.min(toMs, endMs) - Math.max(fromMs, startMs)) / (endMs - startMs || 1);
  const msIn = (place: number) => intervals.reduce((sum, each) => sum + share(each) * (each.stateMs[place] ?? 0), 0);
  return Object.fromEntries(STATES.map((state, place) => [state, Math.round(msIn(place) / 100) / 10]));
}

function chartOf(intervals: readonly Interval[], periods: readonly Period[], { fromMs, toMs }: Question) {
  const columns = new Array<number | null>(CHART_COLUMNS).fill(null);
  const columnAt = (ms: number) => ((ms - fromMs) / (toMs - fromMs)) * CHART_COLUMNS;
  const raise = (startMs: number, endMs: number, boundMs: number | null) => {
    const end = Math.min(CHART_COLUMNS, columnAt(endMs));
    for (let column = Math.max(0, Math.floor(columnAt(startMs))); column < end; column++) {
      columns[column] = larger(columns[column] ?? null, boundMs);
    }
  };
  for (const { startMs, endMs, boundMs, blind } of intervals) if (!blind) raise(startMs, endMs, boundMs);
  for (const period of periods) if (period.kind === 'excursion') raise(period.fromMs, period.toMs, period.worstBoundMs);
  return columns;
}
