// However many hosts there are, each graph has a fixed number of lines, and each table a limited number of rows.
import {
  StackingConfigBuilder,
  StackingMode,
  TableSortByFieldStateBuilder,
} from '@grafana/grafana-foundation-sdk/common';
import { SKEW, selecting, skewFromPrometheus } from '../../rules/source/queries.ts';
import { jobsRow } from './jobs.ts';
import {
  fixedColour,
  graphPanel,
  labelVariable,
  linkTo,
  newDashboard,
  type PanelSpec,
  statPanel,
  tablePanel,
  variable,
  withStateColours,
} from './parts.ts';

const select = selecting('job="$job", instance=~"$instance"');
const [safe, offset, bound] = ['safe', 'offset_seconds', 'error_bound_seconds'].map((name) =>
  select(`clockwarden_${name}`),
);
const worstBound = select('clockwarden_worst_error_bound_seconds');
const withinLimit = select('clockwarden_within_limit_seconds', 'limit="0.1"');
const skew = skewFromPrometheus(select);
const recordedSkew = select(SKEW);
const recentStep = (matchers?: string) => select('clockwarden_largest_recent_step_seconds', matchers);
/** Programs refuse work where no agent answers, so such a host is not safe. */
const silent = `(${select('up')} unless ${safe})`;
const withReason = (series: string, reason: string) => `label_replace(${series}, "reason", "${reason}", "", "")`;
const unanswered = withReason(`1 + 0 * ${silent}`, 'agent_unreachable');
/** An empty table says that all is well, so it may not be empty for want of hosts. */
const noHosts = withReason(`absent(${select('up')})`, 'no target matches');
const ANY_IS_BAD: PanelSpec['thresholds'] = ['green', [1, 'red']];
const TIME_ERROR: PanelSpec['thresholds'] = ['green', [0.1, 'yellow'], [1, 'red']];
const SIGNED_ERROR: PanelSpec['thresholds'] = ['red', [-1, 'yellow'], [-0.1, 'green'], [0.1, 'yellow'], [1, 'red']];

const headline = (
  title: string,
  description: string,
  unit: string,
  thresholds: PanelSpec['thresholds'],
  query: string,
) => statPanel({ title, description, unit, thresholds, width: 4, queries: { [title]: query } });

function hostTable(spec: PanelSpec) {
  const url = `${linkTo('host')}&var-instance=${variable('__value.text:percentencode')}`;
  return tablePanel(spec)
    .sortBy([new TableSortByFieldStateBuilder().displayName(Object.keys(spec.queries)[0] || 'instance').desc(true)])
    .overrideByName('instance', [{ id: 'links', value: [{ title: 'Open this host', url }] }]);
}

