import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';

/** Reads until the value fits, and returns it. A read that throws counts as not yet. */
export async function until(read, fits = (value) => !!value, { timeoutMs = 60_000, everyMs = 50 } = {}) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    let last: unknown;
    try {
      last = await read();
      if (fits(last)) return last;
    } catch (error) {
      last ??= error;
    }
    if (performance.now() > deadline) throw new Error(`never saw ${fits}; the last was ${inspect(last, { depth: 5 })}`);
    await sleep(everyMs);
  }
}
