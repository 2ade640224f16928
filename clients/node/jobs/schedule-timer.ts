// The one timer of a process's schedules. It sets no alarm for a slot, since a timer is monotonic and a slot is on the wall clock.

interface Sleeper {
  isDue(nowMs: number): boolean;
  wake(): void;
}

const sleepers = new Set<Sleeper>();
let timer: NodeJS.Timeout | undefined;

/** Every slot is a whole second. */
function setTimer(): void {
  timer ??= setTimeout(tick, 1000 - (Date.now() % 1000));
}

function tick(): void {
  timer = undefined;
  const nowMs = Date.now();
  const due = [...sleepers].filter(({ isDue }) => isDue(nowMs)).map(({ wake }) => ({ wake, turn: Math.random() }));
  // In an order of its own, so that replicas do not all race for the same job.
  for (const { wake } of due.sort((a, b) => a.turn - b.turn)) wake();
  if (sleepers.size > 0) setTimer();
}

/** Asks at each whole second. It keeps the process alive meanwhile, and ends early if the signal aborts. */
export function sleepUntil(isDue: Sleeper['isDue'], signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const wake = () => {
      sleepers.delete(sleeper);
      signal.removeEventListener('abort', wake);
      if (sleepers.size === 0) timer = void clearTimeout(timer);
      resolve();
    };
    const sleeper = { isDue, wake };
    sleepers.add(sleeper);
    signal.addEventListener('abort', wake);
    setTimer();
  });
}
