import { type Instant, plus } from '../../../base/clocks.ts';
import { type FaultReason, toFault } from '../../../base/fault.ts';
import type { CollectorStatus } from '../../collector-status.ts';
import { untilNextMultiple } from '../../process/aligned-timer.ts';
import type { DaemonReport } from '../../verdict/daemon-report.ts';
import type { Observer } from '../../verdict/observation.ts';
import { CHRONYD, toDaemonReport } from './adapter.ts';
import type { ChronyConfig } from './config/find.ts';
import { withGivenNames } from './given-names.ts';
import type { ReportName, Reports, Source, SourceStats, Tracking, Transport } from './reports.ts';

/** Reports that feed only the metrics. */
const EXTRAS = ['sourcestats', 'activity', 'serverstats', 'ntpdata', 'authdata'] as const;
/** These are read again only after a new sample or a clock update. */
const MADE_OF_SAMPLES: readonly ReportName[] = ['sourcestats', 'ntpdata'];
const EXTRAS_EVERY_MS = 5000;
/** chronyd's permissions change only when it restarts, and a restart that we notice ends this wait. */
const REFUSED_RETRY_MS = 5 * 60_000;
const SHORTEST_GAP_MS = 100;

/** What chronyd last said. It is replaced whole, so that a reader can tell a change by identity. */
export interface ChronyView {
  readonly reports: Partial<Reports>;
  readonly outcomes: Partial<Record<ReportName, FaultReason | 'ok'>>;
}

export interface PollerOptions {
  readonly intervalMs: number;
  /** The operator has named chronyd's address. */
  readonly expected: boolean;
  config(): ChronyConfig | null;
  /** Takes out of a report what chronyd is wrong to believe. */
  check?(report: DaemonReport): Promise<DaemonReport>;
}

export class ChronyPoller {
  view: ChronyView = { reports: {}, outcomes: {} };
  readonly #transport: Transport;
  readonly #observer: Observer;
  readonly #status: CollectorStatus;
  readonly #options: PollerOptions;
  readonly #dueAt = new Map<ReportName, Instant>();
  /** The reports that have had no news, and when each was last brought up to date. */
  readonly #unchangedAt = new Map<ReportName, Instant>();
  #named: ReturnType<typeof withGivenNames> | null = null;
  /** The updates of the clock that this run of chronyd has been seen to make. */
  #updates = 0;
  #timer: NodeJS.Timeout | null = null;
  #hurried = false;
  #stopped = false;

  constructor(transport: Transport, observer: Observer, status: CollectorStatus, options: PollerOptions) {
    this.#transport = transport;
    this.#observer = observer;
    this.#status = status;
    this.#options = options;
  }

