import { instant } from '../../../base/instant.ts';
import { StoreError, withoutSecrets } from '../errors.ts';
import { AT_KEY, type RowKey, type Table } from '../sql/table.ts';
import { begin, type Transaction } from '../sql/transaction.ts';
import { inTime, jittered, pause } from '../waiting.ts';
import { type Attempts, backoffAfter, withRetryTime } from './attempts.ts';
import { type DeferReason, RETRY_MS } from './claim-loop.ts';
import { BUSY, type ClaimRequest, chooseSlot, newEntry, ROLLED_BACK, withClaim, withNotes } from './claim-request.ts';
import { type Attempt, type ClaimOutcome, type Noted, peek, type Recording, untilWatched } from './claimant.ts';
import type { TransactionOption } from './job-options.ts';
import { type Ledger, type LedgerEntry, parseLedger, withAttempt } from './ledger.ts';
import { newOwner } from './owner.ts';
import { asStoreError, newlyAbandoned, type StoredLedger } from './stored-ledger.ts';

const LOCK_POLL_MS = 30;
/** How the claim is first written. Others see it only if something in the work commits. */
const ENDED_EARLY = { state: 'failed', durationMs: 0, result: 'its transaction ended early' } as const;

/** Then it could never lock a row that another connection makes now. */
const keepsSnapshot = async ({ dialect, send }: Table): Promise<boolean> =>
  dialect.name === 'postgres' && (await send('SHOW transaction_isolation')).rows[0]?.[0] !== 'read committed';

/**
 * A claim that commits with the work, or not at all. The job's row is locked meanwhile, so nothing needs a heartbeat.
 * Nothing is remembered either: a database that loses the claim has lost the work too.
 */
export class TransactionClaimant {
  abandonedFound = 0;
  noted: Noted | undefined;
  backoffMs: number | null = null;
  /** As it was under the lock. */
  ledger: Ledger | undefined;
  readonly signal: AbortSignal = new AbortController().signal;
  readonly #pool: Table;
  readonly #callers: object | null;
  /** On the pool, since in a snapshot no heartbeat ever changes. */
  readonly #stored: StoredLedger;
  readonly #request: ClaimRequest;
  readonly #key: RowKey;
  #held: { readonly transaction: Transaction; readonly entry: LedgerEntry; readonly at: number } | undefined;

  constructor({ table, callers }: NonNullable<TransactionOption>, stored: StoredLedger, request: ClaimRequest) {
    this.#pool = table;
    this.#callers = callers;
    this.#stored = stored;
    this.#request = { ...request, inTransaction: true };
    this.#key = ['job', request.job];
  }

  get connection(): object | undefined {
    return this.#held?.transaction.connection;
  }

  peek(timeoutMs: number) {
    return peek(this.#stored, this.#request, timeoutMs);
  }

  async claim(timeoutMs: number, whyNot?: () => DeferReason | null): Promise<ClaimOutcome> {
    const outcome = await untilWatched(this.#request, () => this.#attempt(timeoutMs));
    if ('outcome' in outcome) return outcome;
    // The clock may have stepped while the request was out.
    const reason = this.#request.deferReason() ?? whyNot?.();
    if (reason) await this.withdraw(timeoutMs);
    return reason ?? outcome;
  }

  /** Rejects with a StoreError unless work that has succeeded is sure to be in the transaction, with its claim. */
  async finish(state: 'succeeded' | 'failed', result: string | null, timeoutMs: number): Promise<Recording> {
    if (!this.#held) return { recorded: false };
    const { transaction, entry, at } = this.#held;
    const commitAs = async (ending: Pick<LedgerEntry, 'state' | 'result'>, attempts?: Attempts) => {
      const { revision, text } = await transaction.table.read(this.#key, 'FOR UPDATE');
      const own = withRetryTime({ ...entry, ...ending, durationMs: Math.round(instant() - at) }, attempts);
      await this.#write(transaction, revision, withAttempt(parseLedger(text), own));
      await transaction.commit();
      this.backoffMs = backoffAfter(own);
    };
    // If this fails, the store has undone the claim too, and the slot is still due.
    const recordFailure = async () => {
      if (this.#callers) return false;
      await transaction.undoWork();
      await commitAs({ state: 'failed', result: ROLLED_BACK }, this.#request.attempts);
      return true;
    };
    try {
      if (state === 'failed') return { recorded: await recordFailure().catch(() => false) };
      await transaction.keepWork().catch(async (error: unknown) => {
        await recordFailure().catch(() => {});
        throw error;
      });
      await commitAs({ state, result });
      return { recorded: true };
    } catch (error) {
      const fix = this.#callers ? 'roll it back' : 'the slot has run only if its claim has succeeded';
      throw new StoreError(`the transaction of ${this.#request.job} has failed (${withoutSecrets(error)}); ${fix}`);
    } finally {
      await transaction.rollBack(timeoutMs);
    }
  }

  async withdraw(timeoutMs: number): Promise<void> {
    await this.#held?.transaction.rollBack(timeoutMs);
  }

  async #attempt(timeoutMs: number): Promise<Attempt> {
    const transaction = await this.#begin(timeoutMs).catch(asStoreError);
    try {
      // A schedule looks again in a second, and meanwhile another job can have its place.
      const waitMs = this.#request.schedule ? 0 : timeoutMs / 2;
      const row = await inTime(timeoutMs, this.#lockRow(transaction, waitMs));
      const outcome = row ? await inTime(timeoutMs, this.#claimIn(transaction, row)) : BUSY;
      if ('outcome' in outcome) await transaction.rollBack(timeoutMs);
      else this.#held = { transaction, entry: outcome, at: instant() };
      return outcome;
    } catch (error) {
      await transaction.rollBack(RETRY_MS);
      return asStoreError(error);
    }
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
  async #lockRow({ table }: Transaction, waitMs: number) {
    for (const deadline = instant() + waitMs; ; await pause(jittered(LOCK_POLL_MS))) {
      const row = await table.read(this.#key, 'FOR UPDATE SKIP LOCKED');
      if (row.revision > 0) return row;
      if (instant() >= deadline || this.#request.signal?.aborted) return null;
    }
  }

  async #claimIn(transaction: Transaction, row: { revision: number; text: string | null }): Promise<Attempt> {
    const stored = parseLedger(row.text);
    const noted = withNotes(stored, this.#request);
    const ledger = await this.#stored.judge(noted);
    this.ledger = ledger;
    const choice = chooseSlot(ledger, this.#request);
    if (typeof choice !== 'number') return choice;
    if (noted !== stored) this.noted = { before: stored, after: noted };
    this.abandonedFound = newlyAbandoned(stored, ledger).filter(({ slotMs }) => slotMs !== choice).length;
    const entry = newEntry(ledger, choice, newOwner());
    await this.#write(
      transaction,
      row.revision,
      withAttempt(withClaim(ledger, entry, this.#request), { ...entry, ...ENDED_EARLY }),
    );
    await transaction.startWork();
    return entry;
  }

  async #write({ table }: Transaction, onRevision: number, ledger: Ledger): Promise<void> {
    if (!(await table.propose(this.#key, onRevision, JSON.stringify(ledger))))
      throw new StoreError("the job's row has changed under its lock");
  }
}
