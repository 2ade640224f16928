import type { Writable } from 'node:stream';

/** Redis works on one batch while we make the next. One batch of everything would have each wait for the other. */
const LARGEST_BATCH = 16;

/**
 * Call the result before each command. ioredis makes a system call for each, which under load is most of a lock's cost,
 * so those of one turn of the event loop go out together. The first goes at once, and a lone caller never waits.
 */
export function batching(socketOf: () => Writable | undefined): () => void {
  let sentThisTurn = 0;
  let corked: Writable | undefined;
  const flush = () => {
    corked?.uncork();
    corked = undefined;
  };
  const endTurn = () => {
    sentThisTurn = 0;
    flush();
  };
  return () => {
    const place = sentThisTurn++;
    if (place === 0) process.nextTick(endTurn);
    else if (place % LARGEST_BATCH === 1) {
      flush();
      corked = socketOf();
      corked?.cork();
    }
  };
}
