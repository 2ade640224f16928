// What `once` and `schedule` share: the store's ledgers, the claimants, and the run of a slot that has been claimed.
import { LeaseLostError, StoreError } from '../errors.ts';
import type { ClockCheck } from '../guard/verdict.ts';
import type { Recorder } from '../recorder.ts';
import { reportRisk, riskCheck } from '../store-risks.ts';
import { deferReasonFor, RETRY_MS } from './claim-loop.ts';
import type { ClaimRequest } from './claim-request.ts';
import { Claimant } from './claimant.ts';
import type { TransactionOption } from './job-options.ts';
import { type LedgerEntry, slotTokenOf } from './ledger.ts';
import { Places, type RunPlaces } from './places.ts';
import type { Store } from './store.ts';
import { StoredLedger } from './stored-ledger.ts';
import { TransactionClaimant } from './transaction-claimant.ts';
import type { Deferral, JobRun } from './types.ts';

/** A program may make up names without end, and each ledger that is remembered takes up to 100 kB. */
const REMEMBERED_JOBS = 256;
/** More would only wait for one another, until their time limits ran out. */
const LOOKS_AT_ONCE = 500;

export type AnyClaimant = Claimant | TransactionClaimant;
export type Work<Run, Value> = (run: Run) => Value | Promise<Value>;
export type InTransaction<Connection> = JobRun & { readonly connection: Connection };

export interface RunnerSettings {
  readonly store: Store;
  readonly clock: ClockCheck;
  readonly keep: number;
  readonly timeoutMs: number;
  readonly places: RunPlaces;
  readonly metrics: Recorder | undefined;
}

export function storeDeferral(error: unknown): Deferral {
  if (!(error instanceof StoreError)) throw error;
  const message = `the claims cannot be reached: ${error.message}`;
  return { outcome: 'deferred', reason: 'store_unavailable', message };
}

export async function withdrawUnlessClaimed<Outcome extends object>(claimant: AnyClaimant, claiming: Promise<Outcome>) {
  const claim = await claiming.catch(async (error: unknown) => {
    await claimant.withdraw(RETRY_MS);
    throw error;
  });
  if ('outcome' in claim) await claimant.withdraw(RETRY_MS);
  return claim;
}

export class Runner {
  readonly settings: RunnerSettings;
  /** For the schedules' looks at the store. */
  readonly looks = new Places(LOOKS_AT_ONCE);
  /** The one used last comes last. */
  readonly #ledgers = new Map<string, StoredLedger>();
  readonly #checkRisks: (job: string) => void;

  constructor(settings: RunnerSettings) {
    this.settings = settings;
    this.#checkRisks = riskCheck(async (job) => settings.store.risks?.(job) ?? [], settings.metrics);
  }

  /** Nothing of a transaction is remembered: a claim that was lost with its work must not be put back. */
  ledger(job: string, transaction: TransactionOption): StoredLedger {
    const { store, metrics } = this.settings;
    if (transaction) return new StoredLedger(store.ledgerOf(job));
    const ledger =
      this.#ledgers.get(job) ?? new StoredLedger(store.ledgerOf(job), () => reportRisk('data_lost', metrics));
    this.#ledgers.delete(job);
    for (const [other, { owesWrites }] of this.#ledgers) {
      if (this.#ledgers.size < REMEMBERED_JOBS) break;
      if (!owesWrites) this.#ledgers.delete(other);
    }
    this.#ledgers.set(job, ledger);
    return ledger;
  }

  request(wanted: Omit<ClaimRequest, 'keep' | 'deferReason'>): ClaimRequest {
    this.#checkRisks(wanted.job);
    const deferReason = () => {
      wanted.signal?.throwIfAborted();
      return deferReasonFor(wanted.slotMs, this.settings.clock);
    };
    return { ...wanted, keep: this.settings.keep, deferReason };
  }

  claimant(request: ClaimRequest, transaction: TransactionOption): AnyClaimant {
    const stored = this.ledger(request.job, transaction);
    return transaction ? new TransactionClaimant(transaction, stored, request) : new Claimant(stored, request);
  }

  async run<Value, Connection>(
    job: string,
    claimant: AnyClaimant,
    claim: LedgerEntry,
    work: Work<InTransaction<Connection>, Value>,
  ) {
    const { timeoutMs, metrics } = this.settings;
    const { slotMs, token, attempt, owner } = claim;
    const run = { slot: new Date(slotMs), token, slotToken: slotTokenOf(claim), attempt, owner: owner.id };
    const connection = 'connection' in claimant && { connection: claimant.connection };
    const abandoned = claimant.abandonedFound;
    try {
      let value: Value;
      try {
        value = await work({ ...run, signal: claimant.signal, ...connection } as InTransaction<Connection>);
      } catch (error) {
        await claimant.finish('failed', null, timeoutMs);
        throw error;
      }
      const recording = await claimant.finish('succeeded', null, timeoutMs);
      metrics?.job(job, { [recording.superseded ? 'lease_lost' : 'succeeded']: 1, abandoned });
      return { outcome: 'ran', value, token, ...recording } as const;
    } catch (error) {
      metrics?.job(job, { [error instanceof LeaseLostError ? 'lease_lost' : 'failed']: 1, abandoned });
      throw error;
    }
  }
}
