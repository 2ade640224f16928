import { errorMessage, UsageError } from '../../base/errors.ts';
import { fileStore } from '../../clients/node/jobs/file-store.ts';
import type { ListableStore } from '../../clients/node/jobs/store.ts';
import { inTime } from '../../clients/node/waiting.ts';
import type { Location } from './location.ts';
import { PERMANENT_IN_SQL } from './sql-limits.ts';

export interface OpenStore {
  readonly store: ListableStore;
  /** Words a failure, or throws a UsageError if waiting will not mend it. */
  describeFailure(message: string): string;
  close(): Promise<unknown>;
}

/** How long one exchange with the store may take. */
export const STORE_MS = 2000;
const CLOSE_MS = 200;
const PERMANENT_IN_REDIS = /WRONGPASS|NOAUTH|NOPERM|WRONGTYPE|MOVED|DB index|the claims are/;

export const isSqlUrl = (url: string): boolean => /^(postgres(ql)?|mysql|mariadb):/i.test(url);

export async function openStore(location: Location): Promise<OpenStore> {
  if ('stateDir' in location) return inFolder(location.stateDir);
  return isSqlUrl(location.url) ? inSql(location.url) : inRedis(location.url);
}

/** For a command that does not wait: any failure ends it. */
export const failIn =
  ({ describeFailure }: OpenStore) =>
  (error: unknown): never => {
    throw new UsageError(describeFailure(errorMessage(error)));
  };

const inFolder = (stateDir: string): OpenStore => ({
  store: fileStore(stateDir),
  describeFailure(message) {
    if (/no answer came|ENOSPC|EDQUOT/.test(message)) return `cannot use ${stateDir}: ${message}`;
    throw new UsageError(`cannot use ${stateDir} (${message}); check --state-dir`);
  },
  async close() {},
});

async function inRedis(url: string): Promise<OpenStore> {
  const { connectRedis, listableRedisStore } = await import('./redis-connection.ts');
  const { client, trouble } = await connectRedis(url);
  return {
    store: listableRedisStore(client),
    describeFailure(message) {
      const why = trouble() ?? message;
      if (PERMANENT_IN_REDIS.test(why)) throw new UsageError(`cannot use Redis (${why}); check its URL`);
      return `Redis is unavailable: ${why}`;
    },
    close: async () => client.disconnect(),
  };
}

async function inSql(url: string): Promise<OpenStore> {
  const { store, close } = await (await import('./sql-connection.ts')).connectSql(url);
  return {
    store,
    describeFailure(message) {
      if (PERMANENT_IN_SQL.test(message)) throw new UsageError(`cannot use the database: ${message}`);
      return `the database is unavailable: ${message}`;
    },
    // A server logs, and may count against this host, a connection that just ends.
    close: () => inTime(CLOSE_MS, close()).catch(() => {}),
  };
}
