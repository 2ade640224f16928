import { StoreError, withoutSecrets } from '../errors.ts';
import { inTime, pause } from '../waiting.ts';
import { newOwner, type Owner } from './owner.ts';
import { type Gate, type GateLease, gateHeld, type StoredDocument, update } from './store.ts';

interface GateFile {
  readonly version: 1;
  readonly token: number;
  readonly owner: Owner;
}

const LOCAL_POLL_MS = 200;
const ignore = () => {};

/** On one host nothing expires: the gate is held for exactly as long as its holder's process shows that it lives. */
export const fileGate =
  (document: StoredDocument, name: string, diskMs = 10_000): Gate =>
  async (waitMs = 0) => {
    const entering = enter(document);
    const lease = await inTime(diskMs, entering).catch((error: unknown) => {
      // One that is granted late would shut out everyone, this process too, for as long as it lives.
      entering.then((late) => late?.release()).catch(() => {});
      throw new StoreError(`the gate ${name}: ${withoutSecrets(error)}`);
    });
    if (!lease) await pause(Math.min(waitMs, LOCAL_POLL_MS));
    return lease ?? gateHeld(`${name} is held by another`);
  };

async function enter(document: StoredDocument): Promise<GateLease | null> {
  const owner = newOwner();
  const { end } = await document.stayAlive(owner);
  const release = () => end().then(ignore, ignore);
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
  return token === null ? null : { token, signal: new AbortController().signal, release };
}
