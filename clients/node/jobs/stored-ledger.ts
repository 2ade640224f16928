import { setTimeout as sleep } from 'node:timers/promises';
import { instant } from '../../../base/instant.ts';
import { StoreError, withoutSecrets } from '../errors.ts';
import { inTime, jittered } from '../waiting.ts';
import { judged } from './heartbeat-watch.ts';
import { type Ledger, type LedgerEntry, parseLedger, toClaim, withLostRestored } from './ledger.ts';
import type { StoredDocument } from './store.ts';
import type { Claim } from './types.ts';

export const asStoreError = (error: unknown): never => {
  throw new StoreError(withoutSecrets(error));
};

export const newlyAbandoned = (stored: Ledger, judged: Ledger): LedgerEntry[] =>
  judged.entries.filter(({ state }, index) => state === 'abandoned' && stored.entries[index]?.state === 'running');

const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [200, 2000];

type Revision = { readonly revision: number; readonly ledger: Ledger };

/** A job's ledger in its store. It remembers what it has seen, and puts back what the store has lost since. */
export class StoredLedger {
  readonly document: StoredDocument;
  readonly #onLoss: (() => void) | undefined;
  readonly #owed = new Set<() => Promise<unknown>>();
  #seen: Revision | undefined;

  constructor(document: StoredDocument, onLoss?: () => void) {
    this.document = document;
    this.#onLoss = onLoss;
  }

  get owesWrites(): boolean {
    return this.#owed.size > 0;
  }

  /** Repeats a write until it has succeeded, but does not keep the process alive for that. */
  async insist(write: () => Promise<unknown>): Promise<void> {
    this.#owed.add(write);
    for (let pauseMs = SHORTEST_PAUSE_MS; this.#owed.has(write); pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS))
      await this.#pay(write).catch(() => sleep(jittered(pauseMs), null, { ref: false }));
  }

  /** Before a claim, which a claim that this process has given up must not refuse. */
  async writeOwed(): Promise<void> {
    await Promise.all([...this.#owed].map((write) => this.#pay(write)));
  }

  async read(): Promise<Revision & { readonly wasRestored: boolean }> {
    // What is seen while this read is out may be newer than its answer, and proves no loss.
    const seen = this.#seen;
    const { revision, text } = await this.document.read();
    const stored = parseLedger(text);
    const ledger = seen ? withLostRestored(stored, seen.ledger) : stored;
    if (ledger !== stored) this.#onLoss?.();
    this.#remember(seen, { revision, ledger });
    return { revision, ledger, wasRestored: ledger !== stored };
  }

  async propose(onRevision: number, ledger: Ledger): Promise<boolean> {
    const seen = this.#seen;
    const isWritten = await this.document.propose(onRevision, JSON.stringify(ledger));
    if (isWritten) this.#remember(seen, { revision: onRevision + 1, ledger });
    return isWritten;
  }

  /** Looks at the owner of each unfinished entry. */
  async judge(ledger: Ledger): Promise<Ledger> {
    const entries = [...ledger.entries];
    const judge = async (entry: LedgerEntry) => {
      entries[ledger.entries.indexOf(entry)] = judged(entry, await this.document.lifeOf(entry.owner), instant());
    };
    await Promise.all(entries.filter(({ durationMs }) => durationMs === null).map(judge));
    return { ...ledger, entries };
  }

  /** With each unfinished entry judged. Rejects with a StoreError. */
  current(timeoutMs: number): Promise<Ledger> {
    const judge = async (): Promise<Ledger> => {
      const { revision, ledger: stored } = await this.read();
      const ledger = await this.judge(stored);
      // An owner that has gone since the read may have finished in good order.
      const isSure = newlyAbandoned(stored, ledger).length === 0 || (await this.read()).revision === revision;
      return isSure ? ledger : judge();
    };
    return inTime(timeoutMs, judge()).catch(asStoreError);
  }

  async claims(timeoutMs: number): Promise<Claim[]> {
    const ledger = await this.current(timeoutMs);
    return ledger.entries.map((entry) => toClaim(entry, ledger));
  }

  async #pay(write: () => Promise<unknown>): Promise<void> {
    await write();
    this.#owed.delete(write);
  }

  #remember(before: Revision | undefined, now: Revision): void {
    if (this.#seen === before || now.revision > (this.#seen?.revision ?? 0)) this.#seen = now;
  }
}
