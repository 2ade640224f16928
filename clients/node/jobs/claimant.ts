import { instant } from '../../../base/instant.ts';
import { StoreError } from '../errors.ts';
import type { JobOutcomes } from '../recorder.ts';
import { inTime, pause } from '../waiting.ts';
import { type DeferReason, RETRY_MS } from './claim-loop.ts';
import { type ClaimRequest, chooseSlot, withNotes } from './claim-request.ts';
import { type Heartbeat, startHeartbeat } from './heartbeat.ts';
import { attemptsIn, entryAt, type Ledger, type LedgerEntry, pruned, withAttempt, withoutAttempt } from './ledger.ts';
import { newOwner } from './owner.ts';
import { update } from './store.ts';
import { asStoreError, newlyAbandoned, type StoredLedger } from './stored-ledger.ts';
import type { AlreadyClaimed, Deferral } from './types.ts';

const RECORDING_ATTEMPTS = 3;

export type ClaimOutcome = LedgerEntry | AlreadyClaimed | DeferReason;
/** `superseded`: a retry had replaced the claim by then. */
export type Recording = { readonly recorded: boolean; readonly superseded?: true };
/** An owner looks dead, and must stay so for the store's heartbeat gap before a claim may rely on it. */
const WATCHING = 'watching';
type Attempt = LedgerEntry | AlreadyClaimed | Deferral | typeof WATCHING;

/** What a call that did not run counts as. It tells of an abandoned claim too: the job's next run may be a month away. */
export const outcomesOf = (result: AlreadyClaimed | { readonly message: string }): JobOutcomes =>
  'claim' in result ? { already_claimed: 1, abandoned: Number(result.claim?.state === 'abandoned') } : { gave_up: 1 };

/** Claims one slot for this process, and records the result. Its methods reject with a StoreError, and can be called again after that. */
export class Claimant {
  /** Earlier claims that this one was the first to find abandoned. */
  abandonedFound = 0;
  /** For the holder of a claim. It aborts once a retry, or the next slot, may start beside it. */
  signal: AbortSignal | undefined;
  /** The ledger before and after this claimant wrote its notes there, if it did. */
  noted: { readonly before: Ledger; readonly after: Ledger } | undefined;
  readonly #stored: StoredLedger;
  readonly #request: ClaimRequest;
  readonly #owner = newOwner();
  #heartbeat: Heartbeat | undefined;
  /** Attempts run one after another, so that one which outlasts its time limit cannot undo a later one. */
  #lastAttempt: Promise<unknown> = Promise.resolve();
  #proposed: LedgerEntry | undefined;
  #hasLeft = false;
  #claimedAt = 0;

  constructor(stored: StoredLedger, request: ClaimRequest) {
    this.#stored = stored;
    this.#request = request;
  }

