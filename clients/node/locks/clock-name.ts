import { existsSync, readFileSync } from 'node:fs';
import { bootId } from '../../../base/boot-id.ts';

const OFFSETS = '/proc/self/timens_offsets';

/**
 * Processes that get the same name read the same monotonic clock: one boot, and one offset of their time namespace.
 * So a wait that one begins, a later one can end. Machines cloned from one snapshot share a name, so a second clock
 * must agree.
 */
export function monotonicClockName(): string | null {
  const boot = bootId();
  if (boot === undefined) return null;
  try {
    const offsets = existsSync(OFFSETS) ? readFileSync(OFFSETS, 'ascii') : '';
    return `${boot} ${offsets}`.trim().replace(/\s+/g, ' ');
  } catch {
    return null;
  }
}
