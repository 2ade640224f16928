import { randomUUID } from 'node:crypto';
import { readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { bootId } from '../../../base/boot-id.ts';
import { errorCode } from '../../../base/errors.ts';

/** Who made a claim. */
export interface Owner {
  readonly id: string;
  readonly host: string;
  readonly pid: number;
  /** Names the boot and the namespace in which `pid` means something. */
  readonly pidSpace: string | null;
}

let pidSpace: string | null | undefined;

function ownPidSpace(): string | null {
  if (pidSpace) return pidSpace;
  try {
    const boot = bootId();
    pidSpace = boot === undefined ? null : `${boot} ${readlinkSync('/proc/self/ns/pid')}`;
    return pidSpace;
  } catch {
    return null;
  }
}

export const newOwner = (): Owner => ({
  id: randomUUID(),
  host: hostname(),
  pid: process.pid,
  pidSpace: ownPidSpace(),
});

/** On its own host there is no need to wait for the heartbeat to lapse. */
export function hasExitedHere({ pid, pidSpace }: Owner): boolean {
  if (pidSpace === null || pidSpace !== ownPidSpace()) return false;
  try {
    // Signal 0 only asks whether the process exists.
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return errorCode(error) === 'ESRCH';
  }
}
