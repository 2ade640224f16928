import { StoreError } from '../errors.ts';
import { Locks } from '../locks/locks.ts';
import type { LocksOptions } from '../locks/types.ts';
import { type Gates, gateHeld } from './store.ts';

/** In a shared store, a gate is the lock of that name. */
export function lockGates(options: LocksOptions): Gates {
  const locks = new Locks(options);
  return (name, ttlMs) => async (waitMs) => {
    const result = await locks.acquire(name, { ttlMs, waitMs });
    if (result.acquired) return result.lease;
    const { reason, message } = result;
    if (reason === 'clock_unsafe') return { outcome: 'deferred', reason, message, verdict: result.verdict };
    if (reason === 'held') return gateHeld(message);
    throw new StoreError(message.replace(/^.*?: /, ''));
  };
}
