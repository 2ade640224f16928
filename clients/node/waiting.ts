import { StoreError } from './errors.ts';

/** Ends early if `woken` does. Rejects with the signal's reason. */
export function pause(ms: number, signal?: AbortSignal, woken?: Promise<unknown>): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      if (signal?.aborted) reject(signal.reason);
      else resolve();
    };
    const timer = setTimeout(end, Math.max(0, ms));
    signal?.addEventListener('abort', end);
    void woken?.then(end);
  });
}

/** Rejects with a StoreError if the work takes longer. The work itself goes on. */
export function inTime<Value>(ms: number, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new StoreError(`no answer came in ${Math.round(ms)} ms`)), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** So that callers who failed together do not retry together. */
export const jittered = (ms: number): number => ms * (0.5 + Math.random() / 2);

/** A last attempt needs this long even when the caller's wait is all but over. */
const SHORTEST_ATTEMPT_MS = 250;

export const attemptLimitMs = (timeoutMs: number, waitMs: number, leftMs: number): number =>
  waitMs > 0 ? Math.min(timeoutMs, Math.max(leftMs, SHORTEST_ATTEMPT_MS)) : timeoutMs;

/** After a pause of the process, the work can run before our timers do. So reading this signal runs `check` first. */
export function signalThatChecks(signal: AbortSignal, check: () => unknown): AbortSignal {
  const isAborted = (): boolean => {
    check();
    return Reflect.get(AbortSignal.prototype, 'aborted', signal);
  };
  const throwIfAborted = () => {
    if (isAborted()) throw signal.reason;
  };
  return Object.defineProperties(signal, { aborted: { get: isAborted }, throwIfAborted: { value: throwIfAborted } });
}
