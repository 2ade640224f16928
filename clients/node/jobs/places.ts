import type { Store } from './store.ts';

/** A limit on how many go on at once. Those that wait get their turns in order. */
export class Places {
  #free: number;
  readonly #waiting = new Set<() => void>();

  constructor(count: number) {
    this.#free = count;
  }

  /** Resolves to a function that gives the place back, however often it is called. Rejects with the signal's reason. */
  take(signal: AbortSignal): Promise<() => void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      let isHeld = true;
      const leave = () => {
        if (!isHeld) return;
        isHeld = false;
        this.#free++;
        this.#waiting.values().next().value?.();
      };
      const enter = () => {
        this.#free--;
        this.#waiting.delete(enter);
        signal.removeEventListener('abort', giveUp);
        resolve(leave);
      };
      const giveUp = () => {
        this.#waiting.delete(enter);
        reject(signal.reason);
      };
      if (this.#free > 0) return enter();
      this.#waiting.add(enter);
      signal.addEventListener('abort', giveUp);
    });
  }
}

/** Apart, since scheduled work may call `once`, and would wait for its own place. */
export type RunPlaces = Readonly<Record<'scheduled' | 'once', Places>>;

export const runPlaces = (count: number): RunPlaces => ({ scheduled: new Places(count), once: new Places(count) });

const MOST_BY_DEFAULT = 100;
const byPool = new WeakMap<object, RunPlaces>();

/** A run may hold one connection and work on another, and the heartbeat needs one. All `Jobs` on a pool share these. */
export function defaultPlaces({ pool }: Store): RunPlaces {
  if (!pool) return runPlaces(MOST_BY_DEFAULT);
  const count = Math.min(Math.max(1, Math.floor((pool.size - 1) / 2)), MOST_BY_DEFAULT);
  const places = byPool.get(pool.key) ?? runPlaces(count);
  byPool.set(pool.key, places);
  return places;
}
