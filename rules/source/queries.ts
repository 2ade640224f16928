// PromQL that the rules and the dashboards share. Series are matched with `ignoring`, never with `on`, so that the
// operator's own target labels stay on every result.

/** Writes a series selector, with the operator's matchers and any more. */
export type Select = (metric: string, matchers?: string) => string;

export const selecting =
  (selector: string): Select =>
  (metric, matchers) =>
    `${metric}{${[selector, matchers].filter(Boolean).join(', ')}}`;

/** A counter's rise, where it has risen. VictoriaMetrics would also count all that a new series has when first scraped. */
export const rise = (counter: string, range: string): string =>
  `round(increase(${counter}[${range}])) > 0 and max_over_time(${counter}[${range}]) > min_over_time(${counter}[${range}])`;

/**
 * A host's clock minus Prometheus's. The agent reads its clock at some moment of the scrape, so a lead of up to the
 * scrape's duration proves nothing.
 */
export function skewFromPrometheus(select: Select): string {
  const time = select('clockwarden_time_seconds');
  const lead = `${time} - timestamp(${time})`;
  return `clamp_max(${lead}, 0) + clamp_min(${lead} - ${select('scrape_duration_seconds')}, 0)`;
}

/** That figure, as the rules record it. Over a range, timestamp() takes seconds for a thousand hosts. */
export const SKEW = 'instance:clockwarden_skew_from_prometheus_seconds:least';

/** A source's series, with the label configured_name where the daemon's config names it. */
export const withSourceName = (series: string, info: string): string =>
  `(${series} * ignoring (configured_name, source_state) group_left (configured_name) ${info}
or ignoring (configured_name) ${series})`;
