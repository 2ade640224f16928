import type { Now } from '../../../base/clocks.ts';
import { CAUSES, EVIDENCE_NAMES, type Health, REASON_CODES, STATES } from '../../../base/health.ts';
import { byLabel, type Family, seconds, single } from '../../../base/metric-family.ts';
import type { Timeline } from '../../timeline/state.ts';
import type { Policy, VerdictState } from '../../verdict/state.ts';
import type { Counts } from './counts.ts';

export interface VerdictView {
  readonly now: Now;
  readonly health: Health;
  readonly state: VerdictState;
  readonly timeline: Timeline;
  readonly policy: Policy;
  readonly counts: Counts;
  /** The sum of the steps since the agent started. */
  readonly skewMs: number;
}

const DIRECTIONS = ['backward', 'forward'] as const;
const RECENT_MS = 10 * 60_000;

/**
 * The steps that no later one has matched, largest first. So for any size, the last step that reached it is here, and a
 * clock that is stepped all the time still has few. A clock is expected to be stepped at boot, and a leap second is no fault.
 */
function recentSteps({ timeline, now }: VerdictView, direction: (typeof DIRECTIONS)[number]) {
  const since = Math.max(timeline.firstOkAt ?? Number.POSITIVE_INFINITY, now.at - RECENT_MS);
  const sign = direction === 'backward' ? -1 : 1;
  return timeline.steps
    .filter(({ at, event }) => at >= since && event.cause !== 'leap_second' && sign * event.sizeMs > 0)
    .map(({ at, event }) => ({ ...event, direction, sizeMs: sign * event.sizeMs, ageMs: Math.round(now.at - at) }))
    .filter(({ sizeMs }, index, all) => all.slice(index + 1).every((later) => later.sizeMs < sizeMs));
}
const inBothDirections = (view: VerdictView) => DIRECTIONS.flatMap((direction) => recentSteps(view, direction));

const ms = (name: string, help: string, read: (view: VerdictView) => number | null | undefined) =>
  single<VerdictView>(`clockwarden_${name}`, help, (view) => seconds(read(view)));

export const VERDICT_FAMILIES: readonly Family<VerdictView>[] = [
  single('clockwarden_safe', '1 while /healthz answers 200.', ({ health }) => Number(health.safe)),
  byLabel(
    'clockwarden_state',
    '1 for the current state.',
    ['state', STATES],
    ({ health }, state) => health.state === state,
  ),
  byLabel(
    'clockwarden_reason',
    '1 for each reason that /healthz gives.',
    ['reason', REASON_CODES],
    ({ health }, code) => health.reasons.some((reason) => reason.code === code),
  ),
  byLabel(
    'clockwarden_evidence',
    '1 for what the verdict rests on.',
    ['evidence', EVIDENCE_NAMES],
    ({ health }, evidence) => health.evidence === evidence,
  ),

  ms('offset_seconds', 'Local minus true time: positive is ahead.', ({ health }) => health.offsetMs),
  ms('error_bound_seconds', 'The most that the clock can be wrong by.', ({ health }) => health.errorBoundMs),
  ms('max_error_seconds', 'The bound above which the clock is untrusted.', ({ policy }) => policy.maxErrorMs),
  single('clockwarden_slew_ppm', 'How much faster than true time the clock is run.', ({ health }) => health.slewPpm),
  ms('leap_slew_seconds', 'While a leap second is slewed, what is left of it.', ({ state }) => state.leap?.slewingMs),
  ms('sample_age_seconds', 'The time since a daemon last updated the clock.', ({ health }) => health.sampleAgeMs),
  ms(
    'pending_step_seconds',
    'The correction that the sources call for: negative is a rollback.',
    ({ health }) => health.pendingStepMs,
  ),
  ms(
    'holdover_remaining_seconds',
    'In holdover, the time until the bound passes the limit.',
    ({ health }) => health.holdoverRemainingMs,
  ),
  ms(
    'retry_after_seconds',
    'The time until the hold-down, or an override that refuses, ends.',
    ({ health }) => health.retryAfterMs,
  ),
  ms(
    'sentinel_skew_seconds',
    'How far steps have moved the wall clock since the agent started.',
    (view) => view.skewMs,
  ),
  ms('time_seconds', 'The wall clock at this scrape, as Unix time.', ({ now }) => now.wallMs),

  byLabel(
    'clockwarden_steps_total',
    'Steps of 5 ms or more, counted at once.',
    ['direction', DIRECTIONS],
    ({ counts }, direction) => counts.steps[direction],
  ),
  byLabel(
    'clockwarden_step_causes_total',
    'Steps, counted once their cause is known or after 5 s.',
    ['cause', CAUSES],
    ({ counts }, cause) => counts.causes[cause] ?? 0,
  ),
  ms('rollback_seconds_total', 'The sum of all backward steps, leap seconds apart.', ({ counts }) => counts.rollbackMs),
  ms('last_step_seconds', "This boot's last step: negative is a rollback.", ({ health }) => health.lastStep?.sizeMs),
  ms('last_step_age_seconds', 'The time since that step.', ({ health }) => health.lastStep?.ageMs),
  ms(
    'last_rollback_seconds',
    "The size of this boot's last backward step, as a positive number.",
    ({ timeline }) => timeline.lastRollback && -timeline.lastRollback.sizeMs,
  ),
  ms(
    'last_rollback_age_seconds',
    'The time since that rollback.',
    ({ timeline, now }) => timeline.lastRollback && Math.round(now.at - timeline.lastRollback.at),
  ),
  byLabel(
    'clockwarden_largest_recent_step_seconds',
    "The largest step of the last 10 minutes, as a positive number. Leap seconds, and steps before this boot's first ok, are left out.",
    ['direction', DIRECTIONS],
    (view, direction) => seconds(recentSteps(view, direction)[0]?.sizeMs ?? 0),
  ),
  {
    name: 'clockwarden_largest_recent_step_age_seconds',
    help: 'The time since that step, with its cause.',
    labels: ['direction', 'cause'],
    read: (view) =>
      DIRECTIONS.map((direction) => {
        const [step] = recentSteps(view, direction);
        return [seconds(step?.ageMs), direction, step?.cause ?? ''];
      }),
  },
  {
    name: 'clockwarden_recent_step_seconds',
    help: 'Each of those steps that no later one has matched in size, by its id in /events.',
    labels: ['direction', 'event'],
    read: (view) => inBothDirections(view).map(({ sizeMs, direction, id }) => [seconds(sizeMs), direction, `${id}`]),
  },
  {
    name: 'clockwarden_recent_step_age_seconds',
    help: 'The time since each, with its cause.',
    labels: ['event', 'cause'],
    read: (view) => inBothDirections(view).map(({ ageMs, id, cause }) => [seconds(ageMs), `${id}`, cause]),
  },
  single(
    'clockwarden_clock_sets_total',
    'Times that the clock was set, with a net change under 5 ms.',
    ({ counts }) => counts.kinds.clock_set ?? 0,
  ),
  single('clockwarden_slews_total', 'Large corrections made by slewing.', ({ counts }) => counts.kinds.slew ?? 0),
  single('clockwarden_resumes_total', 'Resumes from suspend.', ({ counts }) => counts.kinds.resume ?? 0),
  single(
    'clockwarden_pauses_total',
    'Pauses of the machine, as the hardware clock showed them.',
    ({ counts }) => counts.kinds.pause ?? 0,
  ),
  ms('host_uptime_seconds', 'The time since boot.', ({ now }) => Math.round(now.at)),
];
