// The audits of all hosts, and their forms for programs.
import { printable } from '../../base/text/printable.ts';
import type { Unanswered } from '../fleet/ask-all.ts';
import type { Range } from '../fleet/history.ts';
import type { Target } from '../fleet/targets.ts';
import type { Chain } from './archive/read.ts';
import { type HostAudit, RESULTS } from './audit.ts';
import { merge, take, unmeasured } from './period.ts';
import type { Question } from './question.ts';

/** `aheadMs`: the least that the host's clock is ahead of ours now, or null if it was not asked. */
export type Host = Target & HostAudit & { readonly aheadMs: number | null };

export interface Findings {
  readonly hosts: readonly Host[];
  readonly unanswered?: readonly Unanswered[];
  /** When it is not known which hosts there were. */
  readonly unseen?: readonly Range[];
  readonly chain?: Chain | null;
}

/** Its hosts are the worst first. */
export interface Report extends Question, Required<Findings> {
  readonly isFleet: boolean;
  readonly isWithin: boolean;
}

export const iso = (ms: number): string => new Date(ms).toISOString();

const wasThere = ({ periods }: Host): boolean => periods.some(({ reasons }) => reasons.join() !== 'absent');

export function reportOf(question: Question, findings: Findings, isFleet: boolean): Report {
  const { unanswered = [], chain = null } = findings;
  const isDamaged = !!chain?.problems.length;
  const hosts = findings.hosts
    .filter(wasThere)
    .map((host): Host => (isDamaged && host.result !== 'exceeded' ? { ...host, result: 'not_proved' } : host))
    .sort(
      (a, b) =>
        RESULTS.indexOf(a.result) - RESULTS.indexOf(b.result) ||
        (a.result === 'not_proved' ? b.gapMs - a.gapMs : (b.worstBoundMs ?? 0) - (a.worstBoundMs ?? 0)),
    );
  const asPeriods = (ranges: readonly Range[]) =>
    merge(ranges.map((one) => unmeasured('absent', one.fromMs, one.toMs)));
  const { left } = take([question], asPeriods(question.exceptions.filter((window) => window.hosts.includes('*'))));
  const unseen = take(left, asPeriods(findings.unseen ?? [])).taken;
  const isWhole = unanswered.length === 0 && unseen.length === 0;
  // The worst comes first. A range that is all counted apart proves nothing.
  const isWithin = isWhole && hosts[0]?.result === 'within';
  return { ...question, isFleet, isWithin, hosts, unanswered, unseen, chain };
}

const dated = <Rest>({ fromMs, toMs, ...rest }: Range & Rest) => ({ from: iso(fromMs), to: iso(toMs), ...rest });

export const toJson = ({ isWithin, fromMs, toMs, limitMs, hosts, unanswered, unseen, exceptions, chain }: Report) => ({
  version: 1,
  within: isWithin,
  ...dated({ fromMs, toMs }),
  limitMs,
  hosts: hosts.map(({ host, url, chart: _chart, provisionalFromMs, periods, ...rest }) => ({
    ...{ host, url, ...rest },
    provisionalFrom: provisionalFromMs === null ? null : iso(provisionalFromMs),
    periods: periods.map(dated),
  })),
  unanswered,
  unseen: unseen.map(({ fromMs, toMs }) => dated({ fromMs, toMs })),
  exceptions: exceptions.map(dated),
  archive: chain,
});

const COLUMNS = 'host,kind,from,to,seconds,limit_ms,worst_bound_ms,worst_offset_ms,evidence,source,reasons';

/** A spreadsheet would run text that begins like a formula. */
function toCell(value: string | number | null): string {
  if (typeof value !== 'string') return String(value ?? '');
  const text = printable(value).replace(/^[=+@-]/, "'$&");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function toCsv({ fromMs, toMs, limitMs, hosts, unanswered, unseen, chain }: Report): string {
  const times = (from: number, to: number) => [iso(from), iso(to), (to - from) / 1e3, limitMs];
  const gap = (host: string, why: string, from = fromMs, to = toMs) => [
    ...[host, 'gap', ...times(from, to)],
    ...[null, null, null, null, why],
  ];
  const rows = [
    ...(chain?.problems ?? []).map((problem) => gap('*', `damaged: ${problem}`)),
    ...unseen.map((range) => gap('*', 'unseen', range.fromMs, range.toMs)),
    ...unanswered.map(({ host }) => gap(host, 'no_answer')),
    ...hosts.flatMap(({ host, periods }) =>
      periods.map(({ kind, fromMs, toMs, worstBoundMs, worstOffsetMs, evidence, source, reasons }) => [
        ...[host, kind, ...times(fromMs, toMs)],
        ...[worstBoundMs, worstOffsetMs, evidence, source, reasons.join(' ')],
      ]),
    ),
  ];
  return [COLUMNS, ...rows.map((row) => row.map(toCell).join())].map((line) => `${line}\n`).join('');
}
