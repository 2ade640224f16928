// What the terminal and the page both say.
import { formatDuration, formatOffset } from '../../base/text/duration.ts';
import { GAP_REASONS, type Period } from './periods.ts';
import { type Host, iso, type Report } from './report.ts';

export type Rows = string[][];

export const RESULT_NAMES = { exceeded: 'EXCEEDED', not_proved: 'NOT PROVED', within: 'WITHIN' } as const;
const NOTABLE_SKEW_MS = 1000;
const MOST_SOURCES = 8;

/** To the second. An end is rounded up, so that a period never looks shorter than it was. */
export const formatTime = (ms: number, round = Math.floor): string =>
  iso(round(ms / 1e3) * 1e3).replace(/T(.*)\.000Z/, ' $1');
export const formatRange = ({ fromMs, toMs }: Report): string =>
  `${formatTime(fromMs)} to ${formatTime(toMs, Math.ceil)} UTC (${formatDuration(toMs - fromMs)})`;

const orDash = (ms: number | null, format: (ms: number) => string): string => (ms === null ? '-' : format(ms));

export function headline({ isFleet, isWithin, hosts, unanswered, limitMs }: Report): [label: string, text: string] {
  const [worst] = hosts;
  const limit = `within ${formatDuration(limitMs)} of UTC`;
  const label = RESULT_NAMES[isWithin ? 'within' : worst?.result === 'exceeded' ? 'exceeded' : 'not_proved'];
  if (isFleet || !worst) {
    const passed = hosts.filter(({ result }) => result === 'within').length;
    return [label, `${passed} of ${hosts.length + unanswered.length} hosts are proved to have stayed ${limit}`];
  }
  const verb = { exceeded: 'did not stay', not_proved: 'is not proved to have stayed', within: 'stayed' }[worst.result];
  return [label, `${worst.host} ${verb} ${limit}`];
}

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
  const { withinMs, excursionMs, gapMs, worstBoundMs, worstOffsetMs, sources, provisionalFromMs } = host;
  // Rounded down, since 100% must mean all of it.
  const percent = Math.floor((withinMs / (withinMs + excursionMs + gapMs)) * 1e5) / 1e3;
  const offset = worstOffsetMs === null ? '' : `, and an offset of ${formatOffset(worstOffsetMs)}`;
  const states = Object.entries(host.stateSeconds).filter(([, seconds]) => seconds > 0);
  const more = sources.length > MOST_SOURCES ? ` and ${sources.length - MOST_SOURCES} more` : '';
  const provisional =
    provisionalFromMs && `after ${formatTime(provisionalFromMs)}, a later measurement could still change this`;
  return [
    ['Proved', `${percent}% of the time`],
    ['Excursions', tally(host, 'excursion', excursionMs)],
    ['Gaps', tally(host, 'gap', gapMs)],
    ['Worst', worstBoundMs === null ? '' : `a bound of ${formatDuration(worstBoundMs)}${offset}`],
    ['Sources', sources.slice(0, MOST_SOURCES).join(', ') + more],
    ['States', states.map(([state, seconds]) => `${state} ${formatDuration(seconds * 1e3)}`).join(', ')],
    ['Note', provisional || ''],
  ].filter(([, text]) => text);
}

function describePeriod({ kind, worstBoundMs, worstOffsetMs, evidence, source, reasons }: Period): string {
  if (kind === 'gap') return reasons.map((reason) => GAP_REASONS[reason]).join('; ');
  const offset = worstOffsetMs === null ? '' : `, offset ${formatOffset(worstOffsetMs)}`;
  return `bound ${orDash(worstBoundMs, formatDuration)}${offset} (${[evidence, source].join(' ').trim()})`;
}

export const PERIOD_HEADINGS = ['Kind', 'From (UTC)', 'To', 'Length', 'What'];
export const periodRows = ({ periods }: Host): Rows =>
  periods
    .filter(({ kind }) => kind !== 'within')
    .map((period) => [
      ...[period.kind, formatTime(period.fromMs), formatTime(period.toMs, Math.ceil)],
      ...[formatDuration(period.toMs - period.fromMs), describePeriod(period)],
    ]);

export const HOST_HEADINGS = ['Host', 'Result', 'Worst bound', 'Worst offset', 'Excursions', 'Gaps'];
export function hostRows({ hosts, unanswered }: Report): Rows {
  const rows = hosts.map((host) => [
    ...[host.host, RESULT_NAMES[host.result], orDash(host.worstBoundMs, formatDuration)],
    ...[orDash(host.worstOffsetMs, formatOffset), tally(host, 'excursion', host.excursionMs)],
    tally(host, 'gap', host.gapMs),
  ]);
  // A host that did not answer is all one gap.
  const exceeded = hosts.filter(({ result }) => result === 'exceeded').length;
  return rows.toSpliced(exceeded, 0, ...unanswered.map(({ host }) => [host, 'NO ANSWER', '-', '-', '-', '-']));
}
