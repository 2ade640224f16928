// What Prometheus remembers of the hosts that it has scraped, also of those that are no longer its targets.
import type { Prometheus } from './prometheus.ts';

export interface Range {
  fromMs: number;
  toMs: number;
}

export interface History {
  /** By `instance`: from before its first scrape to after its last, whether it answered or not. */
  readonly stays: ReadonlyMap<string, Range>;
  /** When there was no scrape at all, so that a host could come and go unknown. */
  readonly unseen: Range[];
}

/** A host's last word: at `atMs` it had been within each of these bounds, with no break, for so long. */
export interface Scraped {
  readonly atMs: number;
  readonly within: [boundMs: number, forMs: number][];
}

/** A shorter life is all start-up and shutdown. */
export const SHORTEST_LIFE_MS = 15 * 60_000;
const STEPS = 720;
const EXACT_ENOUGH_MS = 10_000;
const LONGEST_TAIL_MS = 6 * 3600_000;

const selector = ({ job }: Prometheus, host?: string): string =>
  `{job=${JSON.stringify(job)}${host === undefined ? '' : `,instance=${JSON.stringify(host)}`}}`;

/** For each host, the steps in which it was scraped. */
async function scrapesIn(prometheus: Prometheus, { fromMs, toMs }: Range, host?: string) {
  const stepMs = Math.max(1, Math.ceil((toMs - fromMs) / STEPS / 1e3)) * 1e3;
  const series = await prometheus.query('query_range', {
    query: `sum by (instance) (count_over_time(up${selector(prometheus, host)}[${stepMs}ms]))`,
    ...{ start: String((fromMs + stepMs) / 1e3), end: String((toMs + stepMs) / 1e3), step: `${stepMs}ms` },
  });
  const stepEndingAt = (ms: number): Range => ({ fromMs: ms - stepMs, toMs: ms });
  return new Map(
    series.map(({ metric, values }) => [metric.instance ?? '', values.map(([s]) => stepEndingAt(Math.round(s * 1e3)))]),
  );
}

/** It looks back a little further, to tell a host that came at the start of the range from one that was there. */
export async function historyOf(prometheus: Prometheus, { fromMs, toMs }: Range): Promise<History> {
  const startMs = fromMs - SHORTEST_LIFE_MS;
  const scrapes = await scrapesIn(prometheus, { fromMs: startMs, toMs });
  const closer = async (step: Range, host: string) =>
    (step.toMs - step.fromMs > EXACT_ENOUGH_MS && (await scrapesIn(prometheus, step, host)).get(host)) || [step];
  const stays = new Map<string, Range>();
  for (const [host, steps] of scrapes) {
    const [first, last] = [steps[0], steps.at(-1)];
    if (!first || !last) continue;
    const came = first.fromMs > startMs || first.toMs > fromMs ? (await closer(first, host))[0] : first;
    const left = last.toMs < toMs ? (await closer(last, host)).at(-1) : last;
    stays.set(host, { fromMs: (came ?? first).fromMs, toMs: (left ?? last).toMs });
  }

  let seenMs = Math.min(toMs, ...[...stays.values()].map((stay) => stay.fromMs));
  const unseen = [{ fromMs: startMs, toMs: seenMs }];
  const steps = [...new Map([...scrapes.values()].flat().map((step) => [step.toMs, step])).values()];
  for (const step of [...steps.sort((a, b) => a.toMs - b.toMs), { fromMs: toMs, toMs }]) {
    unseen.push({ fromMs: seenMs, toMs: step.fromMs });
    seenMs = step.toMs;
  }
  return { stays, unseen: unseen.filter((range) => range.toMs - range.fromMs >= SHORTEST_LIFE_MS) };
}

/** The end of a host's life is in no record that was collected. Its last scrape, in `range` or just before, speaks for that time. */
export async function lastScrapeOf(prometheus: Prometheus, host: string, range: Range): Promise<Scraped | undefined> {
  const windowMs = Math.max(1, Math.min(LONGEST_TAIL_MS, range.toMs - range.fromMs + SHORTEST_LIFE_MS));
  const series = await prometheus.query('query', {
    query: `clockwarden_within_limit_seconds${selector(prometheus, host)}[${windowMs}ms]`,
    time: String(range.toMs / 1e3),
  });
  const lasts = series.flatMap(({ metric, values }) =>
    values.slice(-1).map(([seconds, value]) => ({ atMs: Math.round(seconds * 1e3), metric, value })),
  );
  const atMs = Math.max(...lasts.map((last) => last.atMs));
  const within = lasts
    .filter((last) => last.atMs === atMs)
    .map(({ metric, value }): [number, number] => [Number(metric.limit) * 1e3, Number(value) * 1e3])
    .filter(([boundMs, forMs]) => Number.isFinite(boundMs + forMs));
  return within.length > 0 ? { atMs, within } : undefined;
}
