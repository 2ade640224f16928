import { StoreError, withoutSecrets } from '../../clients/node/errors.ts';
import type { ClockCheck } from '../../clients/node/guard/verdict.ts';
import { fileDocument, folderOf } from '../../clients/node/jobs/file-store.ts';
import { newOwner, type Owner } from '../../clients/node/jobs/owner.ts';
import { type StoredDocument, update } from '../../clients/node/jobs/store.ts';
import { inTime, pause } from '../../clients/node/waiting.ts';
import type { OpenStore } from '../store/open.ts';

/** The right to run, which one job has at a time. */
export interface GateLease {
  readonly token: number;
  /** Aborts once another job may get in. */
  readonly signal: AbortSignal;
  /** Resolves to why it had been lost, if it had. */
  release(): Promise<unknown>;
}

/** Resolves to a lease, or to why there is none. It may wait for up to `waitMs`. */
export type Gate = (waitMs: number) => Promise<GateLease | string>;

export async function openGate({ gates }: OpenStore, name: string, ttlMs: number, clock: ClockCheck): Promise<Gate> {
  if ('stateDir' in gates) return localGate(fileDocument(folderOf(gates.stateDir, 'gates', name)), name);
  const locks = new (await import('../../clients/node/locks/locks.ts')).Locks({ ...gates, clock });
  return async (waitMs) => {
    const result = await locks.acquire(name, { ttlMs, waitMs });
    if (result.acquired) return result.lease;
    if (result.reason === 'store_unavailable') throw new StoreError(result.message.replace(/^.*?: /, ''));
    return result.message;
  };
}

interface GateFile {
  readonly version: 1;
  readonly token: number;
  readonly owner: Owner;
}

const LOCAL_POLL_MS = 200;

/** On one host nothing expires: the gate is held for exactly as long as its holder's process shows that it lives. */
export const localGate =
  (document: StoredDocument, name: string, diskMs = 10_000): Gate =>
  async (waitMs) => {
    const entering = enter(document);
    const lease = await inTime(diskMs, entering).catch((error: unknown) => {
      // One that is granted late would shut out everyone, this process too, for as long as it lives.
      entering.then((late) => late?.release()).catch(() => {});
      throw new StoreError(`the gate ${name}: ${withoutSecrets(error)}`);
    });
    if (!lease) await pause(Math.min(waitMs, LOCAL_POLL_MS));
    return lease ?? `${name} is held by another`;
  };

async function enter(document: StoredDocument): Promise<GateLease | null> {
  const owner = newOwner();
  const { end } = await document.stayAlive(owner);
  let token: number | null = null;
  try {
    await update(document, async ({ text }) => {
      const last: GateFile | null = text === null ? null : JSON.parse(text);
      if (last && (last.version !== 1 || !Number.isSafeInteger(last.token)))
        throw new Error('its file is damaged, or newer than this release');
      if (last?.owner.id === owner.id) token = last.token;
      if (last && (token !== null || (await document.lifeOf(last.owner)))) return null;
      return JSON.stringify({ version: 1, token: (last?.token ?? 0) + 1, owner } satisfies GateFile);
    });
  } finally {
    if (token === null) await end();
  }
  return token === null ? null : { token, signal: new AbortController().signal, release: end };
}
