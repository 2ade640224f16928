// One page with no script, which loads nothing.
import { html, Markup } from '../../base/text/html.ts';
import { printable } from '../../base/text/printable.ts';
import { VERSION } from '../../base/version.ts';
import { pageHead } from '../page-head.ts';
import { renderChart } from './chart.ts';
import type { Host, Report } from './report.ts';
import {
  FAULTS,
  fleetRows,
  formatRange,
  formatTime,
  HOST_HEADINGS,
  headline,
  hostFacts,
  hostRows,
  omissions,
  PERIOD_HEADINGS,
  periodRows,
  RESULT_NAMES,
  type Rows,
  reportFacts,
  skewWarnings,
  WINDOW_HEADINGS,
  windowRows,
} from './wording.ts';

/** By this, a later run knows a page that it may replace. */
export const PAGE_MARK = '<title>clockwarden audit</title>';

const STYLE = new Markup(`
:root { color-scheme: light dark; print-color-adjust: exact; --paper: #fff; --ink: #1b1f24; --quiet: #565e68;
  --rule: #d5dae0; --line: #0b57b8; --band: #0b57b830; --good: #136c33; --bad: #ab1a1a; --gap: #c4c9d0; --apart: #e9c46a }
@media screen and (prefers-color-scheme: dark) { :root { --paper: #12161b; --ink: #e7ebf0; --quiet: #a3acb8;
  --rule: #333b45; --line: #7db7ff; --band: #7db7ff30; --good: #6fdc93; --bad: #ff9b94; --gap: #4d5560; --apart: #7d6423 } }
body { margin: 0 auto; max-width: 66rem; padding: 1rem; background: var(--paper); color: var(--ink);
  font: 1rem/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
header { padding: .75rem 1rem; border: 6px double; border-radius: .4rem; color: var(--bad) }
header.within { border: 2px solid; color: var(--good) }
header p { color: var(--ink) }
h1 { margin: 0; font-size: 1.7rem }
h2 { margin: 2rem 0 .5rem; font-size: 1.15rem }
p { margin: .4rem 0 }
dt, th, footer, .ends { color: var(--quiet) }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .15rem 1rem }
dd { margin: 0 }
footer { margin-top: 2rem; font-size: .85rem }
figure { margin: 1.25rem 0 0 4.25rem; break-inside: avoid }
.chart { display: block; width: 100%; height: 13rem; overflow: visible }
.chart * { vector-effect: non-scaling-stroke }
text { fill: var(--quiet); font-size: .75rem; text-anchor: end; dominant-baseline: middle }
text.limit { fill: var(--ink); font-weight: 700 }
line.grid { stroke: var(--rule) }
line.limit { stroke: var(--ink); stroke-dasharray: 6 4 }
.bound { fill: var(--band); stroke: var(--line); background: var(--band); border-top: 2px solid var(--line) }
.excursion { fill: var(--bad); stroke: var(--bad); stroke-width: 2; background: var(--bad); opacity: .55 }
.gap { fill: var(--gap); stroke: var(--gap); background: var(--gap) }
.apart { fill: var(--apart); stroke: var(--apart); background: var(--apart); opacity: .5 }
i { display: inline-block; width: 1.2rem; height: .7rem; margin-right: .35rem }
i.limit { height: .3rem; border-top: 2px dashed }
.ends { display: flex; justify-content: space-between; gap: 2rem; font-size: .75rem }
.ends span + span { text-align: right }
.legend { display: flex; flex-wrap: wrap; gap: .1rem 1.25rem; font-size: .85rem }
table { width: 100%; margin-top: 1rem; border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { padding: .3rem 1rem .3rem 0; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top }
th { font-weight: 400; white-space: nowrap }
.periods td:not(:last-child), .windows td:nth-child(-n+3), .hosts td:not(:first-child) { white-space: nowrap }
@media screen and (max-width: 48rem) {
  thead { display: none }
  tr { display: block; padding: .4rem 0; border-bottom: 1px solid var(--rule) }
  td { display: block; padding: 0 0 0 6.5rem; border: 0; white-space: normal !important }
  td::before { content: attr(data-label); float: left; margin-left: -6.5rem; color: var(--quiet) }
}`);

function table(kind: string, headings: readonly string[], rows: Rows): Markup | false {
  const cell = (text: string, column: number) =>
    html`<td data-label="${headings[column] ?? ''}">${printable(text, 1000)}</td>`;
  const head = headings.map((heading) => html`<th>${heading}</th>`);
  const body = rows.map((cells) => html`\n<tr>${cells.map(cell)}</tr>`);
  return rows.length > 0 && html`<table class="${kind}"><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table>`;
}

const facts = (rows: Rows): Markup | false =>
  rows.length > 0 &&
  html`<dl>${rows.map(([label = '', text = '']) => html`<dt>${label}</dt><dd>${printable(text, 1000)}</dd>`)}</dl>`;

const section = (host: Host, report: Report): Markup => html`<section>
${report.isFleet && html`<h2>${printable(host.host)}: ${RESULT_NAMES[host.result]}</h2>`}
${renderChart(host, report)}
${facts(hostFacts(host))}
${table('periods', PERIOD_HEADINGS, report.isFleet ? periodRows(host, FAULTS) : periodRows(host))}
</section>`;

export function renderHtml(report: Report): string {
  const { isFleet, isWithin, hosts, nowMs } = report;
  const [label, text] = headline(report);
  const notes = [...omissions(report), ...skewWarnings(report)];
  const windows = table('windows', WINDOW_HEADINGS, windowRows(report));
  const apart = isFleet && table('periods', ['Host', ...PERIOD_HEADINGS], fleetRows(report, ['apart']));
  // In a fleet, a row says enough of the hosts that passed, but for the worst of them.
  const shown = hosts.filter((_, index) => !['within', 'apart'].includes(hosts[index - 1]?.result ?? ''));
  return html`${pageHead(PAGE_MARK, STYLE)}
<body>
<header class="${isWithin ? 'within' : 'failed'}"><h1>${label}</h1><p>${printable(text)}.</p><p>${formatRange(report)}</p></header>
<main>
${notes.map((note) => html`<p><strong>${printable(note, 1000)}</strong></p>`)}
${facts(reportFacts(report))}
${isFleet && table('hosts', HOST_HEADINGS, hostRows(report))}
${shown.map((host) => section(host, report))}
${windows && html`<h2>Maintenance windows</h2>${windows}`}
${apart && html`<h2>Time counted apart</h2>${apart}`}
</main>
<footer><p>The bound is the most that the clock can have been from its time sources, which are taken to be UTC. In an excursion
the clock was surely beyond the limit; it is counted from the last measurement that had the clock right. In a gap the bound was
over the limit, or there was none, and that is never a pass. Time in which a host was down, starting up, not in the fleet or in
a maintenance window is counted apart.</p>
<p>Made by clockwarden ${VERSION} at ${formatTime(nowMs)} UTC.</p></footer>
</body>
</html>
`.source;
}
