import { systemClocks } from '../../../base/clocks.ts';
import { StoreError, withoutSecrets } from '../errors.ts';
import type { Server } from '../redis/server.ts';
import { inTime } from '../waiting.ts';
import { monotonicClockName } from './clock-name.ts';
import { TRUSTED_SHARE } from './drift.ts';
import { READ_MARKER, VOTING_MARKER, WATCH, WATCHERS, WRITE_MARKER } from './layout.ts';

/**
 * A Redlock server that has restarted may have forgotten a lock that is still held, so it does not vote until the
 * longest TTL has passed. That is timed here: the server's own uptime moves with its wall clock.
 */
export class RestartWait {
  readonly waitMs: number;
  readonly #watched = new Map<Server, { readonly runId: string; readonly timer: NodeJS.Timeout }>();

  constructor(maxTtlMs: number) {
    this.waitMs = Math.ceil(maxTtlMs / TRUSTED_SHARE);
  }

  /**
   * Resolves to whether the server has now been let in. A process may end before its timer does, so the server also
   * keeps the time of this host's first look, for the next process here to go on from.
   */
  async watch(server: Server, runId: string): Promise<boolean> {
    this.#startTimer(server, runId);
    const args = [runId, monotonicClockName(), Math.floor(systemClocks.monotonicMs()), this.waitMs + 1];
    if (args.includes(null)) return false;
    return Number(await server.run(WATCH, [VOTING_MARKER, WATCHERS], args.map(String)).catch(() => 0)) === 1;
  }

  #startTimer(server: Server, runId: string): void {
    if (this.#watched.get(server)?.runId === runId) return;
    this.cancel(server);
    // If the write fails, the next attempt finds the server still out, and the wait begins again.
    const admit = () =>
      void server
        .run(WRITE_MARKER, [VOTING_MARKER, WATCHERS], [runId])
        .catch(() => {})
        .finally(() => {
          if (this.#watched.get(server)?.timer === timer) this.#watched.delete(server);
        });
    const timer = setTimeout(admit, this.waitMs).unref();
    this.#watched.set(server, { runId, timer });
  }

  /** Someone has let it in. Should it lose its data after this, the time watched so far must not count. */
  cancel(server: Server): void {
    clearTimeout(this.#watched.get(server)?.timer);
    this.#watched.delete(server);
  }
}

/** Lets in the servers of a new deployment. One marker anywhere shows that it is not new, and then nothing is done. */
export async function initialise(servers: readonly Server[], timeoutMs: number): Promise<boolean> {
  const onAll = (request: (server: Server, index: number) => Promise<unknown>) =>
    inTime(timeoutMs, Promise.all(servers.map(request))).catch((error: unknown) => {
      throw new StoreError(`initialise needs every Redis server: ${withoutSecrets(error)}`);
    });
  const markers = (await onAll((server) => server.run(READ_MARKER, [VOTING_MARKER], []))) as [unknown, unknown][];
  const runIds = markers.map(([runId]) => String(runId));
  if (new Set(runIds).size < servers.length) throw new TypeError('clockwarden: redis lists one server twice');
  if (markers.some(([, exists]) => Number(exists))) return false;
  await onAll((server, index) => server.run(WRITE_MARKER, [VOTING_MARKER, WATCHERS], [runIds[index] ?? '']));
  return true;
}
