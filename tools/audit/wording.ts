// What the terminal and the page both say.
import { formatDuration, formatExactly, formatOffset } from '../../base/text/duration.ts';
import type { Range } from '../fleet/history.ts';
import { APART_REASONS, GAP_REASONS, type Period } from './period.ts';
import { namesOf } from './question.ts';
import { type Host, iso, type Report } from './report.ts';

export type Rows = string[][];

export const RESULT_NAMES = {
  exceeded: 'EXCEEDED',
  not_proved: 'NOT PROVED',
  within: 'WITHIN',
  apart: 'ALL APART',
} as const;
const NOTABLE_SKEW_MS = 1000;
const MOST_SOURCES = 8;

/** To the second. An end is rounded up, so that a period never looks shorter than it was. */
export const formatTime = (ms: number, round = Math.floor): string =>
  iso(round(ms / 1e3) * 1e3).replace(/T(.*)\.000Z/, ' $1');
export const formatRange = ({ fromMs, toMs }: Range): string =>
  `${formatTime(fromMs)} to ${formatTime(toMs, Math.ceil)} UTC (${formatDuration(toMs - fromMs)})`;

const orDash = (ms: number | null, format: (ms: number) => string): string => (ms === null ? '-' : format(ms));

const exactOffset = (ms: number): string => `${formatExactly(ms)} ${ms < 0 ? 'behind' : 'ahead'}`;

export function headline(report: Report): [label: string, text: string] {
  const { isFleet, isWithin, hosts, unanswered, unseen, chain, limitMs } = report;
  const [worst] = hosts;
  const limit = `within ${formatExactly(limitMs)} of UTC`;
  const label = RESULT_NAMES[isWithin ? 'within' : worst?.result === 'exceeded' ? 'exceeded' : 'not_proved'];
  const passed = hosts.filter(({ result }) => result === 'within').length;
  const apart = hosts.filter(({ result }) => result === 'apart').length;
  const judged = hosts.length + unanswered.length - apart;
  const count = `${passed} of ${judged} hosts`;
  if (chain?.problems.length) return [label, `the archive is damaged, so no host is proved to have stayed ${limit}`];
  if (unseen.length > 0) return [label, `${count} are proved to have stayed ${limit}, but there may have been others`];
  if (judged === 0) return [label, 'no time in the range is left to judge'];
  const more = apart > 0 ? `; ${apart} more had no time to judge` : '';
  if (isFleet || !worst) return [label, `${count} are proved to have stayed ${limit}${more}`];
  const verb = isWithin ? 'stayed' : worst.result === 'exceeded' ? 'did not stay' : 'is not proved to have stayed';
  return [label, `${worst.host} ${verb} ${limit}`];
}

/** What the answer rests on, beside the hosts' records. */
export function reportFacts({ chain }: Report): Rows {
  if (!chain?.head) return [];
  const { file, head, isVouchedFor, later } = chain;
  const trust = isVouchedFor ? 'as given with --head' : 'not checked against a printed head';
  const unread = later.length > 0 ? `; the files from ${later[0]} on are later, and were not read` : '';
  return [
    ['Archive', `up to ${file}, ${trust}${unread}`],
    ['Head', head],
  ];
}

/** What the report did not see. */
export const omissions = ({ chain, unseen, unanswered }: Report): string[] => [
  ...(chain?.problems ?? []).map((problem) => `The archive is damaged: ${problem}.`),
  ...unseen.map(
    (range) =>
      `${chain ? 'The archive' : 'Prometheus'} does not know which hosts there were from ${formatRange(range)}.`,
  ),
  ...unanswered.map(({ host, error }) => `${host} did not answer: ${error}`),
];

function tally({ periods }: Host, kind: Period['kind'], totalMs: number): string {
  const { length } = periods.filter((period) => period.kind === kind);
  return length === 0 ? 'none' : `${length} (${formatDuration(totalMs)})`;
}

/** A host whose sources are all wrong thinks itself right. It may as well be our clock, so this changes no result. */
export const skewWarnings = ({ hosts, limitMs }: Report): string[] =>
  hosts
    .filter(({ aheadMs }) => Math.abs(aheadMs ?? 0) > Math.max(limitMs, NOTABLE_SKEW_MS))
    .map(
      ({ host, aheadMs }) =>
        `Warning: ${host} is now ${formatOffset(aheadMs ?? 0)} by this machine's clock. If that clock is right, the host's time sources and its record may be wrong.`,
    );

