import { printable } from '../../base/text/printable.ts';
import { formatTable } from '../../base/text/table.ts';
import type { Report } from './report.ts';
import * as wording from './wording.ts';

const table = (headings: readonly string[], rows: wording.Rows): string =>
  rows.length === 0 ? '' : formatTable([headings.map((heading) => heading.toUpperCase()), ...rows]);

const paragraph = (lines: readonly string[]): string => lines.map((line) => printable(line, 1000)).join('\n');

export function renderText(report: Report): string {
  const { isFleet, hosts } = report;
  const top = [wording.headline(report), ['Range', wording.formatRange(report)], ...wording.reportFacts(report)];
  const parts = isFleet
    ? [
        formatTable(top),
        table(wording.HOST_HEADINGS, wording.hostRows(report)),
        table(['Host', ...wording.PERIOD_HEADINGS], wording.fleetRows(report, wording.FAULTS)),
        table(['Host', ...wording.PERIOD_HEADINGS], wording.fleetRows(report, ['apart'])),
      ]
    : [
        formatTable([...top, ...hosts.flatMap(wording.hostFacts)]),
        table(
          wording.PERIOD_HEADINGS,
          hosts.flatMap((host) => wording.periodRows(host)),
        ),
      ];
  const windows = table(wording.WINDOW_HEADINGS, wording.windowRows(report));
  const notes = [wording.omissions(report), wording.skewWarnings(report)].map(paragraph);
  return [...parts, windows, ...notes].filter(Boolean).join('\n\n');
}
