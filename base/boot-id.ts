import { readFileSync } from 'node:fs';

export const BOOT_ID_HEADER = 'clockwarden-boot-id';

/** Containers share their host's, so it tells whether two processes read one clock. Only Linux has one. */
export function bootId(): string | undefined {
  try {
    return readFileSync('/proc/sys/kernel/random/boot_id', 'ascii').trim();
  } catch {
    return undefined;
  }
}
