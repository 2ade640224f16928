// The worst bound over the range, on a logarithmic scale: microseconds and a step of a minute must both show.
import { formatDuration, formatExactly } from '../../base/text/duration.ts';
import { html, type Markup } from '../../base/text/html.ts';
import type { Period } from './period.ts';
import { CHART_COLUMNS, columnAt } from './question.ts';
import type { Host, Report } from './report.ts';
import { formatTime } from './wording.ts';

const LEAST_MS = 0.001;
const MOST_GRID_LINES = 5;
/** A label closer than this to the limit's would overlap it. */
const LABEL_PERCENT = 9;

export function renderChart({ host, chart, periods }: Host, report: Report): Markup {
  const { fromMs, toMs, limitMs } = report;
  const power = (ms: number) => Math.log10(Math.max(LEAST_MS, ms));
  const powers = [limitMs, ...chart.filter((ms) => ms !== null)].map(power);
  const [low, high] = [Math.floor(Math.min(...powers) - 0.2), Math.ceil(Math.max(...powers) + 0.2)];
  const y = (ms: number) => Math.round(((high - power(ms)) / (high - low)) * 1000) / 10;
  const rule = (ms: number, kind: string) =>
    html`<line class="${kind}" x2="100%" y1="${y(ms)}%" y2="${y(ms)}%"/><text class="${kind}" x="-6" y="${y(ms)}%">${ms < 1 || kind === 'limit' ? formatExactly(ms) : formatDuration(ms)}</text>`;
  const every = Math.ceil((high - low) / MOST_GRID_LINES);
  const grid = Array.from({ length: Math.floor((high - low) / every) + 1 }, (_, index) => 10 ** (low + index * every))
    .filter((ms) => ms >= LEAST_MS && Math.abs(y(ms) - y(limitMs)) > LABEL_PERCENT)
    .map((ms) => rule(ms, 'grid'));

  // Every column that a period touches is marked, so one of a second shows in a year.
  const marks = (kind: Period['kind']) => {
    const boxes = periods
      .filter((period) => period.kind === kind)
      .map((period) => [Math.floor(columnAt(period.fromMs, report)), Math.ceil(columnAt(period.toMs, report))])
      .map(([left, right]) => `M${left} 0H${right}V100H${left}z`);
    return html`<path class="${kind}" d="${[...new Set(boxes)].join('')}"/>`;
  };
  const outline = chart.map((ms, column) => `V${ms === null ? 100 : y(ms)}H${column + 1}`).join('');
  return html`<figure>
<svg class="chart" role="img" aria-label="The worst error bound of ${host} over the range, against the limit">
<svg viewBox="0 0 ${CHART_COLUMNS} 100" preserveAspectRatio="none">${marks('apart')}${marks('gap')}<path class="bound" d="M0 100${outline}V100"/>${marks('excursion')}</svg>
${grid}${rule(limitMs, 'limit')}</svg>
<p class="ends"><span>${formatTime(fromMs)}</span> <span>${formatTime(toMs, Math.ceil)}</span></p>
</figure>
<p class="legend"><span><i class="bound"></i>Worst bound</span> <span><i class="limit"></i>Limit</span>
<span><i class="excursion"></i>Excursion</span> <span><i class="gap"></i>Gap</span> <span><i class="apart"></i>Counted apart</span></p>`;
}
