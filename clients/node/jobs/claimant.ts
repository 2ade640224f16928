import { instant } from '../../../base/instant.ts';
import { StoreError } from '../errors.ts';
import type { JobOutcomes } from '../recorder.ts';
import { inTime, pause } from '../waiting.ts';
import { backoffAfter, withRetryTime } from './attempts.ts';
import { type DeferReason, RETRY_MS, type Refusal } from './claim-loop.ts';
import { type Choice, type ClaimRequest, chooseSlot, newEntry, withClaim, withNotes } from './claim-request.ts';
import { type Heartbeat, startHeartbeat } from './heartbeat.ts';
import {
  attemptsIn,
  blockingEntryAt,
  entryAt,
  type Ledger,
  type LedgerEntry,
  withAttempt,
  withoutAttempt,
} from './ledger.ts';
import { newOwner } from './owner.ts';
import { update } from './store.ts';
import { asStoreError, newlyAbandoned, type StoredLedger } from './stored-ledger.ts';
import type { AlreadyClaimed } from './types.ts';

const WATCH_EVERY_MS = 500;
/** Rivals take a claim whose answer was lost for a run, and go away. So it is worth this long to learn that we have it. */
const DOUBT_MS = 5000;
/** In time limits. After that, the result is still sent, but nobody waits for it. */
const RECORDING_WAIT = 3;

export type ClaimOutcome = LedgerEntry | Refusal;
export type Attempt = LedgerEntry | DeferReason | Exclude<Choice, number>;
/** `superseded`: a retry had replaced the claim by then. */
export type Recording = { readonly recorded: boolean; readonly superseded?: true };
/** The ledger before and after a claimant wrote its notes there. */
export type Noted = { readonly before: Ledger; readonly after: Ledger };

/** What a call that did not run counts as. It tells of an abandoned claim too: the job's next run may be a month away. */
export function outcomesOf(
  result: AlreadyClaimed | { readonly message: string; readonly reason?: string },
): JobOutcomes {
  if ('claim' in result) return { already_claimed: 1, abandoned: Number(result.claim?.state === 'abandoned') };
  return result.reason === 'retry_pending' ? { retrying: 1 } : { gave_up: 1 };
}

/** Repeats an attempt while the owner in its way has neither shown life nor proved dead. */
export async function untilWatched(request: ClaimRequest, attempt: () => Promise<Attempt>): Promise<ClaimOutcome> {
  for (let isTold = false; ; ) {
    const outcome = await attempt();
    if (!('entry' in outcome)) return outcome;
    if (!isTold && outcome.entry.state === 'abandoned') request.onWatch?.(outcome.entry);
    isTold ||= outcome.entry.state === 'abandoned';
    await pause(WATCH_EVERY_MS, request.signal);
    const reason = request.deferReason();
    if (reason) return reason;
  }
}

/** Reads only. Null if the slot may be free. */
export async function peek(stored: StoredLedger, request: ClaimRequest, timeoutMs: number, ownerId?: string) {
  const ledger = withNotes(await stored.current(timeoutMs), request);
  if (stored.owesWrites || attemptsIn(ledger).some(({ owner }) => owner.id === ownerId)) return null;
  const choice = chooseSlot(ledger, request);
  return typeof choice === 'number' || 'entry' in choice ? null : choice;
}

/** Claims one slot for this process, and records the result. Its methods reject with a StoreError, and can be called again after that. */
export class Claimant {
  /** Earlier claims that this one was the first to find abandoned. */
  abandonedFound = 0;
  /** For the holder of a claim. It aborts once a retry, or the next slot, may start beside it. */
  signal: AbortSignal | undefined;
  noted: Noted | undefined;
  /** After a failure: how long until the next attempt, if one is left. */
  backoffMs: number | null = null;
  /** As it was last judged. */
  ledger: Ledger | undefined;
  readonly #stored: StoredLedger;
  readonly #request: ClaimRequest;
  readonly #owner = newOwner();
  #heartbeat: Heartbeat | undefined;
  /** Attempts run one after another, so that one which outlasts its time limit cannot undo a later one. */
  #lastAttempt: Promise<unknown> = Promise.resolve();
  /** A claim that is stored, or may yet be. */
  #proposed: { readonly entry: LedgerEntry; readonly onRevision: number } | undefined;
  #hasLeft = false;
  /** A write that takes the claim back may still land on this revision. */
  #takenBackOn: number | undefined;
  #claimedAt = 0;

  constructor(stored: StoredLedger, request: ClaimRequest) {
    this.#stored = stored;
    this.#request = request;
  }

