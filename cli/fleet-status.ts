import type { Health } from '../base/health.ts';
import { instant } from '../base/instant.ts';
import { formatDuration, formatOffset } from '../base/text/duration.ts';
import { formatTable } from '../base/text/table.ts';
import { pause } from '../clients/node/waiting.ts';
import { askAll } from '../tools/fleet/ask-all.ts';
import { type FleetFlags, readTargets } from '../tools/fleet/targets.ts';

const POLL_MS = 1000;

const rank = ({ safe, state }: Health): number => (safe ? Number(state !== 'ok') : 2);
const boundOf = ({ errorBoundMs }: Health): number => errorBoundMs ?? Number.MAX_VALUE;

/** A row for each host, the worst first. It waits until `deadline` for all of them to be safe at once. */
export async function runFleetStatus(flags: FleetFlags, deadline: number): Promise<number> {
  const targets = await readTargets(flags);
  for (;;) {
    const { answered, unanswered } = await askAll(targets, flags, async (agent) => ({ health: await agent.health() }));
    const safeHosts = answered.filter(({ health }) => health.safe).length;
    const safe = safeHosts === targets.length;
    if (!safe && instant() < deadline) {
      await pause(Math.min(POLL_MS, deadline - instant()));
      continue;
    }

    const hosts = answered.sort(({ health: a }, { health: b }) => rank(b) - rank(a) || boundOf(b) - boundOf(a));
    const table = formatTable([
      ['HOST', 'VERDICT', 'STATE', 'BOUND', 'OFFSET', 'WHY'],
      ...unanswered.map(({ host, error }) => [host, 'NO ANSWER', '-', '-', '-', error]),
      ...hosts.map(({ host, health }) => [host, ...cellsOf(health)]),
    ]);
    const sum = `${safeHosts} safe, ${answered.length - safeHosts} not safe, ${unanswered.length} did not answer.`;
    console.log(flags.json ? JSON.stringify({ safe, hosts, unanswered }) : `${table}\n\n${sum}`);
    return safe ? 0 : 1;
  }
}

const cellsOf = ({ safe, state, errorBoundMs, offsetMs, reasons }: Health): string[] => [
  safe ? 'SAFE' : 'NOT SAFE',
  state,
  errorBoundMs === null ? '-' : formatDuration(errorBoundMs),
  offsetMs === null ? '-' : formatOffset(offsetMs),
  reasons[0]?.message ?? '',
];
