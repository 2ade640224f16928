import { randomUUID } from 'node:crypto';
import { errorMessage } from '../../../base/errors.ts';
import { StoreError, withoutSecrets } from '../errors.ts';
import { inTime } from '../waiting.ts';
import { type Dialect, isMissingTable, type Values } from './dialect.ts';
import { checkOut, STATEMENT_MS, Table } from './table.ts';

/** A transaction of our own on a connection of the pool, or a savepoint in the caller's. */
export interface Transaction {
  readonly connection: object;
  readonly table: Table;
  /** Rejects unless it is still open and sound: an error in the work, or MySQL's DDL, may have ended it. */
  check(): Promise<unknown>;
  /** Undoes all so far, and stays open. */
  restart(): Promise<unknown>;
  commit(): Promise<void>;
  /** Never rejects, and can follow a commit that failed. */
  rollBack(timeoutMs: number): Promise<void>;
}

/** Once `signal` aborts, only `rollBack` sends anything. */
export async function begin(dialect: Dialect, callers: object | null, signal: AbortSignal): Promise<Transaction> {
  const { connection, release } = callers ? { connection: callers, release() {} } : await checkOut(dialect);
  const savepoint = `SAVEPOINT clockwarden_${randomUUID().slice(0, 8)}`;
  let state: 'open' | 'failed' | 'over' = 'open';
  const sendNow = (sql: string, values: Values = []) => inTime(STATEMENT_MS, dialect.send(connection, sql, values));
  async function send(sql: string, values?: Values) {
    // A statement that came late, or after a failure, could land outside the transaction.
    if (state !== 'open' || signal.aborted) throw new StoreError('the transaction is over');
    return sendNow(sql, values).catch((error: unknown) => {
      if (isMissingTable(error)) throw error;
      if (state === 'open') state = 'failed';
      // Without its code, so that a lost race is not run again.
      throw new StoreError(withoutSecrets(error));
    });
  }
  const transaction: Transaction = {
    connection,
    table: new Table(dialect, send),
    check: () => send(`RELEASE ${savepoint}_open`),
    async restart() {
      await send(`ROLLBACK TO ${savepoint}`);
      await send(`${savepoint}_open`);
    },
    async commit() {
      await send(callers ? `RELEASE ${savepoint}` : 'COMMIT');
      if (state === 'open') release(false);
      state = 'over';
    },
    async rollBack(timeoutMs) {
      if (state === 'over') return;
      const mayBeReadOnly = state === 'failed';
      state = 'over';
      await inTime(timeoutMs, sendNow(callers ? `ROLLBACK TO ${savepoint}` : 'ROLLBACK')).then(
        () => release(mayBeReadOnly),
        () => release(true),
      );
    },
  };
  try {
    if (!callers) await send('BEGIN');
    await send(savepoint);
    // Outside a transaction MySQL takes a savepoint without a word, and fails only here.
    await transaction.restart();
  } catch (error) {
    release(true);
    throw callers ? new StoreError(`transaction must be a connection after its BEGIN (${errorMessage(error)})`) : error;
  }
  return transaction;
}