  peek(timeoutMs: number): Promise<Refusal | null> {
    return peek(this.#stored, this.#request, timeoutMs, this.#owner.id);
  }

  /** `whyNot` is asked beside the request's own reasons, once the claim has been made. */
  async claim(timeoutMs: number, whyNot?: () => DeferReason | null): Promise<ClaimOutcome> {
    const outcome = await untilWatched(this.#request, () => this.#attempt(timeoutMs));
    // Its owner may just have finished, between our looks at the ledger and at the heartbeat.
    if ('claim' in outcome && outcome.claim?.state === 'abandoned') return (await this.peek(timeoutMs)) ?? outcome;
    if ('outcome' in outcome) return outcome;
    if (this.signal?.aborted) throw new StoreError('its answer came so late that the claim may have been retried');
    // The clock may have stepped while the request was out.
    const reason = this.#request.deferReason() ?? whyNot?.();
    if (reason) await this.#inTurn(timeoutMs, () => this.#takeBack()).catch(() => {});
    return reason ?? outcome;
  }

  async finish(state: 'succeeded' | 'failed', result: string | null, timeoutMs: number): Promise<Recording> {
    const durationMs = Math.round(instant() - this.#claimedAt);
    const attempts = state === 'failed' ? this.#request.attempts : undefined;
    const own = this.#proposed && withRetryTime({ ...this.#proposed.entry, state, result, durationMs }, attempts);
    this.backoffMs = own ? backoffAfter(own) : null;
    let isSuperseded = false;
    const recording = this.#stored.insist(() =>
      update(this.#stored, ({ ledger, wasRestored }) => {
        const isStored = !wasRestored && typeof this.#ownIn(ledger)?.durationMs === 'number';
        // A later attempt may have succeeded, and been pruned. This failure would then open the slot again.
        const isStale = !own || (state === 'failed' && blockingEntryAt(ledger, own.slotMs, false) === null);
        const changed = isStored || isStale ? null : withAttempt(ledger, own);
        // Once the result is stored, a further attempt may follow in good order.
        if (changed) isSuperseded = this.#isReplacedIn(changed);
        return changed;
      }),
    );
    const leaving = recording.then(() => this.#heartbeat?.stop()).catch(() => {});
    try {
      await inTime(RECORDING_WAIT * timeoutMs, recording);
    } catch {
      return { recorded: false };
    }
    await inTime(timeoutMs, leaving).catch(() => {});
    if (isSuperseded) this.backoffMs = null;
    return { recorded: true, ...(isSuperseded ? { superseded: true } : {}) };
  }

  /** For a claimant that will not run. Its claim is taken back, however long that takes, so that the slot is free again. */
  async withdraw(timeoutMs: number): Promise<void> {
    this.#hasLeft = true;
    const leave = async () => {
      if (this.#proposed) await this.#stored.insist(() => this.#takeBack());
      await this.#lastAttempt;
      await this.#heartbeat?.stop();
    };
    await inTime(timeoutMs, leave()).catch(() => {});
  }

  async #attempt(timeoutMs: number): Promise<Attempt> {
    for (let deadline: number | undefined; ; await pause(RETRY_MS, this.#request.signal)) {
      try {
        return await this.#inTurn(timeoutMs, () => this.#claim());
      } catch (error) {
        deadline ??= instant() + DOUBT_MS;
        if (!this.#proposed || instant() >= deadline) throw error;
      }
    }
  }

  #inTurn<Value>(timeoutMs: number, step: () => Promise<Value>): Promise<Value> {
    const attempt = this.#lastAttempt.then(step);
    this.#lastAttempt = attempt.catch(() => {});
    return inTime(timeoutMs, attempt).catch(asStoreError);
  }

  async #claim(): Promise<Attempt> {
    let outcome: Attempt = { outcome: 'already_claimed', claim: null };
    if (this.#hasLeft) return outcome;
    const sentAt = instant();
    await this.#stored.writeOwed();
    const risks = await this.#request.findRisks?.();
    await update(this.#stored, async ({ revision, ledger: read, wasRestored }) => {
      if (this.#hasLeft) return null;
      const own = this.#ownIn(read);
      // If others took it for dead while its answer was lost, the next slot may be running. So it is claimed anew.
      const stored = own?.lastHeartbeatMs === undefined ? read : withoutAttempt(read, own);
      if (this.#proposed && own && stored === read && !this.#isReplacedIn(stored)) {
        this.#proposed = { ...this.#proposed, entry: own };
        outcome = own;
        return wasRestored || revision === this.#takenBackOn ? stored : null;
      }
      if (!own && revision !== this.#proposed?.onRevision) this.#proposed = undefined;
      const noted = withNotes(stored, this.#request, risks);
      const ledger = await this.#stored.judge(noted);
      if (this.#hasLeft) return null;
      this.ledger = ledger;
      if (noted !== stored) this.noted = { before: stored, after: noted };
      const choice = chooseSlot(ledger, this.#request);
      if (typeof choice !== 'number') {
        outcome = choice;
        return noted !== read || wasRestored ? noted : null;
      }
      // Before the claim exists, or it would look abandoned.
      this.#heartbeat ??= startHeartbeat(this.#request.job, await this.#stored.document.stayAlive(this.#owner));
      if (this.#hasLeft) return null;
      // The caller already knows of the one that it retries.
      this.abandonedFound = newlyAbandoned(stored, ledger).filter(({ slotMs }) => slotMs !== choice).length;
      const entry = newEntry(ledger, choice, this.#owner);
      this.#proposed = { entry, onRevision: revision };
      outcome = entry;
      return withClaim(ledger, entry, this.#request);
    });
    this.#claimedAt = instant();
    this.signal = this.#heartbeat?.signalFrom(sentAt);
    return outcome;
  }

  #ownIn(ledger: Ledger): LedgerEntry | undefined {
    return attemptsIn(ledger).find(({ owner }) => owner.id === this.#owner.id);
  }

  #isReplacedIn(ledger: Ledger): boolean {
    const entry = this.#proposed && entryAt(ledger, this.#proposed.entry.slotMs);
    return entry !== undefined && entry.owner.id !== this.#owner.id;
  }

  #takeBack(): Promise<void> {
    return update(this.#stored, ({ revision, ledger }) => {
      const own = this.#ownIn(ledger);
      this.#takenBackOn = revision;
      if (own) return withoutAttempt(ledger, own);
      // A new revision shuts out a write that is still on its way.
      return revision === this.#proposed?.onRevision ? ledger : null;
    });
  }
}
