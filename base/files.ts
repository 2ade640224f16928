// Folders, durable writes and sockets in folders, for the agent's state and for claims.
import { once } from 'node:events';
import { mkdir, open } from 'node:fs/promises';
import { connect, type Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { errorCode } from './errors.ts';

/** The kernel's limit. Node would cut a longer path short without a word. */
export const MAX_SOCKET_PATH_BYTES = 107;

/** Node's own recursive mkdir never returns where a parent exists but takes no folders, as /proc does. */
export async function makeFolder(path: string): Promise<void> {
  const make = () =>
    mkdir(path, 0o700).then(
      () => syncFolder(dirname(path)).catch(() => {}),
      (error) => errorCode(error) === 'EEXIST' || Promise.reject(error),
    );
  await make().catch((error) =>
    errorCode(error) === 'ENOENT' ? makeFolder(dirname(path)).then(make) : Promise.reject(error),
  );
}

export async function writeDurably(path: string, flags: 'w' | 'a', text: string): Promise<void> {
  const file = await open(path, flags, 0o600);
  try {
    await file.writeFile(text);
    await file.datasync();
  } finally {
    await file.close();
  }
}

/** A new name outlives a power cut only once its folder has been written. */
export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}

/** A folder whose path is too long for a socket is reached through a descriptor. */
export async function withShortPath<Result>(folder: string, name: string, use: (path: string) => Promise<Result>) {
  if (Buffer.byteLength(join(folder, name)) <= MAX_SOCKET_PATH_BYTES) return use(join(folder, name));
  const handle = await open(folder);
  return use(`/proc/self/fd/${handle.fd}/${name}`).finally(() => handle.close());
}

export async function connectTo(path: string): Promise<Socket> {
  const socket = connect(path);
  await once(socket, 'connect');
  return socket;
}

/** Whether an error of `connectTo` shows that the socket's process has gone. */
export const isStale = (error: unknown): boolean => ['ECONNREFUSED', 'ENOENT'].includes(errorCode(error) ?? '');