export function hostFacts(host: Host): Rows {
  const { withinMs, excursionMs, gapMs, apartMs, bridgedMs, worstBoundMs, worstOffsetMs, sources, provisionalFromMs } =
    host;
  // Rounded down, since 100% must mean all of it.
  const percent = Math.floor((withinMs / (withinMs + excursionMs + gapMs || 1)) * 1e5) / 1e3;
  const offset = worstOffsetMs === null ? '' : `, and an offset of ${exactOffset(worstOffsetMs)}`;
  const states = Object.entries(host.stateSeconds).filter(([, seconds]) => seconds > 0);
  const more = sources.length > MOST_SOURCES ? ` and ${sources.length - MOST_SOURCES} more` : '';
  const provisional =
    provisionalFromMs && `after ${formatTime(provisionalFromMs)}, a later measurement could still change this`;
  return [
    ['Proved', `${percent}% of the time${apartMs > 0 ? ' that is not counted apart' : ''}`],
    ['Excursions', tally(host, 'excursion', excursionMs)],
    ['Gaps', tally(host, 'gap', gapMs)],
    ['Apart', apartMs > 0 ? tally(host, 'apart', apartMs) : ''],
    ['Bridged', bridgedMs > 0 ? `${formatDuration(bridgedMs)} in which the agent was restarting` : ''],
    ['Worst', worstBoundMs === null ? '' : `a bound of ${formatExactly(worstBoundMs)}${offset}`],
    ['Sources', sources.slice(0, MOST_SOURCES).join(', ') + more],
    ['States', states.map(([state, seconds]) => `${state} ${formatDuration(seconds * 1e3)}`).join(', ')],
    ['Note', provisional || ''],
  ].filter(([, text]) => text);
}

const REASONS = { ...GAP_REASONS, ...APART_REASONS };

function describePeriod({ worstBoundMs, worstOffsetMs, evidence, source, reasons }: Period): string {
  const offset = worstOffsetMs === null ? '' : `, offset ${exactOffset(worstOffsetMs)}`;
  const figures = `bound ${orDash(worstBoundMs, formatExactly)}${offset} (${[evidence, source].join(' ').trim()})`;
  return [...reasons.map((reason) => REASONS[reason]), ...(worstBoundMs === null ? [] : [figures])].join('; ');
}

const spanCells = ({ fromMs, toMs }: Range) => [
  formatTime(fromMs),
  formatTime(toMs, Math.ceil),
  formatDuration(toMs - fromMs),
];

export const PERIOD_HEADINGS = ['Kind', 'From (UTC)', 'To', 'Length', 'What'];
export const FAULTS: readonly Period['kind'][] = ['excursion', 'gap'];
export const periodRows = ({ periods }: Host, kinds: readonly Period['kind'][] = [...FAULTS, 'apart']): Rows =>
  periods.filter(({ kind }) => kinds.includes(kind)).map((one) => [one.kind, ...spanCells(one), describePeriod(one)]);

export const fleetRows = ({ hosts }: Report, kinds: readonly Period['kind'][]): Rows =>
  hosts.flatMap((host) => periodRows(host, kinds).map((row) => [host.host, ...row]));

export const WINDOW_HEADINGS = ['Maintenance from (UTC)', 'To', 'Length', 'Hosts', 'Reason'];
/** A name that fits no host is marked, since it is probably misspelt. */
export function windowRows({ exceptions, hosts, fromMs, toMs }: Report): Rows {
  const known = new Set(['*', ...hosts.flatMap(({ host }) => namesOf(host))]);
  const names = (window: (typeof exceptions)[number]) =>
    window.hosts.map((name) => (known.has(name) ? name : `${name} (no such host)`)).join(', ');
  return exceptions
    .filter((window) => window.fromMs < toMs && window.toMs > fromMs)
    .map((window) => [...spanCells(window), names(window), window.reason]);
}

/** An address alone does not tell an auditor which machine it was. */
const withHostname = ({ host, hostname }: Host): string =>
  hostname && !host.includes(hostname) ? `${host} (${hostname})` : host;

export const HOST_HEADINGS = ['Host', 'Result', 'Worst bound', 'Worst offset', 'Excursions', 'Gaps', 'Apart'];
export function hostRows({ hosts, unanswered }: Report): Rows {
  const rows = hosts.map((host) => [
    ...[withHostname(host), RESULT_NAMES[host.result], orDash(host.worstBoundMs, formatExactly)],
    ...[orDash(host.worstOffsetMs, exactOffset), tally(host, 'excursion', host.excursionMs)],
    ...[tally(host, 'gap', host.gapMs), tally(host, 'apart', host.apartMs)],
  ]);
  // A host that did not answer is all one gap.
  const exceeded = hosts.filter(({ result }) => result === 'exceeded').length;
  return rows.toSpliced(exceeded, 0, ...unanswered.map(({ host }) => [host, 'NO ANSWER', '-', '-', '-', '-', '-']));
}
