// The commands' own SQL pool.
import { mysqlStore, postgresStore, type SqlStore } from '../../clients/node/jobs/sql-store.ts';

export interface SqlConnection {
  readonly store: SqlStore;
  close(): Promise<unknown>;
}

/** It connects at the first statement. Only one driver is loaded. */
export async function connectSql(url: string): Promise<SqlConnection> {
  if (/^postgres/i.test(url)) {
    const pool = (await import('./postgres-pool.ts')).postgresPool(url, process.env);
    return { store: postgresStore(pool), close: () => pool.end() };
  }
  const pool = (await import('./mysql-pool.ts')).mysqlPool(url, process.env);
  return { store: mysqlStore(pool), close: () => pool.end() };
}
