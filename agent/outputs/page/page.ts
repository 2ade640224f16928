// The status page. The agent draws all of it, and the browser asks for it again each second and at each change.
import { createHash } from 'node:crypto';
import type { ClockEvent, Health, Liveness } from '../../../base/health.ts';
import { html, Markup } from '../../../base/text/html.ts';
import { VERSION } from '../../../base/version.ts';
import type { ConfigRisk } from '../../evidence/config-risk.ts';
import type { DaemonReport } from '../../verdict/daemon-report.ts';
import type { ChartData } from './chart.ts';
import { SCRIPT } from './script.ts';
import { chartSection, eventsSection, findingsSection, sourcesSection, verdictSection } from './sections.ts';
import { STYLE } from './style.ts';

export interface PageView {
  readonly hostname: string;
  /** In the demo: what is happening now. */
  readonly demoStage: string | undefined;
  readonly health: Health;
  readonly problems: Liveness['problems'];
  readonly chart: ChartData;
  readonly report: DaemonReport | null;
  /** Oldest first. */
  readonly events: readonly ClockEvent[];
  /** Null while chrony's config cannot be read, and undefined where another daemon keeps the time. */
  readonly risks: readonly ConfigRisk[] | null | undefined;
}

const hashOf = (source: string) => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;

/** Only this script and this style, and no request but to the agent. The icon is an empty `data:` URL. */
export const pageHeaders = () => ({
  'content-security-policy': [
    `default-src 'none'; script-src ${hashOf(SCRIPT)}; style-src ${hashOf(STYLE)}; connect-src 'self'; img-src data:`,
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
});

/** `local`: only this host can reach the listener, so the page may name the host's paths. */
export function renderPage(view: PageView, local: boolean): string {
  const { health, report, demoStage } = view;
  const isSimulated = demoStage !== undefined;
  const where = isSimulated ? 'The simulated host' : view.hostname;
  const findings = local ? (view.risks ?? 'The config cannot be read.') : 'These are shown only on the host itself.';
  const demo = html`<section id="demo" class="notice"><b>Demo: this clock is simulated.</b> <span>${demoStage ?? ''}</span></section>`;
  const [lostTitle, lostMeaning] = isSimulated
    ? ['The demo has ended', 'Run "clockwarden demo" to see it again, or "clockwarden agent" to watch the real clock.']
    : ['No answer from the agent', 'Whether the clock is safe is not known.'];
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${health.safe ? 'Safe' : 'Not safe'} · ${where} · clockwarden</title><link rel="icon" href="data:,">
<noscript><meta http-equiv="refresh" content="5"></noscript><style>${new Markup(STYLE)}</style></head><body>
<div id="lost" class="notice" role="alert" data-title="${lostTitle}" hidden><h1>${!isSimulated && '? '}${lostTitle}</h1>
<p>${lostMeaning} What is below is <span id="lost-for" aria-live="off"></span> s old.</p></div>
<main>${[
    isSimulated && demo,
    verdictSection(health, local ? view.problems : [], where),
    chartSection(view.chart),
    sourcesSection(report),
    eventsSection(view.events),
    view.risks !== undefined && findingsSection(findings),
  ]}</main>
<p class="quiet">clockwarden ${VERSION}</p><script>${new Markup(SCRIPT)}</script></body></html>
`.source;
}
