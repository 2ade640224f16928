// Which evidence the verdict rests on, and whether it is current.
import type { Instant } from '../../base/clocks.ts';
import type { Daemon, DaemonReport } from './daemon-report.ts';
import type { Measurement, Policy, VerdictState } from './state.ts';

/** Twice the longest poll among the usual daemons, which is 2048 s. */
const KERNEL_STALE_MS = 2 * 2048_000;
/** Three rounds, and time for the answers. */
const WITNESS_STALE_MS = 200_000;

/** The daemon whose reports count. Until one has answered, it is the first. */
export const followedDaemon = (state: VerdictState, { daemons }: Policy): Daemon | undefined =>
  daemons.find(({ id }) => id === state.lastReport?.daemon) ?? daemons[0];

/** Its latest report, while it answers. */
export function followedReport({ lastReport, links }: VerdictState): DaemonReport | null {
  const link = lastReport && links[lastReport.daemon];
  return link?.status === 'answering' ? link.report : null;
}

export const daemonAnswers = (state: VerdictState, policy: Policy, at: Instant): boolean =>
  followedReport(state) !== null && at - (state.lastReport?.askedAt ?? 0) <= policy.staleAfterMs;

export const daemonMeasures = (state: VerdictState, policy: Policy, at: Instant): boolean =>
  daemonAnswers(state, policy, at) && state.lastReport?.status === 'synchronised';

export const noDaemonAnswers = ({ links }: VerdictState, { daemons }: Policy): boolean =>
  daemons.every(({ id }) => links[id]?.status === 'failing');

/** Whether the kernel stands in for a daemon. Once a daemon has answered, its silence is lost evidence instead. */
export const usesKernel = (state: VerdictState, policy: Policy): boolean =>
  state.lastReport === null && !!state.kernel?.discipline && noDaemonAnswers(state, policy);

export function kernelMeasures(state: VerdictState, policy: Policy, at: Instant): boolean {
  const measurement = lastMeasurementBy(state, 'kernel');
  if (!measurement || !usesKernel(state, policy)) return false;
  return !!state.kernel?.discipline?.synchronised && at - measurement.updatedAt <= KERNEL_STALE_MS;
}

export const isWitnessed = ({ measurements: [measurement] }: VerdictState, at: Instant): boolean =>
  measurement?.evidence === 'witness' && at - measurement.updatedAt <= WITNESS_STALE_MS;

export function isCurrent(state: VerdictState, policy: Policy, at: Instant): boolean {
  if (isWitnessed(state, at)) return true;
  if (usesKernel(state, policy)) return kernelMeasures(state, policy, at);
  return daemonMeasures(state, policy, at) && state.lastReport?.selection === 'selected';
}

export const lastMeasurementBy = (state: VerdictState, evidence: Measurement['evidence']): Measurement | undefined =>
  state.measurements.find((measurement) => measurement.evidence === evidence);

export function putInForce(state: VerdictState, measurement: Measurement): void {
  state.measurements = [measurement, ...state.measurements.filter(({ evidence }) => evidence !== measurement.evidence)];
}
