import { printable } from '../../../base/text/printable.ts';
import { formatTable } from '../../../base/text/table.ts';
import type { Proposal } from '../proposal.ts';
import type { Report } from './report.ts';
import { busiestDayLine, HEAT_CAPTION, headline, peakRows, planRows, shadeOf, UNSHARED_CAPTION } from './tables.ts';
import { listNames } from './wording.ts';

/** Dim, green, yellow, red, and bold red. The characters say it all without them. */
const COLOURS = ['2', '32', '33', '31', '1;31'];
const WIDEST_NAME = 60;

const twoDigits = (number: number) => String(number).padStart(2, '0');

function heatMap(running: readonly number[], hasColour: boolean): string {
  const cell = (count: number) => {
    const mark = count === 0 ? '.' : count > 9 ? '#' : String(count);
    return hasColour ? `\x1b[${COLOURS[shadeOf(count)]}m${mark}\x1b[0m` : mark;
  };
  const hours = Array.from({ length: 24 }, (_, hour) => running.slice(hour * 60, hour * 60 + 60));
  const rows = hours.flatMap((counts, hour) => {
    const isSame = (other: readonly number[] | undefined) => other?.join() === counts.join();
    if (isSame(hours[hour - 1])) return [];
    // Hours that look alike share a row.
    let last = hour;
    while (isSame(hours[last + 1])) last++;
    const label = `${twoDigits(hour)}${last > hour ? `-${twoDigits(last)}` : ''}`;
    return [`${label.padEnd(7)}${counts.map(cell).join('')}  ${Math.max(...counts) || ''}`.trimEnd()];
  });
  const scale = [0, 10, 20, 30, 40, 50].map((minute) => `:${twoDigits(minute)}`.padEnd(10)).join('');
  return [`HOUR   ${scale}  PEAK`, ...rows].join('\n');
}

const collisionRows = ({ collisions }: Report['before']) => [
  ['ON', 'AT', 'STARTS', 'JOBS'],
  ...collisions.map(({ on, at, jobs }) => [on, at, jobs.length, listNames(jobs)]),
];

export function renderTerminal(report: Report, { before, after }: Proposal, hasColour: boolean): string {
  if (report.plan.length === 0) return 'No jobs were found.';
  const collisions = (title: string, summary: Report['before']) =>
    summary.collisions.length > 0 && `${title}\n${formatTable(collisionRows(summary))}`;
  const hasMoves = report.plan.some(({ moved }) => moved);
  // The end of a long command tells it from others better than its start.
  const shorten = (name: string) => (name.length > WIDEST_NAME ? `...${name.slice(3 - WIDEST_NAME)}` : name);
  return [
    headline(report),
    `${HEAT_CAPTION} (# is 10 or more)`,
    `Before\n${heatMap(before.running, hasColour)}`,
    hasMoves && `After\n${heatMap(after.running, hasColour)}`,
    formatTable(peakRows(report)),
    busiestDayLine(report),
    collisions('Worst collisions', report.before),
    hasMoves && collisions('Collisions that are left', report.after),
    report.unshared.length > 0 &&
      [`${UNSHARED_CAPTION}:`, ...report.unshared.map((name) => `  ${printable(name)}`)].join('\n'),
    formatTable(planRows(report).map(([name = '', ...rest]) => [shorten(name), ...rest])),
    report.warnings.map(({ message }) => `Warning: ${printable(message, 1000)}`).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
