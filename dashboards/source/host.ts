import { BigValueTextMode } from '@grafana/grafana-foundation-sdk/common';
import {
  AnnotationQueryBuilder,
  DashboardLinkBuilder,
  DashboardLinkType,
} from '@grafana/grafana-foundation-sdk/dashboard';
import { selecting, withSourceName } from '../../rules/source/queries.ts';
import {
  DATA_SOURCE,
  fixedColour,
  graphPanel,
  labelVariable,
  linkTo,
  newDashboard,
  statPanel,
  tablePanel,
  timelinePanel,
  withStateColours,
} from './parts.ts';

const select = selecting('job="$job", instance="$instance"');
const own = (name: string, matchers?: string) => select(`clockwarden_${name}`, matchers);
const [offset, bound] = [own('offset_seconds'), own('error_bound_seconds')];
const worst = own('worst_error_bound_seconds');
/** The bound less the offset is the doubt around it. The kernel gives no offset, so there the band is around 0. */
const bandEdge = (sign: '+' | '-') => `${offset} ${sign} clamp_min(${bound} - abs(${offset}), 0) or 0 ${sign} ${bound}`;
/** A state that was shorter than a pixel must still show. */
const whenSet = (series: string) => `(max_over_time(${series}[$__interval]) or ${series}) == 1`;
const unlined = [fixedColour('blue'), { id: 'custom.lineWidth', value: 0 }];

