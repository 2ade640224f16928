// Three things that a step breaks when they are built on Date.now(). None of them has to stop while the clock is unsafe.
// Ids need a Unix time that rises: steadyNow(). That can leap forward, so lengths of time are measured on monotonicNow().
import type { ClockGuard } from 'clockwarden';

type Clock = Pick<ClockGuard, 'steadyNow' | 'monotonicNow'>;

const ID_EPOCH_MS = Date.UTC(2026);
const IDS_IN_MS = 4096;

/** Rising ids: the time, 10 bits of the worker's number, and 12 of a count. Pass the highest id that it has ever made. */
export function idGenerator(clock: Clock, worker: number, highestId = 0n): () => bigint {
  // The floor carries the time over a restart, in which the clock may have gone back.
  let lastMs = clock.steadyNow(ID_EPOCH_MS + Number(highestId >> 22n) + 1);
  let count = 0;
  return () => {
    // When a millisecond's ids are used up, it takes the next one early, and does not wait for it.
    const nowMs = clock.steadyNow(count === IDS_IN_MS ? lastMs + 1 : 0);
    if (nowMs !== lastMs) [lastMs, count] = [nowMs, 0];
    return (BigInt(nowMs - ID_EPOCH_MS) << 22n) | (BigInt(worker) << 12n) | BigInt(count++);
  };
}

/** Allows `limit` calls in each window. A window opens at the first call after the last one, and lasts `windowMs`. */
export function rateLimiter(clock: Clock, limit: number, windowMs: number): () => boolean {
  let [endsAtMs, used] = [Number.NEGATIVE_INFINITY, 0];
  return () => {
    const nowMs = clock.monotonicNow();
    if (nowMs >= endsAtMs) [endsAtMs, used] = [nowMs + windowMs, 0];
    return ++used <= limit;
  };
}

/** A session in this process's memory. It lasts `lifetimeMs`, and once it has expired it stays so. */
export function openSession(clock: Clock, lifetimeMs: number): { isValid(): boolean } {
  const expiresAtMs = clock.monotonicNow() + lifetimeMs;
  return { isValid: () => clock.monotonicNow() < expiresAtMs };
}
