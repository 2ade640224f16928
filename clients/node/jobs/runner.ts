// What `once` and `schedule` share: the store's ledgers, the claimants, and the run of a slot that has been claimed.
import { instant } from '../../../base/instant.ts';
import { LeaseLostError } from '../errors.ts';
import type { JobOutcomes, Recorder } from '../recorder.ts';
import { reportRisk, riskCheck } from '../store-risks.ts';
import { signalThatChecks } from '../waiting.ts';
import { deferReasonFor, RETRY_MS } from './claim-loop.ts';
import type { ClaimRequest } from './claim-request.ts';
import { Claimant } from './claimant.ts';
import type { AnyClaimant, Claimed, ClaimResult } from './gate.ts';
import type { TransactionOption } from './job-options.ts';
import { slotTokenOf } from './ledger.ts';
import { Places, type RunPlaces } from './places.ts';
import type { Gate, Gates, Store } from './store.ts';
import type { JobClock } from './store-clock.ts';
import { StoredLedger } from './stored-ledger.ts';
import { TransactionClaimant } from './transaction-claimant.ts';
import type { JobRun } from './types.ts';

/** A program may make up names without end, and each ledger that is remembered takes up to 100 kB. */
const REMEMBERED_JOBS = 256;
/** More would only wait for one another, until their time limits ran out. */
const LOOKS_AT_ONCE = 500;

export type Work<Run, Value> = (run: Run) => Value | Promise<Value>;
export type InTransaction<Connection> = JobRun & { readonly connection: Connection };

export interface RunnerSettings {
  readonly store: Store;
  readonly clock: JobClock;
  readonly keep: number;
  readonly timeoutMs: number;
  readonly places: RunPlaces;
  readonly metrics: Recorder | undefined;
}

export async function withdrawUnlessClaimed(claimant: AnyClaimant, claiming: Promise<ClaimResult>) {
  const claim = await claiming.catch(async (error: unknown) => {
    await claimant.withdraw(RETRY_MS);
    throw error;
  });
  if (claim.outcome !== 'claimed') await claimant.withdraw(RETRY_MS);
  return claim;
}

function eitherSignal(...given: (AbortSignal | undefined)[]): AbortSignal | undefined {
  const signals = given.filter((signal) => signal !== undefined);
  if (signals.length < 2) return signals[0];
  return signalThatChecks(AbortSignal.any(signals), () => signals.some(({ aborted }) => aborted));
}

export class Runner {
  readonly settings: RunnerSettings;
  /** For the schedules' looks at the store. */
  readonly looks = new Places(LOOKS_AT_ONCE);
  /** The one used last comes last. */
  readonly #ledgers = new Map<string, StoredLedger>();
  readonly #checkRisks: (job: string) => void;
  /** One for all jobs, since it remembers how long a gate's holder has been silent. */
  #gates: Gates | undefined;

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

  gate(gate: { readonly name: string; readonly ttlMs: number } | null): Gate | null {
    if (!gate) return null;
    const { store, clock, timeoutMs } = this.settings;
    this.#gates ??= store.gates({ clock, timeoutMs });
    return this.#gates(gate.name, gate.ttlMs);
  }

  /** The gate is held until the result is stored, since that is when a transaction ends. */
  async run<Value, Connection>(
    job: string,
    claimant: AnyClaimant,
    { claim, lease }: Claimed,
    work: Work<InTransaction<Connection>, Value>,
  ) {
    const { timeoutMs, metrics } = this.settings;
    const { slotMs, token, attempt, owner, startedAtMs } = claim;
    const run = { slot: new Date(slotMs), token, slotToken: slotTokenOf(claim), attempt, owner: owner.id };
    const connection = 'connection' in claimant && { connection: claimant.connection };
    const [signal, startedAt] = [eitherSignal(claimant.signal, lease?.signal), instant()];
    const count = (outcome: keyof JobOutcomes, hasSucceeded: boolean) => {
      metrics?.job(job, { [outcome]: 1, abandoned: claimant.abandonedFound });
      metrics?.jobRun(job, { startedAtMs, durationMs: instant() - startedAt, slotMs: hasSucceeded ? slotMs : null });
    };
    try {
      let value: Value;
      try {
        value = await work({ ...run, signal, ...connection } as InTransaction<Connection>);
      } catch (error) {
        await claimant.finish('failed', null, timeoutMs);
        throw error;
      }
      const recording = await claimant.finish('succeeded', null, timeoutMs);
      const gateLost = !!(await lease?.release());
      count(recording.superseded || gateLost ? 'lease_lost' : 'succeeded', true);
      return { outcome: 'ran', value, token, ...recording, ...(gateLost && { gateLost }) } as const;
    } catch (error) {
      const wasLost = !!(await lease?.release()) || error instanceof LeaseLostError;
      count(wasLost ? 'lease_lost' : claimant.backoffMs === null ? 'failed' : 'retrying', false);
      throw error;
    }
  }
}
