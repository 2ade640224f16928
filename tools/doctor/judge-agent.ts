import type { Health, Liveness } from '../../base/health.ts';
import { formatDuration } from '../../base/text/duration.ts';
import { isWorthANote } from '../../base/text/health.ts';
import { type DoctorFinding, finding, warningIf } from './catalogue.ts';

export function judgeAgent(health: Health, problems: Liveness['problems']): DoctorFinding[] {
  return [
    ...judgeVerdict(health),
    ...judgeReach(health),
    ...problems.filter((problem) => problem && isWorthANote(problem.collector, health)).map(judgeProblem),
  ];
}

/** The agent may be shut out of a daemon that this user can ask. In any other state, its verdict says so. */
function judgeReach({ state, reasons, errorBoundMs }: Health): DoctorFinding[] {
  const reason = state === 'ok' && reasons.find(({ code }) => code === 'daemon_unreachable');
  if (!reason) return [];
  const fix = 'mend what the agent names, and restart it';
  return [finding('daemon_unreachable', warningIf(errorBoundMs === null), `the agent says: ${reason.message}`, fix)];
}

function judgeVerdict({ safe, state, reasons, retryAfterMs, holdoverRemainingMs }: Health): DoctorFinding[] {
  if (state === 'ok') return [];
  const parts = [
    `the agent says that the clock is ${safe ? 'safe' : 'not safe'} (${state})`,
    ...reasons.map(({ message }) => message),
    retryAfterMs && `that lasts at least ${formatDuration(retryAfterMs)} more`,
    holdoverRemainingMs && `it will refuse programs in ${formatDuration(holdoverRemainingMs)}`,
  ];
  const fix =
    state === 'override'
      ? 'when it has served its purpose, run "clockwarden override off"'
      : 'mend the cause, and follow the verdict with "clockwarden status"';
  return [finding('agent_verdict', warningIf(!safe || state === 'holdover'), parts.filter(Boolean).join('; '), fix)];
}

function judgeProblem({ collector, message }: Liveness['problems'][number]): DoctorFinding {
  const fix = "mend what the agent names, or change the agent's flags";
  if (collector === 'journal') return finding('journal_unreadable', 'warning', `the agent says: ${message}`, fix);
  if (collector === 'ptp') return finding('ptp_not_read', 'info', `the agent says: ${message}`, fix);
  if (collector === 'resample') {
    const open =
      "let the agent send UDP to the daemon's servers (under systemd, from port 9723: see clockwarden.socket)";
    return finding('queries_dropped', 'warning', message, `${open}; or start it with --resample off`);
  }
  // Without its store, a restart of the agent forgets a hold-down.
  return finding(
    'collector_down',
    warningIf(collector === 'store' || collector === 'audit'),
    `the agent's ${collector} has a fault: ${message}`,
    fix,
  );
}