  /** Polls until stopped. Resolves when the first poll has ended, well or badly. */
  async start(): Promise<void> {
    this.#timer = null;
    this.#hurried = false;
    await this.#poll();
    if (!this.#stopped) this.#schedule(this.#hurried ? SHORTEST_GAP_MS : untilNextMultiple(this.#options.intervalMs));
  }

  /** After a jump, what chronyd last said is out of date. */
  hurry(): void {
    if (this.#hurried || this.#stopped) return;
    this.#hurried = true;
    if (this.#timer) this.#schedule(SHORTEST_GAP_MS);
  }

  stop(): Promise<void> {
    this.#stopped = true;
    if (this.#timer) clearTimeout(this.#timer);
    return this.#transport.close();
  }

  #schedule(waitMs: number): void {
    if (this.#timer) clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.start(), waitMs);
  }

  async #poll(): Promise<void> {
    try {
      // One row is the quickest way to learn that it is still silent.
      if (!this.#status.up) await this.#transport.read('tracking');
      const askedAt = this.#observer.now().at;
      const { tracking, sources: listed } = await this.#transport.readCurrent();
      this.#named ??= withGivenNames(this.#transport);
      const sources = listed && withDistinctNames(await this.#named(listed));
      if (tracking.refTimeMs === 0) this.#updates = 0;
      else if (tracking.refTimeMs !== this.view.reports.tracking?.refTimeMs) this.#updates++;
      if (hasNews(this.view.reports, tracking, sources)) this.#unchangedAt.clear();
      this.#keep('sources', sources ?? undefined, sources ? 'ok' : 'not_permitted');
      this.#keep('tracking', tracking, 'ok');
      this.#status.works();
      const told = toDaemonReport(tracking, sources, this.#options.config(), this.#updates);
      const report = (await this.#options.check?.(told)) ?? told;
      this.#observer.observe({ type: 'report', daemon: CHRONYD, askedAt, report });
      await this.#readExtras(askedAt);
    } catch (error) {
      if (this.#stopped) return;
      const fault = toFault(error);
      this.view = { reports: {}, outcomes: { tracking: fault.reason } };
      this.#dueAt.clear();
      [this.#named, this.#updates] = [null, 0];
      this.#status.fails(fault);
      this.#observer.observe({
        type: 'no_report',
        daemon: CHRONYD,
        message: fault.message,
        expected: this.#options.expected,
      });
    }
  }

  async #readExtras(at: Instant): Promise<void> {
    for (const name of EXTRAS) {
      if (this.#stopped || this.#hurried) return;
      if (at < (this.#dueAt.get(name) ?? at)) continue;
      this.#dueAt.set(name, plus(at, EXTRAS_EVERY_MS));
      const unchangedAt = this.#unchangedAt.get(name);
      if (unchangedAt !== undefined) {
        if (name === 'sourcestats') this.#keep(name, carriedOn(this.view.reports.sourcestats, at - unchangedAt), 'ok');
        this.#unchangedAt.set(name, at);
        continue;
      }
      try {
        this.#keep(name, await this.#transport.read(name), 'ok');
        if (MADE_OF_SAMPLES.includes(name)) this.#unchangedAt.set(name, at);
      } catch (error) {
        const { reason } = toFault(error);
        this.#keep(name, undefined, reason);
        // If chronyd has just frozen, each of the rest would wait out its time too.
        if (reason === 'unavailable') return;
        if (reason === 'malformed') this.#status.skipped();
        this.#dueAt.set(name, plus(at, REFUSED_RETRY_MS));
      }
    }
  }

  #keep<Name extends ReportName>(name: Name, report: Reports[Name] | undefined, outcome: FaultReason | 'ok'): void {
    const { reports, outcomes } = this.view;
    this.view = { reports: { ...reports, [name]: report }, outcomes: { ...outcomes, [name]: outcome } };
  }
}

/** Between samples, chronyd only carries each offset on at its source's frequency. */
const carriedOn = (rows: readonly SourceStats[] = [], elapsedMs: number): SourceStats[] =>
  rows.map((row) => ({ ...row, offsetMs: row.offsetMs + (row.frequencyPpm * elapsedMs) / 1e6 }));

function hasNews(before: ChronyView['reports'], tracking: Tracking, sources: readonly Source[] | null): boolean {
  if (!sources || sources.length !== before.sources?.length || tracking.refTimeMs !== before.tracking?.refTimeMs) {
    return true;
  }
  return sources.some(({ name, reach, sample }, index) => {
    const old = before.sources?.[index];
    const isYounger = (sample?.ageMs ?? 0) < (old?.sample?.ageMs ?? 0);
    return name !== old?.name || reach !== old.reach || sample?.measuredMs !== old.sample?.measuredMs || isYounger;
  });
}

/** Two reference clocks can share a name, and each needs its own history and series. */
function withDistinctNames(sources: readonly Source[]): Source[] {
  const seen = new Map<string, number>();
  return sources.map((source) => {
    const count = (seen.get(source.name) ?? 0) + 1;
    seen.set(source.name, count);
    return count === 1 ? source : { ...source, name: `${source.name}#${count}` };
  });
}
