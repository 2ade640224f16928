import type { Health, Liveness } from '../base/health.ts';
import { instant } from '../base/instant.ts';
import { healthDetails, MEANINGS, sourceLabel } from '../base/text/health.ts';
import { printable } from '../base/text/printable.ts';
import { pause } from '../clients/node/waiting.ts';
import { agentAt, NoAgent } from '../tools/agent-client.ts';
import { readDuration } from '../tools/flag-values.ts';
import { type FleetFlags, isFleet, oneAgent } from '../tools/fleet/targets.ts';

const POLL_MS = 200;

export async function runStatus(flags: FleetFlags & { readonly wait?: string }): Promise<number> {
  const deadline = instant() + readDuration('--wait', flags.wait ?? '0s', '0s', '365d');
  if (isFleet(flags)) return (await import('./fleet-status.ts')).runFleetStatus(flags, deadline);
  const agent = agentAt(oneAgent(flags));
  const ask = () =>
    agent.health().catch((error: unknown) => (error instanceof NoAgent ? error : Promise.reject(error)));
  let answer = await ask();
  while ((answer instanceof NoAgent || !answer.safe) && instant() < deadline) {
    await pause(Math.min(POLL_MS, deadline - instant()));
    answer = await ask();
  }

  if (answer instanceof NoAgent) {
    const reasons = [{ code: 'agent_unreachable', message: answer.message }];
    if (flags.json) console.log(JSON.stringify({ safe: false, state: 'unknown', reasons }));
    console.error(`clockwarden: ${printable(answer.message)}`);
    return 1;
  }
  if (flags.json) console.log(JSON.stringify(answer));
  else {
    const liveness = await agent.liveness().catch(() => null);
    console.log(describeHealth(answer, liveness?.problems ?? [], liveness?.sources));
  }
  return answer.safe ? 0 : 1;
}

export function describeHealth(
  health: Health,
  problems: Liveness['problems'],
  sources: Liveness['sources'] = [],
): string {
  const { safe, state } = health;
  const rows = [
    [safe ? 'SAFE' : 'NOT SAFE', `${state}: ${MEANINGS[state]}`] as const,
    ...healthDetails(health, problems),
    ...sources.map((one) => ['Source', `${sourceLabel(one)}${one.isFollowed ? ', followed' : ''}`] as const),
  ];
  return rows.map(([label, text]) => `${label.padEnd(10)} ${printable(text, 500)}`).join('\n');
}
