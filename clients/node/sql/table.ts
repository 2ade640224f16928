// The one table of claims and locks: rows of (kind, name) that are replaced by compare-and-set.

import { errorMessage } from '../../../base/errors.ts';
import { StoreError } from '../errors.ts';
import { inTime } from '../waiting.ts';
import {
  type Answer,
  committed,
  DDL,
  type Dialect,
  isLostRace,
  isMissingTable,
  TABLE,
  type Values,
} from './dialect.ts';

export type RowKey = readonly [kind: 'job' | 'alive' | 'lock' | 'watch', name: string];
/** What locks need of the table. */
export type Rows = Pick<Table, 'read' | 'propose' | 'replace'>;
export type Send = (sql: string, values?: Values) => Promise<Answer>;

/** Then the connection is closed. After a failover it might never answer, and would keep its place in the pool. */
export const STATEMENT_MS = 10_000;
export const AT_KEY = 'WHERE kind = ? AND name = ?';

export function checkOut(dialect: Dialect): ReturnType<Dialect['checkOut']> {
  const checkingOut = dialect.checkOut();
  return inTime(STATEMENT_MS, checkingOut).catch((error: unknown) => {
    checkingOut.then(({ release }) => release(false)).catch(() => {});
    throw error;
  });
}

export class Table {
  readonly dialect: Dialect;
  readonly send: Send;

  /** By default each statement is a transaction of its own, on any connection of the pool. */
  constructor(dialect: Dialect, send?: Send) {
    this.dialect = dialect;
    this.send = send ?? ((sql, values) => this.#sendAlone(sql, values));
  }

  /** A reader makes no table. */
  async select(columns: string, where: string, values: Values): Promise<Answer['rows']> {
    try {
      return (await this.send(`SELECT ${columns} FROM ${TABLE} ${where}`, values)).rows;
    } catch (error) {
      if (isMissingTable(error)) return [];
      throw error;
    }
  }

  async read(key: RowKey, locking = ''): Promise<{ readonly revision: number; readonly text: string | null }> {
    const [row] = await this.select('revision, document', `${AT_KEY} ${locking}`, key);
    return row ? { revision: Number(row[0]), text: String(row[1]) } : { revision: 0, text: null };
  }

  /** Whether it was written. */
  propose(key: RowKey, onRevision: number, text: string): Promise<boolean> {
    if (onRevision > 0) return this.replace(key, 'revision', onRevision, text);
    const inserting = this.insert(`VALUES (?, ?, 1, ?) ${this.dialect.orNothing}`, [...key, text]);
    return inserting.then(({ changed }) => changed === 1, falseIfLostRace);
  }

  /** Makes the table if there is none. */
  insert(rows: string, values: Values): Promise<Answer> {
    const insert = () => this.send(`INSERT INTO ${TABLE} (kind, name, revision, document) ${rows}`, values);
    return insert().catch(async (error: unknown) => {
      if (!isMissingTable(error)) throw error;
      return this.make().then(insert);
    });
  }

  async make(): Promise<void> {
    // Of many hosts that make it at once, PostgreSQL fails all but one. The next statement shows if it is there.
    const failure = await this.send(DDL[this.dialect.name]).catch(errorMessage);
    await this.send(`SELECT 1 FROM ${TABLE} LIMIT 0`).catch((error: unknown) => {
      if (!isMissingTable(error)) throw error;
      const fix = `run what "clockwarden jobs --ddl ${this.dialect.name}" prints`;
      throw new StoreError(`the table ${TABLE} cannot be made (${failure}); ${fix}`);
    });
  }

  /** Raises the revision and sets the text, if a column has this value. Resolves to whether it had. */
  replace(key: RowKey, column: 'revision' | 'document', value: string | number, text: string): Promise<boolean> {
    const sql = `UPDATE ${TABLE} SET revision = revision + 1, document = ? ${AT_KEY} AND ${column} = ?`;
    const changing = this.send(sql, [text, ...key, value]).then(({ changed }) => changed === 1);
    // A lost race says nothing of whose document it is.
    return column === 'revision' ? changing.catch(falseIfLostRace) : changing;
  }

  async #sendAlone(sql: string, values: Values = []): Promise<Answer> {
    const { connection, release } = await checkOut(this.dialect);
    try {
      const answer = committed(await inTime(STATEMENT_MS, this.dialect.send(connection, sql, values)));
      release(false);
      return answer;
    } catch (error) {
      // A server that has become read-only may have a successor, which only a new connection can reach.
      release(!isLostRace(error) && !isMissingTable(error));
      throw error;
    }
  }
}

export const falseIfLostRace = (error: unknown): false | Promise<never> => !isLostRace(error) && Promise.reject(error);
