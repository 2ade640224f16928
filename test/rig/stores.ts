// An empty store of each kind. The tests of one file share a SQL server, and each has a database of its own.
import { afterAll, inject } from 'vitest';
import { fileStore } from '../../clients/node/jobs/file-store.ts';
import { listableRedisStore } from '../../tools/store/redis-connection.ts';
import { startRedis } from './redis.ts';
import { createRig } from './rig.ts';
import { connectSql, SQL_SERVERS } from './sql.ts';

const shared = createRig((name) => inject('programs')[name]);
const started = {};
afterAll(shared.close);

export async function sqlDatabase(rig, kind, options?) {
  // This skips the test if one is missing.
  for (const name of { MariaDB: ['mariadbd'], MySQL: ['mysqld'] }[kind] ?? ['postgres', 'pgbouncer']) rig.program(name);
  started[kind] ??= SQL_SERVERS[kind](shared);
  const server = await started[kind];
  const url = await server.newDatabase();
  const connection = connectSql(rig, url, options);
  return { ...connection, server, url, where: { store: connection.store }, flags: ['--store', url] };
}

export const SQL_KINDS = ['PostgreSQL', 'PgBouncer', 'MariaDB'];
export const SQL_KINDS_WITH_MYSQL = [...SQL_KINDS, 'MySQL'];
export const DURABLE_REDIS = { lines: ['appendonly yes', 'appendfsync no'] };

/** Each gives the `store`, `where` for `new Jobs`, and `flags` for the commands. */
export const STORES = {
  folder: async ({ stateDir }) => ({
    store: fileStore(stateDir),
    where: { stateDir },
    flags: ['--state-dir', stateDir],
  }),
  async Redis(rig) {
    const { admin, url } = await startRedis(rig, DURABLE_REDIS);
    const store = listableRedisStore(admin);
    return { store, where: { redis: admin }, flags: ['--redis', url] };
  },
  ...Object.fromEntries(SQL_KINDS.map((kind) => [kind, (rig) => sqlDatabase(rig, kind)])),
};
