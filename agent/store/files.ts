import { randomUUID } from 'node:crypto';
import { readFile, rename, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { errorCode, UsageError } from '../../base/errors.ts';
import { syncFolder, writeDurably } from '../../base/files.ts';

/** Several times what the agent writes at its limits. */
const MAX_FILE_BYTES = 64 << 20;

/** Null if there is no such file, and an Error if it is too large to be ours. */
export async function readStored(path: string): Promise<string | Error | null> {
  try {
    if ((await stat(path)).size > MAX_FILE_BYTES) return new Error('it is over the limit of 64 MiB');
    return await readFile(path, 'utf8');
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return null;
    // It may hold a running hold-down, so starting without it could call a bad clock safe.
    throw new UsageError(`cannot read ${path} (${errorCode(error)}); give the agent's user access, or move it away`);
  }
}

export const append = (path: string, text: string): Promise<void> => writeDurably(path, 'a', text);

/** A crash at any moment leaves the old file or the new one. */
export async function replace(path: string, text: string): Promise<void> {
  const temporary = `${path}.tmp`;
  try {
    await writeDurably(temporary, 'w', text);
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true }).catch(() => {});
    throw error;
  }
  await syncFolder(dirname(path));
}

/** The name is random, since the time is the one thing that we cannot count on to be new. */
export async function setAside(path: string): Promise<string> {
  const aside = `${path}.damaged-${randomUUID().slice(0, 8)}`;
  await rename(path, aside);
  return aside;
}
