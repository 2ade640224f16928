// What `run` adds to the library's loop: the gate, and a check that its slot is still the right one.
import { errorMessage } from '../../base/errors.ts';
import type { ClockCheck } from '../../clients/node/guard/verdict.ts';
import { claimWhenReady, deferReasonFor } from '../../clients/node/jobs/claim-loop.ts';
import type { Claimant } from '../../clients/node/jobs/claimant.ts';
import type { LedgerEntry } from '../../clients/node/jobs/ledger.ts';
import type { AlreadyClaimed } from '../../clients/node/jobs/types.ts';
import { LONGEST_ALLOWANCE_MS } from '../../clients/node/schedule/schedule.ts';
import { type OpenStore, STORE_MS } from '../store/open.ts';
import type { Gate, GateLease } from './gate.ts';

interface GatedClaim extends Pick<OpenStore, 'describeFailure'> {
  readonly slotMs: number;
  readonly maxDeferMs: number;
  /** One attempt, with no wait even for the slot. */
  readonly once: boolean;
  readonly clock: ClockCheck;
  /** Whether the clock, now that it is safe, shows that a later slot was already due at the start. */
  isOutOfDate(): boolean;
  readonly claimant: Claimant;
  readonly gate: Gate | null;
  onWait(why: string): void;
}

export type Claimed = { readonly outcome: 'claimed'; readonly claim: LedgerEntry; readonly lease: GateLease | null };
/** No wait can mend 'refused'. */
export type ClaimResult =
  Claimed | AlreadyClaimed | { readonly outcome: 'deferred' | 'refused'; readonly message: string };

/** Between waits at the gate we look whether its holder has taken this very slot. */
const GATE_WAIT_MS = 2000;
const OUT_OF_DATE = 'the clock was behind when this began, and a later slot had already come';

export async function claimBehindGate(request: GatedClaim): Promise<ClaimResult> {
  const { slotMs, clock, claimant } = request;
  if (request.once) return deferReasonFor(slotMs, clock) ?? attempt(request, 0);
  return claimWhenReady({
    ...request,
    waitMs: request.maxDeferMs,
    early: { ms: LONGEST_ALLOWANCE_MS, extendsWait: true },
    claim: (leftMs) => attempt(request, Math.max(0, Math.min(GATE_WAIT_MS, leftMs))),
    findClaim: (_, { isFirst, isLast }) => (isFirst || isLast ? claimant.peek(STORE_MS).catch(() => null) : null),
  });
}

async function attempt(
  { slotMs, clock, isOutOfDate, claimant, gate, describeFailure }: GatedClaim,
  gateWaitMs: number,
): Promise<ClaimResult> {
  const outOfDate = () => (isOutOfDate() ? ({ outcome: 'refused', message: OUT_OF_DATE } as const) : null);
  let lease: GateLease | null = null;
  let result: ClaimResult | null = outOfDate();
  try {
    // The gate comes first: a slot claimed by a job that then never gets in would be run by nobody.
    if (!result && gate) {
      const entry = (await claimant.peek(STORE_MS)) ?? (await gate(gateWaitMs));
      if (typeof entry === 'string') return (await claimant.peek(STORE_MS)) ?? { outcome: 'deferred', message: entry };
      if ('outcome' in entry) return entry;
      lease = entry;
      result = deferReasonFor(slotMs, clock) ?? outOfDate();
    }
    if (!result) {
      const claim = await claimant.claim(STORE_MS);
      if (!('outcome' in claim) && !lease?.signal.aborted) return { outcome: 'claimed', claim, lease };
      result = 'outcome' in claim ? claim : { outcome: 'deferred', message: errorMessage(lease?.signal.reason) };
    }
  } catch (error) {
    await lease?.release();
    return { outcome: 'deferred', message: describeFailure(errorMessage(error)) };
  }
  await lease?.release();
  return result;
}
