import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';

/** In the journal's spelling. Where the kernel gives none, each run counts as a boot, and trusts no saved instant. */
export async function readBootId(): Promise<string> {
  const id = await readFile('/proc/sys/kernel/random/boot_id', 'ascii').catch(() => randomUUID());
  return id.trim().replaceAll('-', '');
}
