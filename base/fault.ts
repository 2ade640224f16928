import { errorCode, errorMessage } from './errors.ts';

export const FAULT_REASONS = ['unavailable', 'not_permitted', 'malformed'] as const;
export type FaultReason = (typeof FAULT_REASONS)[number];

/** Why a collector has no evidence to give. */
export class Fault extends Error {
  readonly reason: FaultReason;

  constructor(reason: FaultReason, message: string) {
    super(message);
    this.reason = reason;
  }
}

export function toFault(error: unknown): Fault {
  if (error instanceof Fault) return error;
  const denied = ['EACCES', 'EPERM', 'EROFS'].includes(errorCode(error) ?? '');
  return new Fault(denied ? 'not_permitted' : 'unavailable', errorMessage(error));
}
