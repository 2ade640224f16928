// What `run` adds to the library's loop: a wait at the gate, and a check that its slot is still the right one.
import { errorMessage } from '../../base/errors.ts';
import { claimWhenReady, deferReasonFor, readStoreClock } from '../../clients/node/jobs/claim-loop.ts';
import type { Claimant } from '../../clients/node/jobs/claimant.ts';
import { type Claimed, claimBehindGate, enterIfFree } from '../../clients/node/jobs/gate.ts';
import type { Gate } from '../../clients/node/jobs/store.ts';
import type { JobClock } from '../../clients/node/jobs/store-clock.ts';
import type { AlreadyClaimed } from '../../clients/node/jobs/types.ts';
import { LONGEST_ALLOWANCE_MS } from '../../clients/node/schedule/schedule.ts';
import { type OpenStore, STORE_MS } from '../store/open.ts';

export interface Waiting extends Pick<OpenStore, 'describeFailure'> {
  readonly slotMs: number;
  readonly maxDeferMs: number;
  /** One attempt, with no wait even for the slot. */
  readonly once: boolean;
  readonly clock: JobClock;
  /** Whether the clock, now that it is safe, shows that a later slot was already due at the start. */
  isOutOfDate(): boolean;
  readonly gate: Gate | null;
  onWait(why: string): void;
}

/** No wait can mend 'refused'. */
export type Unclaimed = AlreadyClaimed | { readonly outcome: 'deferred' | 'refused'; readonly message: string };

/** Between waits at the gate we look whether its holder has taken this very slot. */
const GATE_WAIT_MS = 2000;
const OUT_OF_DATE = {
  outcome: 'refused',
  message: 'the clock was behind when this began, and a later slot had already come',
} as const;

export async function waitAndClaim(claimant: Claimant, waiting: Waiting): Promise<Claimed | Unclaimed> {
  const { slotMs, clock } = waiting;
  if (waiting.once)
    return (await readStoreClock(clock)) ?? deferReasonFor(slotMs, clock) ?? attempt(claimant, waiting, 0);
  return claimWhenReady({
    ...waiting,
    waitMs: waiting.maxDeferMs,
    early: { ms: LONGEST_ALLOWANCE_MS, extendsWait: true },
    claim: (leftMs) => attempt(claimant, waiting, Math.max(0, Math.min(GATE_WAIT_MS, leftMs))),
    peek: (_, { isFirst, isLast }) => (isFirst || isLast ? claimant.peek(STORE_MS) : null),
  });
}

async function attempt(
  claimant: Claimant,
  { isOutOfDate, gate, describeFailure }: Waiting,
  gateWaitMs: number,
): Promise<Claimed | Unclaimed> {
  if (isOutOfDate()) return OUT_OF_DATE;
  try {
    const result = await claimBehindGate(claimant, enterIfFree(claimant, gate, STORE_MS, gateWaitMs), STORE_MS);
    if (result.outcome !== 'claimed' || !isOutOfDate()) return result;
    await result.lease?.release();
    return OUT_OF_DATE;
  } catch (error) {
    return { outcome: 'deferred', message: describeFailure(errorMessage(error)) };
  }
}
