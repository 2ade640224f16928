/** Waits that double after each failure, up to a limit. */
export function backOff(firstMs: number, longestMs: number) {
  let waitMs = firstMs;
  return {
    next(): number {
      const thisWaitMs = waitMs;
      waitMs = Math.min(longestMs, waitMs * 2);
      return thisWaitMs;
    },
    reset(): void {
      waitMs = firstMs;
    },
  };
}
