import { randomUUID } from 'node:crypto';
import { errorMessage } from '../../../base/errors.ts';
import { StoreError, withoutSecrets } from '../errors.ts';
import { inTime } from '../waiting.ts';
import { type Dialect, isMissingTable, type Values } from './dialect.ts';
import { type Fence, onlyWhile } from './fence.ts';
import { checkOut, STATEMENT_MS, Table } from './table.ts';

/** A transaction of our own on a connection of the pool, or a savepoint in the caller's. */
export interface Transaction {
  /** For the work. Our own refuses all once the work has ended. */
  readonly connection: object;
  readonly table: Table;
  /** Undoes all so far in the caller's, and stays open. */
  restart(): Promise<unknown>;
  startWork(): Promise<void>;
  /** Rejects unless this is still the transaction in which the work began, and is sound. */
  keepWork(): Promise<void>;
  /** Rejects if the database has undone more than the work, or has asked for another try. */
  undoWork(): Promise<void>;
  commit(): Promise<void>;
  /** Never rejects, and can follow a commit that failed. */
  rollBack(timeoutMs: number): Promise<void>;
}

/** Deferred constraints and triggers are part of the work. */
const DEFERRED_WORK_MS = 3600_000;

/** Once `signal` aborts, only `rollBack` sends anything. */
export async function begin(dialect: Dialect, callers: object | null, signal: AbortSignal): Promise<Transaction> {
  const { connection, release } = callers ? { connection: callers, release() {} } : await checkOut(dialect);
  const { afterWork, afterEnd } = callers ? { afterWork: null, afterEnd: null } : dialect.transaction;
  const savepoint = `SAVEPOINT clockwarden_${randomUUID().slice(0, 8)}`;
  let state: 'open' | 'failed' | 'over' = 'open';
  let fence: Fence | undefined;
  let isWorking = false;
  const sendNow = (sql: string, values: Values = [], limitMs = STATEMENT_MS) =>
    inTime(limitMs, dialect.send(connection, sql, values));
  async function send(sql: string, values?: Values, limitMs?: number) {
    // A statement that came late, or after a failure, could land outside the transaction.
    if (state !== 'open' || signal.aborted) throw new StoreError('the transaction is over');
    return sendNow(sql, values, limitMs).catch((error: unknown) => {
      if (isMissingTable(error)) throw error;
      if (state === 'open') state = 'failed';
      // Without its code, so that a lost race is not run again.
      throw new StoreError(withoutSecrets(error));
    });
  }
  async function giveBack(isBroken: boolean) {
    const isReset = !isBroken && (!afterEnd || (await sendNow(afterEnd).catch(() => false)));
    release(!isReset);
  }
  const transaction: Transaction = {
    connection: callers ?? onlyWhile(() => isWorking, connection),
    table: new Table(dialect, send),
    restart: () => send(`ROLLBACK TO ${savepoint}`),
    async startWork() {
      await send(`${savepoint}_work`);
      isWorking = state === 'open';
      if (isWorking) fence = dialect.fence(connection, !callers);
    },
    async keepWork() {
      isWorking = false;
      if (afterWork) {
        // First one that is quick, so that a dead link is not waited for so long.
        await send('SELECT 1');
        await send(afterWork, [], DEFERRED_WORK_MS);
      }
      await send(`RELEASE ${savepoint}_work`);
    },
    async undoWork() {
      isWorking = false;
      await sendNow(`ROLLBACK TO ${savepoint}_work`);
      if (fence?.lostRace()) throw new StoreError('it lost a race with another');
      if (state === 'failed') state = 'open';
    },
    async commit() {
      fence?.lift();
      await send(callers ? `RELEASE ${savepoint}` : 'COMMIT');
      if (state !== 'open') return;
      state = 'over';
      await giveBack(false);
    },
    async rollBack(timeoutMs) {
      if (state === 'over') return;
      const mayBeReadOnly = state === 'failed';
      [state, isWorking] = ['over', false];
      fence?.lift();
      await inTime(timeoutMs, sendNow(callers ? `ROLLBACK TO ${savepoint}` : 'ROLLBACK')).then(
        () => giveBack(mayBeReadOnly),
        () => giveBack(true),
      );
    },
  };
  try {
    await send(callers ? savepoint : dialect.transaction.begin);
    // Outside a transaction MySQL takes a savepoint without a word, and fails only here.
    if (callers) await transaction.restart();
  } catch (error) {
    release(true);
    throw callers ? new StoreError(`transaction must be a connection after its BEGIN (${errorMessage(error)})`) : error;
  }
  return transaction;
}
