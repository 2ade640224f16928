// A file of the archive appears whole or not at all, and of two collects that want the same number, one gets it.
import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../../../base/errors.ts';
import { syncFolder } from '../../../base/files.ts';
import { draftName, fileName, SEAL } from './format.ts';

export class Draft {
  readonly #folder: string;
  readonly #path: string;
  readonly #target: string;
  readonly #file: number;
  readonly #hash = createHash('sha256');
  #isClosed = false;

  constructor(folder: string, number: number) {
    this.#folder = folder;
    this.#path = join(folder, draftName(number, randomUUID().slice(0, 8)));
    this.#target = join(folder, fileName(number));
    this.#file = fs.openSync(this.#path, 'wx', 0o444);
  }

  write(text: string): void {
    // After a failure, other answers are still coming in.
    if (this.#isClosed) return;
    this.#hash.update(text);
    fs.writeFileSync(this.#file, text);
  }

  /** Resolves to the file's hash, or to null if another collect was first. */
  async publish(): Promise<string | null> {
    const hash = this.#hash.digest('hex');
    fs.writeFileSync(this.#file, `${SEAL}${hash}\n`);
    fs.fdatasyncSync(this.#file);
    try {
      // Unlike a rename, a link replaces nothing.
      fs.linkSync(this.#path, this.#target);
    } catch (error) {
      // The winner also clears away the drafts that it has beaten.
      if (errorCode(error) === 'EEXIST' || errorCode(error) === 'ENOENT') return null;
      throw error;
    }
    await syncFolder(this.#folder);
    return hash;
  }

  close(): void {
    this.#isClosed = true;
    fs.closeSync(this.#file);
    fs.rmSync(this.#path, { force: true });
  }
}
