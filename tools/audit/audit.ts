import { type Interval, larger } from '../../agent/store/audit-format.ts';
import { STATES, type State } from '../../base/health.ts';
import type { Range } from '../fleet/history.ts';
import type { Period } from './period.ts';
import { periodsOf } from './periods.ts';
import { CHART_COLUMNS, columnAt, namesOf, type Question } from './question.ts';
import type { HostRecord } from './record.ts';

/** The worst first. `apart`: none of its time was judged. */
export const RESULTS = ['exceeded', 'not_proved', 'within', 'apart'] as const;

export interface HostAudit {
  readonly hostname: string | null;
  readonly result: (typeof RESULTS)[number];
  readonly worstBoundMs: number | null;
  readonly worstOffsetMs: number | null;
  readonly withinMs: number;
  readonly excursionMs: number;
  readonly gapMs: number;
  readonly apartMs: number;
  /** The part of `withinMs` in which the agent was restarting. */
  readonly bridgedMs: number;
  /** A pass after this rests on the bound alone, and a later measurement could take it back. */
  readonly provisionalFromMs: number | null;
  readonly sources: readonly string[];
  readonly stateSeconds: Readonly<Partial<Record<State, number>>>;
  readonly periods: readonly Period[];
  /** The worst bound in each equal part of the range. */
  readonly chart: readonly (number | null)[];
}

const lengthOf = (periods: readonly Range[]): number => periods.reduce((sum, one) => sum + one.toMs - one.fromMs, 0);

/** `host` is its name in the report, by which a maintenance window finds it. */
export function auditHost(host: string, record: HostRecord, question: Question): HostAudit {
  const { fromMs, toMs } = question;
  const windows = question.exceptions.filter(({ hosts }) => namesOf(host).some((name) => hosts.includes(name)));
  const { periods, bridges } = periodsOf(record, question, windows);
  const timeIn = (kind: Period['kind']) => lengthOf(periods.filter((period) => period.kind === kind));
  const [withinMs, excursionMs, gapMs] = [timeIn('within'), timeIn('excursion'), timeIn('gap')];
  const inRange = record.stretches.filter((line) => line !== null).filter((l) => l.startMs < toMs && l.endMs > fromMs);
  const judged = periods.filter(({ kind }) => kind !== 'apart');
  const last = record.stretches.at(-1);
  const isProvisional = last?.isDated && last.confirmedMs < toMs && last.endMs >= toMs;
  return {
    hostname: record.hostname,
    result: excursionMs > 0 ? 'exceeded' : gapMs > 0 ? 'not_proved' : withinMs > 0 ? 'within' : 'apart',
    worstBoundMs: judged.map(({ worstBoundMs }) => worstBoundMs).reduce(larger, null),
    worstOffsetMs: judged.map(({ worstOffsetMs }) => worstOffsetMs).reduce(larger, null),
    ...{ withinMs, excursionMs, gapMs, apartMs: timeIn('apart'), bridgedMs: lengthOf(bridges) },
    provisionalFromMs: isProvisional ? Math.max(fromMs, last.confirmedMs) : null,
    sources: sourcesOf([...record.sources]),
    stateSeconds: secondsInStates(inRange, question),
    periods,
    chart: chartOf(inRange, judged, question),
  };
}

/** In holdover there is evidence, and no source. That is left out where the same evidence has named one. */
const sourcesOf = (names: readonly string[]): string[] =>
  names.filter((name) => name !== 'none' && !names.some((other) => other.startsWith(`${name} `)));

/** An interval that is partly in the range counts by that part. */
function secondsInStates(intervals: readonly Interval[], { fromMs, toMs }: Question): HostAudit['stateSeconds'] {
  const share = ({ startMs, endMs }: Interval) =>
    (Math.min(toMs, endMs) - Math.max(fromMs, startMs)) / (endMs - startMs || 1);
  const msIn = (place: number) => intervals.reduce((sum, each) => sum + share(each) * (each.stateMs[place] ?? 0), 0);
  return Object.fromEntries(STATES.map((state, place) => [state, Math.round(msIn(place) / 100) / 10]));
}

function chartOf(intervals: readonly Interval[], periods: readonly Period[], question: Question) {
  const columns = new Array<number | null>(CHART_COLUMNS).fill(null);
  const raise = (startMs: number, endMs: number, boundMs: number | null) => {
    const end = Math.min(CHART_COLUMNS, columnAt(endMs, question));
    for (let column = Math.max(0, Math.floor(columnAt(startMs, question))); column < end; column++) {
      columns[column] = larger(columns[column] ?? null, boundMs);
    }
  };
  for (const { startMs, endMs, boundMs, blind, isDated, isStartUp } of intervals) {
    if (isDated && !blind && !isStartUp) raise(startMs, endMs, boundMs);
  }
  for (const period of periods) if (period.kind === 'excursion') raise(period.fromMs, period.toMs, period.worstBoundMs);
  return columns;
}
