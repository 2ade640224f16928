// A running agent keeps a socket in its state folder. It is the folder's lock, which the kernel releases however the
// agent ends, and the way in for `clockwarden override`: whoever may use the folder may override the verdict.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmod, readdir, readFile, rm } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { errorCode, UsageError } from '../../base/errors.ts';
import { connectTo, isStale, makeFolder, withShortPath } from '../../base/files.ts';

const SOCKET_NAME = /^agent-[0-9a-f]{8}\.sock$/;

const socketNames = async (folder: string) => (await readdir(folder)).filter((name) => SOCKET_NAME.test(name));

/** A connection to the agent that holds the folder, or null if none does. */
export async function connectToHolder(folder: string): Promise<Socket | null> {
  for (const name of await socketNames(folder)) {
    try {
      return await withShortPath(folder, name, connectTo);
    } catch (error) {
      if (!isStale(error)) throw error;
    }
  }
  return null;
}

async function isHeldBy(folder: string, name: string): Promise<boolean> {
  try {
    (await withShortPath(folder, name, connectTo)).destroy();
    return true;
  } catch (error) {
    if (errorCode(error) !== 'EACCES') return !isStale(error);
    // Another user's socket. The kernel lists those that are still open.
    return (await readFile('/proc/net/unix', 'utf8').catch(() => name)).includes(name);
  }
}

export interface InstanceLock {
  /** Why there is no socket, on a disk that takes none. */
  readonly failure: string | null;
  release(): Promise<void>;
}

/** Each agent binds its own name first and then looks for others, so two that start together cannot both go on. */
export async function lockFolder(folder: string, onConnection: (socket: Socket) => void): Promise<InstanceLock> {
  const refuse = (error: unknown): never => {
    const why = errorCode(error) === 'ENOTDIR' ? 'a file is in the way' : errorCode(error);
    throw new UsageError(`cannot use ${folder} as the state folder (${why}); name a writable one with --state-dir`);
  };
  await makeFolder(folder).catch(refuse);

  const ownName = `agent-${randomUUID().slice(0, 8)}.sock`;
  const server = createServer(onConnection);
  const release = async () => {
    server.close();
    await rm(join(folder, ownName), { force: true }).catch(() => {});
  };
  const failure = await withShortPath(folder, ownName, async (path) => {
    await once(server.listen(path), 'listening');
    await chmod(path, 0o600);
    return null;
  }).catch((error: unknown) => errorCode(error) ?? 'failed');

  try {
    for (const name of await socketNames(folder).catch(refuse)) {
      if (name === ownName) continue;
      if (await isHeldBy(folder, name)) {
        throw new UsageError(`another agent is using ${folder}; stop it, or give this one its own --state-dir`);
      }
      await rm(join(folder, name), { force: true }).catch(() => {});
    }
  } catch (error) {
    await release();
    throw error;
  }
  return { failure, release };
}
