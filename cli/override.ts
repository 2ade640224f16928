import type { Socket } from 'node:net';
import { resolve } from 'node:path';
import {
  LONGEST_NOTE,
  LONGEST_OVERRIDE,
  type OverrideRequest,
  requestOverride,
} from '../agent/store/control-socket.ts';
import { defaultStateFolder, SERVICE_STATE_FOLDER } from '../agent/store/default-folder.ts';
import { connectToHolder } from '../agent/store/instance-lock.ts';
import { errorCode, UsageError } from '../base/errors.ts';
import { type AskFlags, agentAt, NoAgent } from '../tools/agent-client.ts';
import { readDuration } from '../tools/flag-values.ts';
import { describeHealth } from './status.ts';

interface OverrideFlags extends AskFlags {
  readonly for?: string;
  readonly note?: string;
  readonly stateDir?: string;
}

export async function runOverride(mode: OverrideRequest['mode'], flags: OverrideFlags): Promise<number> {
  const lasts = mode === 'safe' || mode === 'unsafe';
  if (lasts && flags.for === undefined) {
    throw new UsageError(`an override always expires; say when, as in "override ${mode} --for 10m"`);
  }
  if (mode === 'accept' && flags.for !== undefined)
    throw new UsageError('"override accept" does not expire; drop --for');
  if ((flags.note?.length ?? 0) > LONGEST_NOTE)
    throw new UsageError(`--note: write at most ${LONGEST_NOTE} characters`);
  const forMs = flags.for === undefined ? 0 : readDuration('--for', flags.for, '1s', LONGEST_OVERRIDE);
  const receipt = await requestOverride(await findAgent(flags), { mode, forMs: lasts ? forMs : 0, note: flags.note });
  if (receipt instanceof Error) {
    throw new UsageError(`the agent did not take the override (${receipt.message}); see whether it is frozen`);
  }

  const health = await agentAt({ ...flags, agent: flags.agent ?? receipt.url ?? undefined })
    .health()
    .catch((error: unknown) => {
      throw error instanceof UsageError ? new UsageError(`the agent took the override, but ${error.message}`) : error;
    });
  console.log(flags.json ? JSON.stringify(health) : describeHealth(health, []));
  if (!receipt.saved) console.error('clockwarden: the agent could not save this, so a restart would undo it');
  const isOverridden = health.state === 'override';
  const shown = lasts ? isOverridden && health.safe === (mode === 'safe') : mode === 'accept' || !isOverridden;
  if (!health.epoch.startsWith(`${receipt.runId}:`)) {
    console.error('clockwarden: the override went to another agent than this one; check --agent and --state-dir');
    return 1;
  }
  if (!shown) console.error('clockwarden: /healthz does not show the override; a step cancels "override safe"');
  return shown ? 0 : 1;
}

async function findAgent(flags: OverrideFlags): Promise<Socket> {
  const folders = await candidateFolders(flags);
  for (const folder of folders) {
    try {
      const socket = await connectToHolder(folder);
      if (socket) return socket;
    } catch (error) {
      if (errorCode(error) !== 'EACCES') continue;
      throw new UsageError(`you may not use the state folder ${folder}; run this as the agent's user, or with sudo`);
    }
  }
  throw new UsageError(
    `no agent is running on ${folders.join(' or ')}; start one, or name its folder with --state-dir`,
  );
}

async function candidateFolders(flags: OverrideFlags): Promise<string[]> {
  if (flags.stateDir) return [resolve(flags.stateDir)];
  try {
    const { stateDir } = await agentAt(flags).liveness();
    if (stateDir) return [stateDir];
  } catch (error) {
    if (flags.agent || !(error instanceof NoAgent)) throw error;
  }
  // The usual folders could belong to another agent than the one that was named.
  if (flags.agent) throw new UsageError("run this on the agent's host, with a loopback --agent or with --state-dir");
  return [...new Set([defaultStateFolder(), SERVICE_STATE_FOLDER])];
}
