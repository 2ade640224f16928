import { instant } from '../../../base/instant.ts';
import { StoreError, withoutSecrets } from '../errors.ts';
import { AT_KEY, type RowKey, type Table } from '../sql/table.ts';
import { begin, type Transaction } from '../sql/transaction.ts';
import { inTime, jittered, pause } from '../waiting.ts';
import { RETRY_MS } from './claim-loop.ts';
import type { ClaimRequest } from './claim-request.ts';
import { Claimant, type ClaimOutcome, type Recording } from './claimant.ts';
import { parseLedger } from './ledger.ts';
import { sqlLedger } from './sql-store.ts';
import { asStoreError, StoredLedger } from './stored-ledger.ts';

const LOCK_POLL_MS = 30;
const BUSY = {
  outcome: 'deferred',
  reason: 'job_running',
  message: 'another transaction is running this job',
} as const;

/** Then it could never lock a row that another connection makes now. */
const keepsSnapshot = async ({ dialect, send }: Table): Promise<boolean> =>
  dialect.name === 'postgres' && (await send('SHOW transaction_isolation')).rows[0]?.[0] !== 'read committed';

/**
 * A claim that commits with the work, or not at all. The job's row is locked meanwhile, so nothing needs a heartbeat.
 * Nothing is remembered either: a database that loses the claim has lost the work too.
 */
export class TransactionClaimant {
  readonly #pool: Table;
  readonly #callers: object | null;
  readonly #request: ClaimRequest;
  readonly #key: RowKey;
  #transaction: Transaction | undefined;
  #claimant: Claimant | undefined;

  /** `callers` is a connection with an open transaction. Without one, it opens and commits its own. */
  constructor(pool: Table, callers: object | null, request: ClaimRequest) {
    this.#pool = pool;
    this.#callers = callers;
    this.#request = request;
    this.#key = ['job', request.job];
  }

  get connection(): object | undefined {
    return this.#transaction?.connection;
  }

  get abandonedFound(): number {
    return this.#claimant?.abandonedFound ?? 0;
  }

  get noted(): Claimant['noted'] {
    return this.#claimant?.noted;
  }

  get signal(): AbortSignal | undefined {
    return this.#claimant?.signal;
  }

  peek(timeoutMs: number): ReturnType<Claimant['peek']> {
    return new Claimant(new StoredLedger(sqlLedger(this.#pool, this.#request.job)), this.#request).peek(timeoutMs);
  }

  async claim(timeoutMs: number): Promise<ClaimOutcome> {
    const transaction = await this.#begin(timeoutMs).catch(asStoreError);
    this.#transaction = transaction;
    try {
      const isLocked = await inTime(timeoutMs, this.#lockRow(transaction, timeoutMs / 2)).catch(asStoreError);
      const outcome = isLocked ? await this.#claimIn(transaction).claim(timeoutMs) : BUSY;
      // A refusal may have recorded the schedule. A deferral may have left a claim that it could not take back.
      if ('claim' in outcome) await inTime(timeoutMs, transaction.commit()).catch(asStoreError);
      else if ('outcome' in outcome) await transaction.rollBack(timeoutMs);
      return outcome;
    } catch (error) {
      await transaction.rollBack(RETRY_MS);
      throw error;
    }
  }

  /** Rejects with a StoreError unless work that has succeeded is sure to be in the transaction, with its claim. */
  async finish(state: 'succeeded' | 'failed', result: string | null, timeoutMs: number): Promise<Recording> {
    const transaction = this.#transaction;
    try {
      if (state === 'failed' || !transaction) return { recorded: false };
      await inTime(timeoutMs, transaction.check());
      if (!(await this.#claimant?.finish(state, result, timeoutMs))?.recorded) throw new Error('no result was stored');
      await transaction.commit();
      return { recorded: true };
    } catch (error) {
      const fix = this.#callers ? 'roll it back' : 'the slot has run only if it has a claim';
      throw new StoreError(`the transaction of ${this.#request.job} has failed (${withoutSecrets(error)}); ${fix}`);
    } finally {
      await transaction?.rollBack(timeoutMs);
    }
  }

  async withdraw(timeoutMs: number): Promise<void> {
    await this.#transaction?.rollBack(timeoutMs);
  }

  /**
   * The table and the job's row are made outside the transaction. Inside, MySQL's DDL would commit it, and rivals for
   * the row would wait with no limit. Only a transaction that keeps its snapshot makes the row itself.
   */
  async #begin(timeoutMs: number): Promise<Transaction> {
    const hasRow = async (table: Table) => (await table.select('1', AT_KEY, this.#key)).length > 0;
    const addRow = (table: Table) => table.propose(this.#key, 0, JSON.stringify(parseLedger(null)));
    const givingUp = new AbortController();
    const open = async () => {
      if (!this.#callers && !(await hasRow(this.#pool))) await addRow(this.#pool);
      const transaction = await begin(this.#pool.dialect, this.#callers, givingUp.signal);
      if (this.#callers && !(await hasRow(transaction.table))) {
        await transaction.restart();
        if (await keepsSnapshot(transaction.table)) await this.#pool.make().then(() => addRow(transaction.table));
        else await addRow(this.#pool);
      }
      return transaction;
    };
    const opening = open();
    return inTime(timeoutMs, opening).catch((error: unknown) => {
      // The caller's connection has nothing to undo yet, and is theirs again.
      givingUp.abort();
      if (!this.#callers) opening.then((late) => late.rollBack(timeoutMs)).catch(() => {});
      throw error;
    });
  }

  /** It polls, because a statement that waits for a lock cannot be called back. */
  async #lockRow({ table }: Transaction, waitMs: number): Promise<boolean> {
    for (const deadline = instant() + waitMs; ; await pause(jittered(LOCK_POLL_MS))) {
      if ((await table.select('1', `${AT_KEY} FOR UPDATE SKIP LOCKED`, this.#key)).length > 0) return true;
      if (instant() >= deadline || this.#request.signal?.aborted) return false;
    }
  }

  #claimIn({ table }: Transaction): Claimant {
    const document = {
      ...sqlLedger(table, this.#request.job),
      // Without the lock, MySQL would read from the transaction's snapshot.
      read: () => table.read(this.#key, 'FOR UPDATE'),
      stayAlive: async () => ({ async end() {} }),
    };
    this.#claimant = new Claimant(new StoredLedger(document), this.#request);
    return this.#claimant;
  }
}
