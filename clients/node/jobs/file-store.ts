import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { link, readdir, readFile, rm } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { unescape as decodeName } from 'node:querystring';
import { errorCode } from '../../../base/errors.ts';
import { connectTo, isStale, makeFolder, syncFolder, withShortPath, writeDurably } from '../../../base/files.ts';
import { fileGate } from './file-gate.ts';
import type { Owner } from './owner.ts';
import type { ListableStore, StoredDocument } from './store.ts';

/** No name can reach outside its own folder, or hide there. */
export const asFileName = (name: string): string => encodeURIComponent(name).replace(/^\./, '%2E');

export const folderOf = (stateDir: string, kind: 'jobs' | 'gates', name: string): string =>
  join(stateDir, kind, asFileName(name));

const socketOf = ({ id }: Owner): string => `${asFileName(id)}.sock`;
const unless = (code: string) => (error: unknown) => (errorCode(error) === code ? null : Promise.reject(error));

export const fileStore = (stateDir: string): ListableStore => ({
  ledgerOf: (job) => fileDocument(folderOf(stateDir, 'jobs', job)),
  gates: () => (name) => fileGate(fileDocument(folderOf(stateDir, 'gates', name)), name),
  async jobNames() {
    const entries = (await readdir(join(stateDir, 'jobs'), { withFileTypes: true }).catch(unless('ENOENT'))) ?? [];
    return entries.filter((entry) => !entry.isFile()).map(({ name }) => decodeName(name));
  },
});

/**
 * Each revision is a file named by its number. link() makes a name once only, and with its whole content, so there is
 * no lock for a crash to leave behind. A live owner listens on a socket, which the kernel closes however it ends.
 */
export function fileDocument(folder: string): StoredDocument {
  const pathOf = (revision: number) => join(folder, `${revision}.json`);
  const revisions = async () =>
    ((await readdir(folder).catch(unless('ENOENT'))) ?? [])
      .filter((name) => /^\d+\.json$/.test(name))
      .map((name) => Number.parseInt(name, 10));
  const highest = async () => Math.max(0, ...(await revisions()));

  return {
    async read() {
      for (let vanished = 0; ; ) {
        const revision = await highest();
        if (revision === 0) return { revision, text: null };
        // A newer revision may replace it just now. The same one missing twice is a dangling link.
        const text = await readFile(pathOf(revision), 'utf8').catch(unless(revision === vanished ? '' : 'ENOENT'));
        // A slow writer can make an old number again once it has been deleted. The highest is never deleted.
        if (text !== null && revision === (await highest())) return { revision, text };
        if (text === null) vanished = revision;
      }
    },
    async propose(onRevision, text) {
      const temporary = join(folder, `${randomUUID()}.tmp`);
      await makeFolder(folder);
      try {
        await writeDurably(temporary, 'w', text);
        await link(temporary, pathOf(onRevision + 1)).catch(unless('EEXIST'));
      } finally {
        await rm(temporary, { force: true });
      }
      await syncFolder(folder);
      for (const older of await revisions()) if (older <= onRevision) await rm(pathOf(older), { force: true });
      // Even a link that was made may be of an old number.
      return false;
    },
    async stayAlive(owner) {
      await makeFolder(folder);
      const server = createServer((socket) => socket.destroy()).unref();
      // In a cluster worker, the primary would otherwise own the socket, and outlive us.
      await withShortPath(folder, socketOf(owner), (path) =>
        once(server.listen({ path, exclusive: true }), 'listening'),
      );
      return {
        end() {
          server.close();
          return rm(join(folder, socketOf(owner)), { force: true });
        },
      };
    },
    async lifeOf(owner) {
      try {
        (await withShortPath(folder, socketOf(owner), connectTo)).destroy();
        return true;
      } catch (error) {
        if (!isStale(error)) return true;
        await rm(join(folder, socketOf(owner)), { force: true }).catch(() => {});
        return false;
      }
    },
  };
}
