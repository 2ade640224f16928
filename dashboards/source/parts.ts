// What the two dashboards are made of. Every panel must be given a description, a unit and its thresholds.
import * as common from '@grafana/grafana-foundation-sdk/common';
import * as dashboard from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder, PromQueryFormat } from '@grafana/grafana-foundation-sdk/prometheus';
import * as stat from '@grafana/grafana-foundation-sdk/stat';
import * as stateTimeline from '@grafana/grafana-foundation-sdk/statetimeline';
import * as table from '@grafana/grafana-foundation-sdk/table';
import * as timeSeries from '@grafana/grafana-foundation-sdk/timeseries';
import type { State } from '../../base/health.ts';

const UIDS = { fleet: 'clockwarden-fleet', host: 'clockwarden-host' };
/** A Grafana variable. The braces let it stand inside a URL. */
export const variable = (name: string): string => `\${${name}}`;
export const DATA_SOURCE = { type: 'prometheus', uid: variable('datasource') };

const STATE_COLOURS: Readonly<Record<State, string>> = {
  override: 'purple',
  settling: 'orange',
  untrusted: 'red',
  ok: 'green',
  holdover: 'yellow',
  unknown: 'dark-red',
};

export interface PanelSpec {
  readonly title: string;
  readonly description: string;
  readonly unit: string;
  /** The base colour, then each further one with the value at which it begins. */
  readonly thresholds: readonly [string, ...(readonly [number, string])[]];
  /** Of 24. */
  readonly width: number;
  /** By legend. A stat or a table has one. */
  readonly queries: Readonly<Record<string, string>>;
  /** What to show when there is nothing. */
  readonly empty?: string;
}

type AnyPanel = stat.PanelBuilder | table.PanelBuilder | timeSeries.PanelBuilder | stateTimeline.PanelBuilder;

function describe<Panel extends AnyPanel>(
  panel: Panel,
  spec: PanelSpec,
  height: number,
  shape: (query: DataqueryBuilder) => DataqueryBuilder,
): Panel {
  const [base, ...further] = spec.thresholds;
  const steps = [{ value: null, color: base }, ...further.map(([value, color]) => ({ value, color }))];
  const targets = Object.entries(spec.queries).map(([legend, expr], index) =>
    shape(
      new DataqueryBuilder()
        .datasource(DATA_SOURCE)
        .refId(String.fromCharCode(65 + index))
        .expr(expr)
        .legendFormat(legend),
    ),
  );
  panel
    .title(spec.title)
    .description(spec.description)
    .datasource(DATA_SOURCE)
    .targets(targets)
    .unit(spec.unit)
    .thresholds(new dashboard.ThresholdsConfigBuilder().mode(dashboard.ThresholdsMode.Absolute).steps(steps))
    .span(spec.width)
    .height(height);
  if (spec.empty) panel.noValue(spec.empty);
  return panel;
}

export const statPanel = (spec: PanelSpec) =>
  describe(new stat.PanelBuilder(), spec, 4, (query) => query.instant())
    .graphMode(common.BigValueGraphMode.None)
    .colorMode(common.BigValueColorMode.Value)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']));

const legend = (shown: boolean) =>
  new common.VizLegendOptionsBuilder()
    .showLegend(shown)
    .displayMode(common.LegendDisplayMode.List)
    .placement(common.LegendPlacement.Bottom);

export const graphPanel = (spec: PanelSpec) =>
  describe(new timeSeries.PanelBuilder(), spec, 8, (query) => query.range())
    .legend(legend(true))
    .tooltip(
      new common.VizTooltipOptionsBuilder().mode(common.TooltipDisplayMode.Multi).sort(common.SortOrder.Descending),
    )
    .thresholdsStyle(new common.GraphThresholdsStyleConfigBuilder().mode(common.GraphThresholdsStyleMode.Dashed));

export const timelinePanel = (spec: PanelSpec) =>
  describe(new stateTimeline.PanelBuilder(), spec, 6, (query) => query.range())
    .colorScheme(new dashboard.FieldColorBuilder().mode(dashboard.FieldColorModeId.Thresholds))
    .showValue(common.VisibilityMode.Never)
    .mergeValues(true)
    .legend(legend(false));

/** Shows the query's labels as columns. Its legend names the column of values, which is hidden if that is empty. */
export function tablePanel(spec: PanelSpec) {
  const [valueName = ''] = Object.keys(spec.queries);
  const columns = { excludeByName: { Time: true, Value: !valueName }, renameByName: { Value: valueName } };
  return describe(new table.PanelBuilder(), spec, 8, (query) => query.instant().format(PromQueryFormat.Table))
    .withTransformation({ id: 'organize', options: columns })
    .overrideByFieldType('string', [{ id: 'unit', value: 'string' }])
    .overrideByFieldType('number', [{ id: 'custom.cellOptions', value: { type: 'color-text' } }]);
}

export const fixedColour = (fixedColor: string) => ({ id: 'color', value: { mode: 'fixed', fixedColor } });

export function withStateColours<Panel extends AnyPanel>(panel: Panel): Panel {
  for (const [state, colour] of Object.entries(STATE_COLOURS)) panel.overrideByName(state, [fixedColour(colour)]);
  return panel;
}

export const labelVariable = (label: string, series: string) =>
  new dashboard.QueryVariableBuilder(label)
    .datasource(DATA_SOURCE)
    .query(`label_values(${series}, ${label})`)
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
    .sort(dashboard.VariableSort.AlphabeticalAsc);

export const newDashboard = (name: keyof typeof UIDS, description: string) =>
  new dashboard.DashboardBuilder(`clockwarden / ${name === 'fleet' ? 'Fleet' : 'Host'}`)
    .uid(UIDS[name])
    .description(description)
    .tags(['clockwarden'])
    .timezone('utc')
    .time({ from: 'now-3h', to: 'now' })
    .refresh('1m')
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .withVariable(new dashboard.DatasourceVariableBuilder('datasource').label('Data source').type('prometheus'))
    .withVariable(labelVariable('job', 'clockwarden_safe'));

/** The address of a dashboard, with the present data source, job and time range. */
export const linkTo = (name: keyof typeof UIDS): string =>
  `/d/${UIDS[name]}?${['datasource:queryparam', 'job:queryparam', '__url_time_range'].map(variable).join('&')}`;
