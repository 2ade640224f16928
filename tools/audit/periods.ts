// Divides a range of time into passes, excursions, gaps and time that is counted apart.
import { BLIND_REASONS, type Interval } from '../../agent/store/audit-format.ts';
import type { Range, Scraped } from '../fleet/history.ts';
import { absencesOf, beginningOf, holesIn } from './holes.ts';
import { measured, merge, type Period, type Reason, take, unmeasured } from './period.ts';
import { DATE_SLACK_MS, findingOf, type Question } from './question.ts';
import type { HostRecord } from './record.ts';

/** The periods cover the whole range. `bridges` are the restarts among the passes. */
export function periodsOf(record: HostRecord, question: Question, windows: readonly Range[]) {
  const { fromMs, toMs, limitMs, nowMs } = question;
  const lines = record.stretches.filter((line) => line !== null);
  const [dated, undated] = [lines.filter(({ isDated }) => isDated), lines.filter(({ isDated }) => !isDated)];
  const found = (finding: ReturnType<typeof findingOf>, among: readonly Interval[]) =>
    among.filter((line) => findingOf(line, limitMs) === finding);
  const unmeasuredYet = found('no_bound', dated).filter((line) => line.index === 0 && line.sinceMs === line.startMs);
  const judged = dated.filter((line) => !line.isStartUp && !unmeasuredYet.includes(line));
  const holes = holesIn(record.stretches, limitMs);
  const absences = absencesOf(record, dated);
  const having = (reason: Reason) => [...holes, ...absences].filter(({ reasons }) => reasons[0] === reason);
  const bridges = holes.filter(({ kind }) => kind === 'within');
  // What was found only after the range may have begun after it too.
  const faultIn = (line: Interval) =>
    line.startMs < toMs ? measured('excursion', line.sinceMs, line) : measured('gap', line.sinceMs, line, 'wide_bound');

  // Each layer takes only the time that those above it have left.
  const layers: Period[][] = [
    [unmeasured('future', nowMs, Infinity)],
    found('exceeded', judged).map(faultIn),
    replaysIn(dated),
    found('wide_bound', judged).map((line) => measured('gap', line.sinceMs, line, 'wide_bound')),
    ...BLIND_REASONS.map((reason) => found(reason, judged).map((line) => unmeasured(reason, line.sinceMs, line.endMs))),
    having('unconfirmed'),
    [...found('within', dated).map((line) => measured('within', line.startMs, line)), ...bridges],
    dated.filter(({ isStartUp }) => isStartUp).map((line) => measured('apart', beginningOf(line), line, 'start_up')),
    record.scraped.flatMap((scraped) => passesIn(scraped, limitMs)),
    ...(['off', 'shutdown', 'start_up', 'absent'] as const).map(having),
    // A host that boots into last week must not spoil last week, so these only explain time that has no answer anyway.
    found('exceeded', undated).map(faultIn),
    [...undated, ...unmeasuredYet].map(({ startMs, endMs }) => unmeasured('no_bound', startMs, endMs)),
    having('damaged'),
    having('skipped'),
    [unmeasured('not_copied', record.copiedAtMs, Infinity)],
    [unmeasured('not_recorded', fromMs, toMs)],
  ];
  let free: Range[] = [{ fromMs, toMs }];
  let periods: Period[] = [];
  for (const layer of layers) {
    const inRange = layer.filter((each) => Math.max(fromMs, each.fromMs) < Math.min(toMs, each.toMs));
    const { taken, left } = take(free, merge(inRange.map((each) => ({ ...each }))));
    [periods, free] = [periods.concat(taken), left];
  }
  periods = merge(except(periods, question, windows));
  const passes = periods.filter(({ kind }) => kind === 'within');
  return { periods, bridges: take(passes, merge(bridges)).taken };
}

/** What a window excuses keeps its figures and its reasons, so that the report shows what that was. */
function except(periods: Period[], { fromMs, toMs }: Range, windows: readonly Range[]): Period[] {
  const excepted = windows.map((window) => unmeasured('excepted', window.fromMs, window.toMs));
  const { taken: inside, left: outside } = take([{ fromMs, toMs }], merge(excepted));
  const sorted = periods.sort((a, b) => a.fromMs - b.fromMs);
  const excused = take(inside, sorted).taken.map((period): Period => {
    const fails = period.kind === 'excursion' || (period.kind === 'gap' && period.reasons[0] !== 'future');
    return fails ? { ...period, kind: 'apart', reasons: ['excepted', ...period.reasons] } : period;
  });
  return [...take(outside, sorted).taken, ...excused];
}

const passesIn = ({ atMs, within }: Scraped, limitMs: number): Period[] =>
  within
    .filter(([boundMs]) => boundMs <= limitMs)
    .map(([boundMs, forMs]) => ({
      ...{ kind: 'within', fromMs: atMs - forMs, toMs: atMs, worstBoundMs: boundMs, worstOffsetMs: null },
      ...{ evidence: 'prometheus', source: null, reasons: [] },
    }));

/** Of two lines with the same date, one was dated by a wrong clock, and nothing says which. */
function replaysIn(lines: readonly Interval[]): Period[] {
  const replays: Period[] = [];
  let reachedMs = -Infinity;
  for (const { startMs, endMs, seam } of lines.toSorted((a, b) => a.startMs - b.startMs)) {
    const slackMs = seam?.kind === 'restart' ? DATE_SLACK_MS : 0;
    if (startMs + slackMs < reachedMs) replays.push(unmeasured('replayed', startMs, Math.min(endMs, reachedMs)));
    reachedMs = Math.max(reachedMs, endMs);
  }
  return replays;
}
