import type { AlertName } from './alerts.ts';

export const OUR_LABEL = { service: 'clockwarden' };
const OURS = `service="${OUR_LABEL.service}"`;

const OF_A_WRONG_CLOCK: AlertName[] = [
  'ClockUnsafeTooLong',
  'ClockErrorBoundHigh',
  'ClockLongSlew',
  'ClockHostsDisagree',
];

/**
 * What each cause explains on its own host. No page is silenced by a warning, nothing silences a rollback, and lost
 * sources do not silence the news that the host is about to refuse work, or has begun to.
 */
const ON_THE_HOST: Partial<Record<AlertName, readonly AlertName[]>> = {
  ClockRollback: [
    ...OF_A_WRONG_CLOCK,
    'ClockCorrectionPending',
    'ClockSmallRollback',
    'ClockForwardStep',
    'ClockRepeatedSteps',
  ],
  ClockCorrectionPending: [...OF_A_WRONG_CLOCK, 'ClockSourcesLost'],
  ClockNeverSynchronised: ['ClockUnsafeTooLong', 'ClockTooFewSources', 'ClockHostsDisagree'],
  ClockTimeImplausible: [...OF_A_WRONG_CLOCK, 'ClockForwardStep'],
  ClockChronydDown: ['ClockErrorBoundHigh'],
  ClockDaemonDown: ['ClockErrorBoundHigh'],
  ClockSourcesLost: ['ClockErrorBoundHigh', 'ClockTooFewSources'],
  ClockReferenceLost: ['ClockTooFewSources'],
  ClockUnsafeTooLong: ['ClockErrorBoundHigh', 'ClockHostsDisagree'],
  ClockOftenUnsafe: ['ClockErrorBoundHigh'],
};

/** What each explains anywhere in its job. */
const IN_THE_JOB: Partial<Record<AlertName, readonly AlertName[]>> = {
  ClockRollback: ['ClockDisagreesWithPrometheus'],
  ClockFleetRefusing: ['ClockUnsafeTooLong', 'ClockErrorBoundHigh', 'ClockLongSlew'],
};

const inhibiting = (causes: typeof ON_THE_HOST, equal: readonly string[]) =>
  Object.entries(causes).map(([cause, symptoms]) => ({
    source_matchers: [OURS, `alertname="${cause}"`],
    target_matchers: [OURS, `alertname=~"${symptoms.join('|')}"`],
    equal,
  }));

export const INHIBIT_RULES = [...inhibiting(ON_THE_HOST, ['job', 'instance']), ...inhibiting(IN_THE_JOB, ['job'])];

export const ROUTES = [
  {
    matchers: [OURS],
    receiver: 'clockwarden-ticket',
    // Not by instance: a bad upstream hits every host at once.
    group_by: ['alertname', 'job'],
    // Longer than a page's wait, so that a cause is there before its symptoms are sent.
    group_wait: '1m',
    group_interval: '5m',
    repeat_interval: '12h',
    routes: [
      { matchers: ['severity="critical"'], receiver: 'clockwarden-page', group_wait: '15s', repeat_interval: '4h' },
    ],
  },
];

export const WHOLE_CONFIG = {
  route: { receiver: 'clockwarden-ticket', routes: ROUTES },
  inhibit_rules: INHIBIT_RULES,
  receivers: ['page', 'ticket'].map((name) => ({
    name: `clockwarden-${name}`,
    webhook_configs: [{ url: `http://127.0.0.1:5001/${name}` }],
  })),
};
