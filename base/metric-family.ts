import { Counter, Gauge, Registry } from 'prom-client';

/** A value, then the value of each label. A value that is not known gives no series. */
export type Series = readonly [value: number | null | undefined, ...labels: string[]];

export interface Family<Input> {
  /** A name that ends in _total is a counter; the rest are gauges. */
  readonly name: string;
  readonly help: string;
  readonly labels: readonly string[];
  read(input: Input): readonly Series[];
}

export const single = <Input>(name: string, help: string, read: (input: Input) => Series[0]): Family<Input> => ({
  name,
  help,
  labels: [],
  read: (input) => [[read(input)]],
});

/** A series for each of a fixed list of label values, so that each exists before it first matters. */
export const byLabel = <Input, Value extends string>(
  name: string,
  help: string,
  [label, values]: readonly [string, readonly Value[]],
  read: (input: Input, value: Value) => Series[0] | boolean,
): Family<Input> => ({
  name,
  help,
  labels: [label],
  read: (input) =>
    values.map((value) => {
      const result = read(input, value);
      return [typeof result === 'boolean' ? Number(result) : result, value];
    }),
});

export const seconds = (ms: number | null | undefined): number | null => (typeof ms === 'number' ? ms / 1e3 : null);

function sameSeries(a: readonly Series[], b: readonly Series[]): boolean {
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) {
    const [one, other] = [a[index] ?? [], b[index] ?? []];
    for (let place = 0; place < one.length; place++) if (one[place] !== other[place]) return false;
  }
  return true;
}

/** Renders families as Prometheus text. Most change seldom, so each keeps its text until its series do. */
export function renderer<Input>(families: readonly Family<Input>[]): (input: Input) => Promise<string> {
  const renderers = families.map((family) => {
    let last: { readonly series: readonly Series[]; text: string | Promise<string> } | null = null;
    const render = seriesRenderer(family);
    return (input: Input) => {
      const series = family.read(input);
      if (last && sameSeries(series, last.series)) return last.text;
      const text: Promise<string> = render(series).then((done) => {
        if (last?.text === text) last.text = done;
        return done;
      });
      last = { series, text };
      return text;
    };
  });
  return async (input) => {
    let whole = '';
    for (const text of renderers.map((render) => render(input))) whole += typeof text === 'string' ? text : await text;
    return whole;
  };
}

function seriesRenderer({ name, help, labels: labelNames }: Omit<Family<never>, 'read'>) {
  const registry = new Registry();
  const options = { name, help, labelNames, registers: [registry] };
  const metric = name.endsWith('_total') ? new Counter(options) : new Gauge(options);
  return async (series: readonly Series[]): Promise<string> => {
    metric.reset();
    let isEmpty = true;
    for (const [value, ...labels] of series) {
      if (typeof value !== 'number' || !Number.isFinite(value)) continue;
      isEmpty = false;
      const labelled = Object.fromEntries(labelNames.map((label, index) => [label, labels[index] ?? '']));
      if (metric instanceof Gauge) metric.set(labelled, value);
      else metric.inc(labelled, Math.max(0, value));
    }
    // prom-client would show an unlabelled metric with no value as 0.
    return isEmpty ? '' : `${await registry.getSingleMetricAsString(name)}\n`;
  };
}
