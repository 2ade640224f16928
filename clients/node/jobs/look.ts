// What a schedule asks of the store before it takes a place to run.
import { AT_KEY, type Table } from '../sql/table.ts';
import { inTime } from '../waiting.ts';
import { BUSY, type Choice, type ClaimRequest, chooseSlot, withNotes } from './claim-request.ts';
import type { Noted } from './claimant.ts';
import type { Ledger } from './ledger.ts';
import { update } from './store.ts';
import { asStoreError, type StoredLedger } from './stored-ledger.ts';

export interface Look {
  readonly choice: Choice;
  readonly ledger: Ledger;
  readonly revision: number;
  readonly noted: Noted | undefined;
}

/** It claims nothing. It records the schedule, and owners that it has found dead. A job in transactions gives its `table`. Rejects with a StoreError. */
export function look(stored: StoredLedger, request: ClaimRequest, timeoutMs: number, table?: Table): Promise<Look> {
  /** A write would wait for as long as a rival's work, and keep its connection. */
  const isLocked = async () =>
    !!table && (await table.select('1', `${AT_KEY} FOR UPDATE SKIP LOCKED`, ['job', request.job])).length === 0;
  async function find(): Promise<Look> {
    let found!: Look;
    await stored.writeOwed();
    await update(stored, async ({ revision, ledger: before, wasRestored }) => {
      const after = withNotes(before, request);
      const ledger = await stored.judge(after);
      const choice = chooseSlot(ledger, request);
      found = { choice, ledger, revision, noted: after === before ? found?.noted : { before, after } };
      const hasDied = ledger.entries.some(
        (entry, at) =>
          entry.lastHeartbeatMs !== undefined && entry.lastHeartbeatMs !== before.entries[at]?.lastHeartbeatMs,
      );
      // A claim notes the dead itself, and counts them.
      const changed = hasDied && typeof choice !== 'number' ? ledger : after;
      if (changed === before && !wasRestored) return null;
      if (revision === 0 || !(await isLocked())) return changed;
      found = { ...found, choice: BUSY, noted: undefined };
      return null;
    });
    return found;
  }
  return inTime(timeoutMs, find()).catch(asStoreError);
}
