import { CORRECTION_DETAILS, STEP_DETAILS } from './details.ts';
import { COUNT, type Group, HOST, TIME } from './group.ts';
import { rise, type Select } from './queries.ts';
import type { Threshold } from './thresholds.ts';

const RECENT_STEP = 'instance_direction:clockwarden_largest_recent_step_seconds:max2m';

/**
 * These read gauges that the agent keeps across restarts. A counter's increase would miss a step that came before the
 * first scrape, or while the agent was down.
 */
export function stepRules(select: Select, threshold: Threshold) {
  // The window bridges a failed scrape, or a restart of the agent.
  const recent = (name: string, matchers?: string) => `max_over_time(${select(`clockwarden_${name}`, matchers)}[2m])`;
  const largest = (matchers?: string) => recent('largest_recent_step_seconds', matchers);
  // Alertmanager tells only of a new alert, so each step is one. The rules may be newer than an agent, which names none.
  function steps(direction: string): string {
    const [each, ofAll] = [
      recent('recent_step_seconds', `direction="${direction}"`),
      largest(`direction="${direction}"`),
    ];
    return `(${each}\nor ${ofAll}\nunless ignoring (event) ${each}) > 0`;
  }
  // A step can be measured a fraction of a millisecond short.
  const size = (name: 'rollback' | 'step') => `-0.0005 + ${threshold(name)}`;
  const offset = select('clockwarden_offset_seconds');
  return {
    interval: '15s',
    records: { [RECENT_STEP]: largest() },
    alerts: {
      ClockRollback: {
        expr: `${steps('backward')} >= ${size('rollback')}`,
        severity: 'critical',
        summary: `The clock of ${HOST} was stepped back ${TIME}${STEP_DETAILS}`,
      },
      ClockSmallRollback: {
        expr: `${steps('backward')} >= ${size('step')}\n< ${size('rollback')}`,
        severity: 'warning',
        summary: `The clock of ${HOST} was stepped back ${TIME}${STEP_DETAILS}`,
      },
      ClockForwardStep: {
        expr: `${steps('forward')} >= ${size('step')}`,
        severity: 'warning',
        summary: `The clock of ${HOST} was stepped forward ${TIME}${STEP_DETAILS}`,
      },
      ClockRepeatedSteps: {
        // The second half leaves out the steps of a boot.
        expr: `sum without (direction) (${rise(select('clockwarden_steps_total'), '30m')}) >= 3
and ignoring (direction) ${largest()} > 0`,
        severity: 'warning',
        summary: `The clock of ${HOST} was stepped ${COUNT} times in 30 minutes`,
      },
      ClockCorrectionPending: {
        // The clock is surely wrong, and not only unproved, when the offset is most of the bound. That lasts through a slew.
        expr: `-${offset} and abs(${offset}) > ${select('clockwarden_error_bound_seconds')} / 2
and ignoring (reason) ${select('clockwarden_reason', 'reason=~"correction_pending|error_bound_exceeded"')} == 1`,
        // At boot, chronyd makes its correction within seconds.
        for: '30s',
        severity: 'critical',
        summary: `The time sources of ${HOST} call for a correction of ${TIME}, ${CORRECTION_DETAILS}`,
      },
    },
  } satisfies Group;
}
