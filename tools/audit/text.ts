import { printable } from '../../base/text/printable.ts';
import { formatTable } from '../../base/text/table.ts';
import type { Report } from './report.ts';
import {
  formatRange,
  HOST_HEADINGS,
  headline,
  hostFacts,
  hostRows,
  PERIOD_HEADINGS,
  periodRows,
  type Rows,
  skewWarnings,
} from './wording.ts';

const table = (headings: readonly string[], rows: Rows): string =>
  rows.length === 0 ? '' : formatTable([headings.map((heading) => heading.toUpperCase()), ...rows]);

export function renderText(report: Report): string {
  const { isFleet, hosts, unanswered } = report;
  const top = [headline(report), ['Range', formatRange(report)]];
  const parts = isFleet
    ? [
        formatTable(top),
        table(HOST_HEADINGS, hostRows(report)),
        table(
          ['Host', ...PERIOD_HEADINGS],
          hosts.flatMap((host) => periodRows(host).map((row) => [host.host, ...row])),
        ),
        unanswered.map(({ host, error }) => `${printable(host)} did not answer: ${error}`).join('\n'),
      ]
    : [formatTable([...top, ...hosts.flatMap(hostFacts)]), table(PERIOD_HEADINGS, hosts.flatMap(periodRows))];
  const warnings = skewWarnings(report).map((text) => printable(text, 1000));
  return [...parts, warnings.join('\n')].filter(Boolean).join('\n\n');
}
