/** Something the operator can put right. The CLI prints its one line, which names the cause and the fix, and exits 2. */
export class UsageError extends Error {}

export const errorCode = (error: unknown): string | undefined =>
  error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;

export const errorMessage = (error: unknown): string => (error instanceof Error ? error.message : String(error));
