import { mysqlDialect, postgresDialect } from '../sql/dialect.ts';
import { Table } from '../sql/table.ts';
import { lockGates } from './lock-gate.ts';
import { hasExitedHere } from './owner.ts';
import { jobRows } from './sql-rows.ts';
import type { ListableStore } from './store.ts';

/** For `Jobs` and `Locks`. `Connection` is what the work of a transaction gets. */
export interface SqlStore<Connection = unknown> extends ListableStore {
  /** Not part of the public contract. */
  readonly table: Table & { readonly connection?: Connection };
}

/** On your own pg Pool. */
export const postgresStore = <Pool extends { query: unknown }>(pool: Pool): SqlStore<Pick<Pool, 'query'>> =>
  sqlStore(new Table(postgresDialect(pool)));

/** On your own pool from mysql2/promise, for MySQL or MariaDB. */
export const mysqlStore = <Pool extends { query: unknown; execute: unknown }>(
  pool: Pool,
): SqlStore<Pick<Pool, 'query' | 'execute'>> => sqlStore(new Table(mysqlDialect(pool)));

export const revisionsIn = async (table: Table): Promise<Map<string, number>> =>
  new Map(
    (await table.select('name, revision', 'WHERE kind = ?', ['job'])).map((row) => [String(row[0]), Number(row[1])]),
  );

function sqlStore(table: Table): SqlStore<never> {
  const rows = jobRows(table);
  return {
    table,
    pool: table.dialect.pool,
    gates: (settings) => lockGates({ store: { table }, ...settings }),
    timeMs: async () => Number((await table.send(`SELECT ${table.dialect.nowMs}`)).rows[0]?.[0]),
    jobNames: async () => [...(await revisionsIn(table)).keys()],
    ledgerOf(job) {
      let triedRevision = 0;
      return {
        read: () => rows.read(job),
        propose(revision, text) {
          if (revision === 0) return rows.add({ job, revision, text });
          // Among others, a write skips a row that is locked. Alone, it waits for it.
          const isAlone = revision === triedRevision;
          triedRevision = revision;
          return isAlone ? table.propose(['job', job], revision, text) : rows.replace({ job, revision, text });
        },
        async stayAlive({ id }) {
          await rows.beat(id);
          return { heartbeat: () => rows.beat(id), end: () => rows.endBeats(id) };
        },
        lifeOf: async (owner) => !hasExitedHere(owner) && rows.readBeat(owner.id),
      };
    },
  };
}
