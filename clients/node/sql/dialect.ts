// What differs between PostgreSQL and MySQL, on the user's own pool. Neither driver is imported.

import { errorCode } from '../../../base/errors.ts';
import { StoreError } from '../errors.ts';
import { badOption, checkMethod } from '../options.ts';
import { type Fence, mysqlFence, postgresFence, SERVER_STATUS_IN_TRANS } from './fence.ts';

export const TABLE = 'clockwarden_v1';
export const LONGEST_NAME_BYTES = 255;

export const DDL = {
  postgres: `CREATE TABLE IF NOT EXISTS ${TABLE} (
  kind varchar(16) NOT NULL,
  name varchar(${LONGEST_NAME_BYTES}) NOT NULL,
  revision bigint NOT NULL,
  document text NOT NULL,
  PRIMARY KEY (kind, name)
)`,
  // Binary, because the default collation makes "Settle" and "settle" one name.
  mysql: `CREATE TABLE IF NOT EXISTS ${TABLE} (
  kind varbinary(16) NOT NULL,
  name varbinary(${LONGEST_NAME_BYTES}) NOT NULL,
  revision bigint NOT NULL,
  document longblob NOT NULL,
  PRIMARY KEY (kind, name)
) ENGINE = InnoDB`,
} as const;

export type Values = readonly (string | number)[];
export interface Answer {
  readonly rows: readonly (readonly unknown[])[];
  readonly changed: number;
  /** The change is not committed yet. Only MySQL says so. */
  readonly isPending?: boolean;
}

export interface Dialect {
  readonly name: keyof typeof DDL;
  /** The server's wall clock, in ms since 1970. */
  readonly nowMs: string;
  /** Ends an INSERT so that it overwrites the revision of a row that exists. */
  readonly orSetRevision: string;
  /** Ends an INSERT so that a row that exists is no error, where that can be told from the count of rows. */
  readonly orNothing: string;
  readonly pool: { readonly key: object; readonly size: number };
  /** The statements around a transaction of our own. */
  readonly transaction: { readonly begin: string; readonly afterWork?: string; readonly afterEnd?: string };
  fence(connection: object, isOwn: boolean): Fence;
  /** For each text, what stands for it in a statement whose number of values varies. */
  list(texts: readonly string[]): { readonly marks: string[]; readonly values: Values };
  checkOut(): Promise<{ readonly connection: object; release(isBroken: boolean): void }>;
  /** Each value has a "?". */
  send(connection: object, sql: string, values: Values): Promise<Answer>;
}

export const isMissingTable = (error: unknown): boolean =>
  ['42P01', 'ER_NO_SUCH_TABLE'].includes(errorCode(error) ?? '');
/** A rival's write came first. */
export const isLostRace = (error: unknown): boolean =>
  ['40001', 'ER_DUP_ENTRY', 'ER_LOCK_DEADLOCK', 'ER_CHECKREAD'].includes(errorCode(error) ?? '');

export const AUTOCOMMIT_IS_OFF = 'autocommit is off on this pool, so a write would not be kept; turn it on';
export function committed(answer: Answer): Answer {
  if (answer.isPending) throw new StoreError(AUTOCOMMIT_IS_OFF);
  return answer;
}

interface PgClient {
  query(query: object): Promise<{ rows: unknown[][]; rowCount: number | null }>;
  on(event: 'error', listener: () => void): void;
  off(event: 'error', listener: () => void): void;
  release(destroy: boolean): void;
}

const ignore = () => {};
/** Of both drivers. */
const DEFAULT_POOL_SIZE = 10;

export function postgresDialect(pool: object): Dialect {
  if (!pool || !('totalCount' in Object(pool))) throw badOption('pool', 'a pg Pool', pool);
  return {
    name: 'postgres',
    nowMs: '(extract(epoch FROM clock_timestamp()) * 1000)::bigint',
    orSetRevision: 'ON CONFLICT (kind, name) DO UPDATE SET revision = excluded.revision',
    orNothing: 'ON CONFLICT DO NOTHING',
    pool: { key: pool, size: (pool as { options?: { max?: number } }).options?.max ?? DEFAULT_POOL_SIZE },
    // A deferred constraint that failed only at the commit would pass for a fault of the store, and be tried again.
    transaction: { begin: 'BEGIN', afterWork: 'SET CONSTRAINTS ALL IMMEDIATE' },
    fence: postgresFence,
    list: (texts) => ({ marks: texts.map(() => '?'), values: texts }),
    async checkOut() {
      const client = await (pool as { connect(): Promise<PgClient> }).connect();
      // While it is out, the pool does not listen, and a server that goes away would end the process.
      client.on('error', ignore);
      const release = (isBroken: boolean) => {
        client.release(isBroken);
        if (!isBroken) client.off('error', ignore);
      };
      return { connection: client, release };
    },
    async send(connection, sql, values) {
      let count = 0;
      // It has no name, so it is not prepared, which PgBouncer's transaction mode would not keep.
      const query = { text: sql.replaceAll('?', () => `$${++count}`), values, rowMode: 'array' };
      const { rows, rowCount } = await (connection as PgClient).query(query);
      return { rows, changed: rowCount ?? 0 };
    },
  };
}

type MysqlSend = (query: object, values?: unknown[]) => Promise<[unknown[][] | MysqlHeader, unknown]>;
type MysqlHeader = { affectedRows: number; serverStatus: number };
type MysqlConnection = Record<'query' | 'execute', MysqlSend> & Record<'release' | 'destroy', () => void>;

function checkPromises(name: string, value: object): void {
  if ('promise' in value) throw badOption(name, `one of mysql2/promise; pass ${name}.promise()`, value);
}

export function mysqlDialect(pool: object): Dialect {
  checkMethod('pool', pool, 'getConnection', 'a mysql2 Pool');
  checkPromises('pool', pool);
  const core = (pool as { pool?: { config?: { connectionLimit?: number } } }).pool;
  return {
    name: 'mysql',
    // UNIX_TIMESTAMP(NOW(3)) would go through the session's zone, and be an hour out each autumn.
    nowMs: "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000",
    orSetRevision: 'ON DUPLICATE KEY UPDATE revision = VALUES(revision)',
    orNothing: '',
    // A limit of 0 is none.
    pool: { key: core ?? pool, size: (core?.config?.connectionLimit ?? DEFAULT_POOL_SIZE) || Infinity },
    // After a BEGIN, what a stored procedure repeats at a deadlock would commit by itself.
    transaction: { begin: 'SET autocommit = 0', afterEnd: 'SET autocommit = 1' },
    fence: mysqlFence,
    // With values, the server would keep a prepared statement for each length, and it has a limit on those.
    list: (texts) => ({ marks: texts.map((text) => `X'${Buffer.from(text).toString('hex')}'`), values: [] }),
    async checkOut() {
      const connection = await (pool as { getConnection(): Promise<MysqlConnection> }).getConnection();
      return { connection, release: (isBroken) => (isBroken ? connection.destroy() : connection.release()) };
    },
    async send(connection, sql, values) {
      checkPromises('transaction', connection);
      // As bytes, so that neither the connection's character set nor its rules of quoting matter.
      const bytes = values.map((value) => (typeof value === 'string' ? Buffer.from(value) : value));
      const query = { sql, rowsAsArray: true, nestTables: false };
      const [result] = await (connection as MysqlConnection)[values.length > 0 ? 'execute' : 'query'](query, bytes);
      if (Array.isArray(result)) return { rows: result, changed: 0 };
      return { rows: [], changed: result.affectedRows, isPending: !!(result.serverStatus & SERVER_STATUS_IN_TRANS) };
    },
  };
}
