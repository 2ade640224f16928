import { UsageError } from '../../base/errors.ts';
import { printable } from '../../base/text/printable.ts';
import { type AskFlags, agentAt, credentialsOf } from '../agent-client.ts';
import type { Target } from './targets.ts';

/** Well under the usual limit of 1,024 open files. */
const AT_ONCE = 128;

export type Agent = ReturnType<typeof agentAt>;
export type Unanswered = Target & { readonly error: string };

export interface Asked<Answer, Own extends Target = Target> {
  readonly answered: (Own & Answer)[];
  readonly unanswered: (Own & Unanswered)[];
}

export const byName = (a: Target, b: Target): number => NAMES.compare(a.host, b.host);
const NAMES = new Intl.Collator('en', { numeric: true });

/** One agent's failure costs only its own answer. Both lists are in the order of the hosts' names. */
export async function askAll<Answer, Own extends Target = Target>(
  targets: readonly Own[],
  flags: Omit<AskFlags, 'agent'>,
  ask: (agent: Agent, target: Own) => Promise<Answer>,
): Promise<Asked<Answer, Own>> {
  const credentials = credentialsOf(flags);
  const { answered, unanswered }: Asked<Answer, Own> = { answered: [], unanswered: [] };
  const queue = targets.values();
  async function work() {
    for (const target of queue) {
      try {
        answered.push({ ...target, ...(await ask(agentAt({ agent: target.url }, credentials), target)) });
      } catch (error) {
        if (!(error instanceof UsageError)) throw error;
        unanswered.push({ ...target, error: printable(error.message) });
      }
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return { answered: answered.sort(byName), unanswered: unanswered.sort(byName) };
}
