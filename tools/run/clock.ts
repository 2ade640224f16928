// Who says that this host's clock is safe: the agent, or with --clock store the store.
import { errorMessage, UsageError } from '../../base/errors.ts';
import { readSmallFile, readToken } from '../../base/small-file.ts';
import { StoreError } from '../../clients/node/errors.ts';
import { ClockGuard } from '../../clients/node/guard/clock-guard.ts';
import { hasNoAgent, type JobClock, StoreClock } from '../../clients/node/jobs/store-clock.ts';
import { inTime } from '../../clients/node/waiting.ts';
import { parseUrl } from '../agent-client.ts';
import { type OpenStore, STORE_MS } from '../store/open.ts';
import type { RunFlags } from './settings.ts';

export async function openClock(
  { clock, agent, tokenFile, caFile }: RunFlags,
  maxErrorMs: number | undefined,
  opening: Promise<OpenStore>,
): Promise<JobClock> {
  if (clock === 'store') return storeClock(await opening, maxErrorMs);
  if (agent !== undefined) parseUrl(agent);
  const token = tokenFile === undefined ? undefined : readToken(tokenFile);
  const ca = caFile === undefined ? undefined : readSmallFile('--ca-file', caFile);
  return ClockGuard.connect({ url: agent, token, ca, maxErrorMs });
}

function storeClock({ store: { timeMs }, describeFailure }: OpenStore, maxErrorMs: number | undefined): JobClock {
  if (!timeMs) throw new UsageError('--clock store needs --store, since a folder has no clock to compare with');
  const fail = (error: unknown) => Promise.reject(new StoreError(describeFailure(errorMessage(error))));
  return new StoreClock(() => inTime(STORE_MS, timeMs()).catch(fail), maxErrorMs);
}

/** What ends a message about a wait, where no agent has answered. */
export const waysOut = (clock: JobClock): string =>
  hasNoAgent(clock.check())
    ? "; install the agent on this host, or give --clock store to check this host's clock against the store's"
    : '';
