// The audits of all hosts, and their forms for programs.
import { printable } from '../../base/text/printable.ts';
import type { Asked, Unanswered } from '../fleet/ask-all.ts';
import type { Target } from '../fleet/targets.ts';
import { type HostAudit, RESULTS } from './audit.ts';
import type { Question } from './periods.ts';

/** `aheadMs`: the least that the host's clock is ahead of ours now, or null if it was not asked. */
export type Audited = HostAudit & { readonly aheadMs: number | null };
export type Host = Target & Audited;

export interface Report extends Question {
  readonly isFleet: boolean;
  readonly isWithin: boolean;
  /** The worst first. */
  readonly hosts: readonly Host[];
  readonly unanswered: readonly Unanswered[];
}

export const iso = (ms: number): string => new Date(ms).toISOString();

export function reportOf(question: Question, { answered, unanswered }: Asked<Audited>, isFleet: boolean): Report {
  const hosts = answered.toSorted(
    (a, b) =>
      RESULTS.indexOf(a.result) - RESULTS.indexOf(b.result) ||
      (a.result === 'not_proved' ? b.gapMs - a.gapMs : (b.worstBoundMs ?? 0) - (a.worstBoundMs ?? 0)),
  );
  const isWithin = unanswered.length === 0 && hosts.every(({ result }) => result === 'within');
  return { ...question, isFleet, isWithin, hosts, unanswered };
}

export const toJson = ({ isWithin, fromMs, toMs, limitMs, hosts, unanswered }: Report) => ({
  version: 1,
  within: isWithin,
  from: iso(fromMs),
  to: iso(toMs),
  limitMs,
  hosts: hosts.map(({ host, url, chart: _chart, provisionalFromMs, periods, ...rest }) => ({
    ...{ host, url, ...rest },
    provisionalFrom: provisionalFromMs === null ? null : iso(provisionalFromMs),
    periods: periods.map(({ fromMs, toMs, ...period }) => ({ from: iso(fromMs), to: iso(toMs), ...period })),
  })),
  unanswered,
});

const COLUMNS = 'host,kind,from,to,seconds,limit_ms,worst_bound_ms,worst_offset_ms,evidence,source,reasons';

/** A spreadsheet would run text that begins like a formula. */
function toCell(value: string | number | null): string {
  if (typeof value !== 'string') return String(value ?? '');
  const text = printable(value).replace(/^[=+@-]/, "'$&");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function toCsv({ fromMs, toMs, limitMs, hosts, unanswered }: Report): string {
  const times = (from: number, to: number) => [iso(from), iso(to), (to - from) / 1e3, limitMs];
  const rows = [
    ...unanswered.map(({ host }) => [host, 'gap', ...times(fromMs, toMs), null, null, null, null, 'no_answer']),
    ...hosts.flatMap(({ host, periods }) =>
      periods.map(({ kind, fromMs, toMs, worstBoundMs, worstOffsetMs, evidence, source, reasons }) => [
        ...[host, kind, ...times(fromMs, toMs)],
        ...[worstBoundMs, worstOffsetMs, evidence, source, reasons.join(' ')],
      ]),
    ),
  ];
  return [COLUMNS, ...rows.map((row) => row.map(toCell).join())].map((line) => `${line}\n`).join('');
}
