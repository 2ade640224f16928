import type { Writable } from 'node:stream';

/** Redis works on one batch while we make the next. One batch of everything would have each wait for the other. */
const LARGEST_BATCH = 16;

type Send = () => Promise<unknown>;

/**
 * ioredis makes a system call for each command, which under load is most of a lock's cost. So commands that are made
 * together go out together, in the next microtask. The first goes at once: a lone caller never waits.
 */
export function batching(socketOf: () => Writable | undefined): (send: Send) => Promise<unknown> {
  let waiting: (() => void)[] | null = null;

  function flush(): void {
    const batch = waiting?.splice(0) ?? [];
    if (batch.length === 0) return;
    // The socket is the user's, and none of their code runs while it is corked.
    const socket = socketOf();
    socket?.cork();
    for (const send of batch) send();
    socket?.uncork();
  }
  const end = () => {
    flush();
    waiting = null;
  };

  return (send) => {
    if (!waiting) {
      waiting = [];
      void Promise.resolve().then(end);
      return send();
    }
    return new Promise((resolve, reject) => {
      const count = waiting?.push(() => {
        try {
          send().then(resolve, reject);
        } catch (error) {
          reject(error);
        }
      });
      if (count === LARGEST_BATCH) flush();
    });
  };
}
