import { printable } from '../base/text/printable.ts';
import { DEFAULT_URL } from '../clients/node/guard/agent-request.ts';
import { collect } from '../tools/audit/archive/collect.ts';
import { type FleetFlags, isFleet, oneAgent } from '../tools/fleet/targets.ts';

export async function runCollect(flags: FleetFlags & { readonly into: string }): Promise<number> {
  const agent = isFleet(flags) ? flags.agent : [oneAgent(flags).agent ?? DEFAULT_URL];
  const collected = await collect(flags.into, { ...flags, agent });
  const { file, head, hosts, lines, unanswered, problems } = collected;
  const summary = `Wrote ${file}, with ${lines} lines from ${hosts} of the agents.\nHead ${head}`;
  console.log(flags.json ? JSON.stringify(collected) : summary);
  const complaints = [
    ...unanswered.map(({ host, error }) => `${host} did not answer: ${error}`),
    ...problems.map((problem) => `the archive is damaged: ${problem}`),
  ];
  for (const complaint of complaints) console.error(`clockwarden: ${printable(complaint, 1000)}`);
  return complaints.length > 0 ? 1 : 0;
}
