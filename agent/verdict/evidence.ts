// Which evidence the verdict rests on, and whether it is current.
import type { Daemon, DaemonReport } from './daemon-report.ts';
import type { Moment, VerdictState } from './state.ts';

/** Twice the longest poll among the usual daemons, which is 2048 s. */
const KERNEL_STALE_MS = 2 * 2048_000;
/** Three rounds, and time for the answers. */
const WITNESS_STALE_MS = 200_000;

/** The daemon whose reports count. Until one has answered, it is the first. */
export const followedDaemon = ({ state, policy: { daemons } }: Moment): Daemon | undefined =>
  daemons.find(({ id }) => id === state.lastReport?.daemon) ?? daemons[0];

/** Its latest report, while it answers. */
export function followedReport({ lastReport, links }: VerdictState): DaemonReport | null {
  const link = lastReport && links[lastReport.daemon];
  return link?.status === 'answering' ? link.report : null;
}

export const daemonAnswers = ({ state, policy, now }: Moment): boolean =>
  followedReport(state) !== null && now.at - (state.lastReport?.askedAt ?? 0) <= policy.staleAfterMs;

export const noDaemonAnswers = ({ state, policy }: Moment): boolean =>
  policy.daemons.every(({ id }) => state.links[id]?.status === 'failing');

/** The agent knows which daemon it follows, if any. */
export const hasTriedDaemons = (moment: Moment): boolean =>
  followedReport(moment.state) !== null || noDaemonAnswers(moment);

/** Whether the kernel stands in for a daemon. Once a daemon has answered, its silence is lost evidence instead. */
export const usesKernel = (moment: Moment): boolean =>
  moment.state.lastReport === null && !!moment.state.kernel?.discipline && noDaemonAnswers(moment);

export function isCurrent(moment: Moment): boolean {
  const { state, policy, now } = moment;
  const { evidence, updatedAt, kernel, kernelUpdate, lastReport } = state;
  if (evidence === 'none' || (policy.witnesses.length > 0 && !state.hasAskedWitnesses)) return false;
  if (evidence === 'witness' && now.at - (updatedAt ?? 0) <= WITNESS_STALE_MS) return true;
  if (usesKernel(moment)) {
    return !!kernel?.discipline?.synchronised && !!kernelUpdate && now.at - kernelUpdate.at <= KERNEL_STALE_MS;
  }
  return daemonAnswers(moment) && lastReport?.status === 'synchronised' && lastReport.selection === 'selected';
}