  /** Reads only. */
  async peek(timeoutMs: number): Promise<AlreadyClaimed | null> {
    const ledger = withNotes(await this.#stored.current(timeoutMs), this.#request);
    const choice = this.#ownIn(ledger) ?? chooseSlot(ledger, this.#request);
    return typeof choice === 'object' && 'claim' in choice ? choice : null;
  }

  async claim(timeoutMs: number): Promise<ClaimOutcome> {
    // Only an unbroken watch counts: an owner cannot show life while the store is down.
    const suspectedAt = new Map<string, number>();
    let outcome = await this.#inTurn(timeoutMs, () => this.#claim(suspectedAt));
    while (outcome === WATCHING) {
      await pause(RETRY_MS, this.#request.signal);
      const reason = this.#request.deferReason();
      if (reason) return reason;
      outcome = await this.#inTurn(timeoutMs, () => this.#claim(suspectedAt));
    }
    if ('outcome' in outcome) return outcome;
    if (this.signal?.aborted) throw new StoreError('its answer came so late that the claim may have been retried');
    // The clock may have stepped while the request was out.
    const reason = this.#request.deferReason();
    if (reason) await this.#inTurn(timeoutMs, () => this.#takeBack()).catch(() => {});
    return reason ?? outcome;
  }

  async finish(state: 'succeeded' | 'failed', result: string | null, timeoutMs: number): Promise<Recording> {
    const own = this.#proposed && {
      ...this.#proposed,
      state,
      result,
      durationMs: Math.round(instant() - this.#claimedAt),
    };
    let recording: Recording = { recorded: false };
    const record = async () => {
      let isSuperseded = false;
      await update(this.#stored, ({ ledger, wasRestored }) => {
        const isStored = !wasRestored && typeof this.#ownIn(ledger)?.durationMs === 'number';
        const changed = isStored || !own ? null : withAttempt(ledger, own);
        isSuperseded = this.#isReplacedIn(changed ?? ledger);
        return changed;
      });
      recording = { recorded: true, ...(isSuperseded ? { superseded: true } : {}) };
    };
    for (let attempt = 1; !recording.recorded && attempt <= RECORDING_ATTEMPTS; attempt++) {
      if (attempt > 1) await pause(timeoutMs / 10);
      await inTime(timeoutMs, record()).catch(() => {});
    }
    await inTime(recording.recorded ? timeoutMs : 0, this.#leave()).catch(() => {});
    return recording;
  }

  /** For a claimant that will not run. A claim that gets through late is taken back, so that another can have the slot. */
  async withdraw(timeoutMs: number): Promise<void> {
    this.#hasLeft = true;
    await this.#inTurn(timeoutMs, () => this.#takeBack().finally(() => this.#leave())).catch(() => {});
  }

  #inTurn<Value>(timeoutMs: number, step: () => Promise<Value>): Promise<Value> {
    const attempt = this.#lastAttempt.then(step);
    this.#lastAttempt = attempt.catch(() => {});
    return inTime(timeoutMs, attempt).catch(asStoreError);
  }

  async #claim(suspectedAt: Map<string, number>): Promise<Attempt> {
    let outcome: Attempt = { outcome: 'already_claimed', claim: null };
    if (this.#hasLeft) return outcome;
    const sentAt = instant();
    const risks = await this.#request.findRisks?.();
    await update(this.#stored, async ({ ledger: stored, wasRestored }) => {
      const own = this.#ownIn(stored);
      if (own && !this.#isReplacedIn(stored)) {
        outcome = own;
        return wasRestored ? stored : null;
      }
      const noted = withNotes(stored, this.#request, risks);
      const ledger = await this.#stored.withAbandoned(noted);
      if (this.#hasLeft) return null;
      if (noted !== stored) this.noted = { before: stored, after: noted };
      const choice = chooseSlot(ledger, this.#request);
      if (typeof choice !== 'number' || this.#mustWatch(choice, stored, ledger, suspectedAt)) {
        outcome = typeof choice === 'number' ? WATCHING : choice;
        return noted !== stored || wasRestored ? noted : null;
      }
      const slotMs = choice;
      // Before the claim exists, or it would look abandoned.
      this.#heartbeat ??= startHeartbeat(
        this.#request.job,
        await this.#stored.document.stayAlive(this.#owner),
        async () => this.#isReplacedIn((await this.#stored.read()).ledger),
      );
      // The caller already knows of the one that it retries.
      this.abandonedFound = newlyAbandoned(stored, ledger).filter((entry) => entry.slotMs !== slotMs).length;
      const numbers = { token: ledger.lastToken + 1, attempt: (entryAt(ledger, slotMs)?.attempt ?? 0) + 1 };
      const started = { owner: this.#owner, startedAtMs: Date.now(), durationMs: null, result: null };
      outcome = this.#proposed = { slotMs, state: 'running', ...numbers, ...started };
      return pruned(withAttempt(ledger, this.#proposed), this.#request.keep);
    });
    this.#claimedAt = instant();
    this.signal = this.#heartbeat?.signalFrom(sentAt);
    return outcome;
  }

  #mustWatch(slotMs: number, stored: Ledger, judged: Ledger, suspectedAt: Map<string, number>): boolean {
    const replaced = judged.entries.filter((entry) => entry.slotMs === slotMs && entry.state === 'abandoned');
    const overtaken = this.#request.catchUpFromMs === undefined ? [] : newlyAbandoned(stored, judged);
    const suspects = [...replaced, ...overtaken].map(({ owner }) => owner.id);
    for (const id of suspects) suspectedAt.set(id, suspectedAt.get(id) ?? instant());
    return suspects.some((id) => instant() - Number(suspectedAt.get(id)) < this.#stored.document.heartbeatGapMs);
  }

  #ownIn(ledger: Ledger): LedgerEntry | undefined {
    return this.#proposed && attemptsIn(ledger).find(({ owner }) => owner.id === this.#owner.id);
  }

  #isReplacedIn(ledger: Ledger): boolean {
    const entry = this.#proposed && entryAt(ledger, this.#proposed.slotMs);
    return entry !== undefined && entry.owner.id !== this.#owner.id;
  }

  async #takeBack(): Promise<void> {
    if (!this.#proposed) return;
    await update(this.#stored, ({ ledger }) => {
      const own = this.#ownIn(ledger);
      return own ? withoutAttempt(ledger, own) : null;
    });
  }

  async #leave(): Promise<void> {
    await this.#heartbeat?.stop();
  }
}