const panels = [
  headline('Hosts', 'Agents that answered the last scrape.', 'none', ['text'], `count(${safe})`),
  headline(
    'Unsafe',
    'Hosts whose /healthz is 503, or whose agent does not answer. Their lock clients start nothing new.',
    'none',
    ANY_IS_BAD,
    `sum(1 - (${safe} or 0 * ${silent}))`,
  ),
  headline(
    'In holdover',
    'Hosts that are still safe, but have lost their time sources.',
    'none',
    ['green', [1, 'yellow']],
    `sum(${select('clockwarden_state', 'state="holdover"')})`,
  ),
  headline('Agents down', 'Targets whose last scrape failed.', 'none', ANY_IS_BAD, `sum(1 - ${select('up')})`),
  headline(
    'Largest rollback',
    'On any host, in the last 10 minutes.',
    's',
    TIME_ERROR,
    `max(${recentStep('direction="backward"')})`,
  ),
  headline(
    'Spread',
    "The fastest host's clock less the slowest, as scrapes show them. It does not depend on their time sources being right.",
    's',
    TIME_ERROR,
    `max(${skew}) - min(${skew})`,
  ),

  hostTable({
    title: 'Which hosts are unsafe, and why',
    description: 'A row for each reason of each unsafe host, up to 200. Click a host to open it.',
    unit: 'none',
    thresholds: ['red'],
    width: 12,
    empty: 'Every host is safe',
    queries: {
      '': `topk(200, max by (instance, state, reason) ((${select('clockwarden_reason')} == 1 and on (instance) ${safe} == 0) * on (instance) group_left (state) (${select('clockwarden_state')} == 1) or ${unanswered})) or ${noHosts}`,
    },
  }),
  graphPanel({
    title: 'Hosts by reason',
    description: 'How many hosts give each reason. One reason on most hosts at once points at a shared time source.',
    unit: 'none',
    thresholds: ['green'],
    width: 12,
    empty: 'No host gives a reason',
    queries: { '{{reason}}': `sum by (reason) (${select('clockwarden_reason')} or ${unanswered}) > 0` },
  }).min(0),

  withStateColours(
    graphPanel({
      title: 'Hosts by state',
      description: 'ok and holdover are safe; settling, untrusted and unknown are not.',
      unit: 'none',
      thresholds: ['green'],
      width: 12,
      queries: { '{{state}}': `sum by (state) (${select('clockwarden_state')})`, 'no answer': `count(${silent})` },
    })
      .stacking(new StackingConfigBuilder().mode(StackingMode.Normal))
      .overrideByName('no answer', [fixedColour('gray')])
      .fillOpacity(60)
      .lineWidth(0)
      .min(0),
  ),
  graphPanel({
    title: 'Error bound',
    description: 'The most that a clock can be wrong by. Past the limit, 1 s by default, a host is untrusted.',
    unit: 's',
    thresholds: ['green', [1, 'red']],
    width: 12,
    queries: {
      worst: `max(${bound})`,
      '99th percentile': `quantile(0.99, ${bound})`,
      median: `quantile(0.5, ${bound})`,
    },
  }).min(0),

  hostTable({
    title: 'Not proved within 100 ms',
    description:
      'Up to 200 hosts that had an excursion or a gap in this time range, with the time since it ended: 0 if it has not, or the agent is down. Nothing between two scrapes escapes it. "clockwarden audit" has the details.',
    unit: 's',
    thresholds: ['red', [1, 'yellow']],
    width: 12,
    empty: 'Every host stayed within 100 ms',
    queries: {
      'within it for': `bottomk(200, (max by (instance) (${withinLimit}) or 0 * max by (instance) (${select('up')})) < $__range_s) or 0 * ${noHosts}`,
    },
  }),
  graphPanel({
    title: 'Worst error bound',
    description:
      'The highest bound of any host at any moment of the 5 to 6 minutes before, so one that came and went between two scrapes shows.',
    unit: 's',
    thresholds: TIME_ERROR,
    width: 12,
    queries: { worst: `max(max_over_time(${worstBound}[$__interval]) or ${worstBound})` },
  }).min(0),

  hostTable({
    title: 'Worst offsets',
    description: 'The 20 hosts that are furthest from their own sources. Positive is ahead.',
    unit: 's',
    thresholds: SIGNED_ERROR,
    width: 12,
    queries: { offset: `max by (instance) (${offset} and topk(20, abs(${offset})))` },
  }),
  graphPanel({
    title: 'Spread between hosts',
    description:
      "Each host's clock minus Prometheus's. Lines that part are hosts that disagree; lines that move together are a shared source, or Prometheus's own clock.",
    unit: 's',
    thresholds: ['red', [-1, 'green'], [1, 'red']],
    width: 12,
    empty: 'This panel needs the clockwarden recording rules',
    queries: {
      'furthest ahead': `max(${recordedSkew})`,
      median: `quantile(0.5, ${recordedSkew})`,
      'furthest behind': `min(${recordedSkew})`,
    },
  }),

  hostTable({
    title: 'Last steps',
    description: 'The 20 hosts that were stepped most recently, if that was in the last day. Negative is a rollback.',
    unit: 's',
    thresholds: SIGNED_ERROR,
    width: 12,
    empty: 'No steps',
    queries: {
      size: `max by (instance) (${select('clockwarden_last_step_seconds')} and bottomk(20, ${select('clockwarden_last_step_age_seconds')} < 86400))`,
    },
  }),
  graphPanel({
    title: 'Hosts that were stepped',
    description:
      'Hosts with a step in the 10 minutes before, by direction. Steps at boot and leap seconds are left out.',
    unit: 'none',
    thresholds: ['green'],
    width: 12,
    queries: { '{{direction}}': `sum by (direction) (${recentStep()} > bool 0)` },
  }).min(0),
];

const hosts = panels.reduce(
  (board, panel) => board.withPanel(panel),
  newDashboard(
    'fleet',
    'Which hosts may be trusted with locks and scheduled jobs, and why the others may not.',
  ).withVariable(
    // "All" is a pattern, or the query would hold the name of every host.
    labelVariable('instance', 'up{job="$job"}')
      .multi(true)
      .includeAll(true)
      .allValue('.*')
      .current({ text: 'All', value: '$__all' }),
  ),
);

export const fleet = hosts.withRow(jobsRow);
