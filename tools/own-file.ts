// No command overwrites a file that it did not make.
import { closeSync, openSync, readSync, statSync, writeFileSync } from 'node:fs';
import { errorCode, UsageError } from '../base/errors.ts';

const HEAD_BYTES = 1024;

function headOf(path: string): Buffer {
  const [file, head] = [openSync(path, 'r'), Buffer.alloc(HEAD_BYTES)];
  try {
    return head.subarray(0, readSync(file, head));
  } finally {
    closeSync(file);
  }
}

/** `mark` is text that every release puts in the first KiB of this kind of file. An empty file or a pipe has nothing to lose. */
export function checkOwnFile(path: string, mark: string): void {
  const info = statSync(path, { throwIfNoEntry: false });
  if (info?.isBlockDevice() || (info?.isFile() && info.size > 0 && !headOf(path).includes(mark))) {
    throw new UsageError(`${path} exists, and this command did not make it; move it away, or write elsewhere`);
  }
}

/** Writes the file that `flag` names, unless that would replace one without the `mark`. */
export function writeOwnFile(flag: string, path: string, text: string, mark: string): void {
  try {
    if (path === '-') throw new UsageError('give the name of a file');
    checkOwnFile(path, mark);
    writeFileSync(path, text);
  } catch (error) {
    if (error instanceof UsageError) throw new UsageError(`${flag}: ${error.message}`);
    throw new UsageError(`${flag}: cannot write ${path} (${errorCode(error)}); check the path and its permissions`);
  }
}
