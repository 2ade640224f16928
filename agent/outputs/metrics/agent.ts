import { FAULT_REASONS } from '../../../base/fault.ts';
import { type Family, single } from '../../../base/metric-family.ts';
import { VERSION } from '../../../base/version.ts';
import type { CollectorStatus } from '../../collector-status.ts';

export interface AgentView {
  /** Those that are switched on. */
  readonly collectors: readonly CollectorStatus[];
  readonly usage: { readonly residentBytes: number; readonly cpuSeconds: number };
}

export const AGENT_FAMILIES: readonly Family<AgentView>[] = [
  {
    name: 'clockwarden_collector_up',
    help: '1 if the collector works. One that is switched off, or has nothing to read on this host, has no series.',
    labels: ['collector'],
    // The sentinel is read for this very scrape.
    read: ({ collectors }) => [
      [1, 'sentinel'],
      ...collectors.map(({ name, up }) => [up === null ? null : Number(up), name] as const),
    ],
  },
  {
    name: 'clockwarden_collector_errors_total',
    help: 'Failed attempts, and pieces of input that were skipped.',
    labels: ['collector', 'reason'],
    read: ({ collectors }) =>
      collectors.flatMap(({ name, errors }) => FAULT_REASONS.map((reason) => [errors[reason], name, reason] as const)),
  },
  {
    name: 'clockwarden_build_info',
    help: 'The versions of the agent and of Node.',
    labels: ['version', 'node_version'],
    read: () => [[1, VERSION, process.versions.node]],
  },
  single(
    'clockwarden_process_resident_memory_bytes',
    "The agent's memory, without its children.",
    ({ usage }) => usage.residentBytes,
  ),
  single(
    'clockwarden_process_cpu_seconds_total',
    "The agent's CPU time, without its children.",
    ({ usage }) => usage.cpuSeconds,
  ),
];