const panels = [
  withStateColours(
    statPanel({
      title: 'State',
      description: 'ok and holdover are safe; settling, untrusted and unknown are not.',
      unit: 'none',
      thresholds: ['text'],
      width: 6,
      empty: 'no answer',
      queries: { '{{state}}': `${own('state')} == 1` },
    }).textMode(BigValueTextMode.Name),
  ),
  statPanel({
    title: 'Error bound',
    description: 'The most that the clock can be wrong by.',
    unit: 's',
    thresholds: ['green', [0.5, 'yellow'], [1, 'red']],
    width: 6,
    empty: 'not measured',
    queries: { bound },
  }),
  statPanel({
    title: 'Pending correction',
    description: 'What the sources call for, and the time daemon has yet to step or slew. Negative is a rollback.',
    unit: 's',
    thresholds: ['red', [-1, 'yellow'], [1, 'red']],
    width: 6,
    empty: 'none',
    queries: { pending: own('pending_step_seconds') },
  }),
  statPanel({
    title: 'Last step',
    description: "This boot's last step. Negative is a rollback.",
    unit: 's',
    thresholds: ['red', [-1, 'yellow'], [-0.1, 'green'], [0.1, 'yellow']],
    width: 6,
    empty: 'none',
    queries: { step: own('last_step_seconds') },
  }),

  withStateColours(
    timelinePanel({
      title: 'State timeline',
      description: 'A row for each state that the host has been in. A gap in all of them is an agent that was down.',
      unit: 'none',
      thresholds: ['text'],
      width: 24,
      queries: { '{{state}}': whenSet(own('state')) },
    }),
  ),
  timelinePanel({
    title: 'Reasons',
    description: 'The reasons that /healthz gave.',
    unit: 'none',
    thresholds: ['orange'],
    width: 24,
    empty: 'No reasons',
    queries: { '{{reason}}': whenSet(own('reason')) },
  }),

  graphPanel({
    title: 'Offset inside its error band',
    description:
      'Local minus true time: positive is ahead. The true offset lies in the band, and the host is untrusted once the band passes the limit.',
    unit: 's',
    thresholds: ['red', [-1, 'green'], [1, 'red']],
    width: 24,
    queries: { offset, 'at most': bandEdge('+'), 'at least': bandEdge('-') },
  })
    .overrideByName('at most', [
      ...unlined,
      { id: 'custom.fillBelowTo', value: 'at least' },
      { id: 'custom.fillOpacity', value: 20 },
    ])
    .overrideByName('at least', unlined),

  graphPanel({
    title: 'Worst error bound',
    description:
      'The highest bound at any moment of the 5 to 6 minutes before, so one that came and went between two scrapes shows. It leaves out time with no bound.',
    unit: 's',
    thresholds: ['green', [0.1, 'yellow'], [1, 'red']],
    width: 12,
    queries: { 'worst bound': `max_over_time(${worst}[$__interval]) or ${worst}` },
  }).min(0),
  graphPanel({
    title: 'Time within each limit, with no break',
    description:
      'It falls to 0 at an excursion, at a moment with no bound, and when the agent starts. "clockwarden audit" says which it was.',
    unit: 's',
    thresholds: ['green'],
    width: 12,
    queries: { '{{limit}} s': own('within_limit_seconds') },
  }).min(0),

  graphPanel({
    title: 'Slew',
    description:
      'How much faster than true time the clock is being run. Timers and leases are off by as much; 10,000 ppm is 1%.',
    unit: 'ppm',
    thresholds: ['red', [-10_000, 'green'], [10_000, 'red']],
    width: 8,
    queries: { slew: own('slew_ppm') },
  }),
  graphPanel({
    title: 'Holdover',
    description: 'With its sources gone: the time until the host refuses work, and the age of its last sample.',
    unit: 's',
    thresholds: ['green'],
    width: 8,
    queries: {
      'holdover left': own('holdover_remaining_seconds'),
      'age of the last sample': own('sample_age_seconds'),
    },
  }).min(0),
  graphPanel({
    title: 'Offsets of the sources',
    description:
      "The last sample of each, against the time daemon's estimate. If they all leave 0 together, a correction is coming.",
    unit: 's',
    thresholds: ['red', [-1, 'green'], [1, 'red']],
    width: 8,
    queries: {
      '{{source_address}} {{configured_name}}': withSourceName(own('source_offset_seconds'), own('source_info')),
    },
  }),

  tablePanel({
    title: 'Sources',
    description: 'The state of each source, and the share of its last eight polls that were answered.',
    unit: 'percentunit',
    thresholds: ['red', [0.5, 'yellow'], [1, 'green']],
    width: 12,
    empty: 'The time daemon lists no sources',
    queries: {
      reach: `max by (source_address, configured_name, source_state) ${withSourceName(own('source_reach_ratio'), own('source_info'))}`,
    },
  }),
  tablePanel({
    title: 'Config risks',
    description: "Risks in chrony's config. The agent's log gives the file, the line and the fix of each.",
    unit: 'none',
    thresholds: ['yellow'],
    width: 6,
    empty: 'None is reported',
    queries: { '': `max by (code) (${own('config_risk')} == 1)` },
  }),
  tablePanel({
    title: 'Collectors',
    description: '1 if the collector works. "clockwarden status" on the host says why one does not.',
    unit: 'none',
    thresholds: ['red', [1, 'green']],
    width: 6,
    queries: { up: `max by (collector) (${own('collector_up')})` },
  }),
];

/** Marks the minute after each step. It goes by the step's age, so one that a counter would miss shows too. */
function stepAnnotation(name: string, colour: string, size: string, age: string) {
  return new AnnotationQueryBuilder()
    .name(name)
    .datasource(DATA_SOURCE)
    .enable(true)
    .iconColor(colour)
    .step('15s')
    .titleFormat(name)
    .expr(`${size} and (${age} < 60 or min_over_time(${age}[$__interval]) < 60)`);
}

export const host = panels.reduce(
  (board, panel) => board.withPanel(panel),
  newDashboard('host', "One host's clock: its verdict, offset, steps and sources.")
    .withVariable(labelVariable('instance', 'up{job="$job"}'))
    .link(new DashboardLinkBuilder('Fleet').type(DashboardLinkType.Link).url(linkTo('fleet')))
    .annotation(stepAnnotation('Rollback', 'red', own('last_rollback_seconds'), own('last_rollback_age_seconds')))
    .annotation(
      stepAnnotation('Forward step', 'orange', `${own('last_step_seconds')} > 0`, own('last_step_age_seconds')),
    ),
);
