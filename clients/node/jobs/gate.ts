// A gate lets one job run at a time, of all that name it.
import { errorMessage } from '../../../base/errors.ts';
import type { Refusal } from './claim-loop.ts';
import type { Claimant } from './claimant.ts';
import type { LedgerEntry } from './ledger.ts';
import { type Gate, type GateLease, gateHeld } from './store.ts';
import type { TransactionClaimant } from './transaction-claimant.ts';

export type Claimed = { readonly outcome: 'claimed'; readonly claim: LedgerEntry; readonly lease: GateLease | null };
export type ClaimResult = Claimed | Refusal;
export type AnyClaimant = Claimant | TransactionClaimant;
type Enter = () => Promise<GateLease | Refusal>;

/** For a caller that has not looked at the ledger. Nobody waits at a gate for a slot that its holder has taken. */
export const enterIfFree = (claimant: AnyClaimant, gate: Gate | null, timeoutMs: number, waitMs = 0): Enter | null =>
  gate &&
  (async () => {
    const entry = (await claimant.peek(timeoutMs)) ?? (await gate(waitMs));
    const isHeld = 'reason' in entry && entry.reason === 'gate_held';
    return (isHeld && (await claimant.peek(timeoutMs))) || entry;
  });

/** One attempt. The gate comes first: a slot claimed by a job that then never gets in would be run by nobody. */
export async function claimBehindGate(
  claimant: AnyClaimant,
  enter: Enter | null,
  timeoutMs: number,
): Promise<ClaimResult> {
  const lease = enter && (await enter());
  if (lease && 'outcome' in lease) return lease;
  const whyLost = () => (lease?.signal.aborted ? gateHeld(errorMessage(lease.signal.reason)) : null);
  const claim = await claimant.claim(timeoutMs, whyLost).catch(async (error: unknown) => {
    await lease?.release();
    throw error;
  });
  if (!('outcome' in claim)) return { outcome: 'claimed', claim, lease };
  await lease?.release();
  return claim;
}
