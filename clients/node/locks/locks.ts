import { instant } from '../../../base/instant.ts';
import { describeRefusal } from '../errors.ts';
import type { ClockCheck } from '../guard/verdict.ts';
import { badOption, checkKeys, checkMethod, checkWork, choiceOption, numberOption, signalOption } from '../options.ts';
import { checkRecorder, type Recorder } from '../recorder.ts';
import { LONGEST_NAME_BYTES } from '../sql/dialect.ts';
import { attemptLimitMs, jittered, pause } from '../waiting.ts';
import type { Acquisition, Attempt } from './acquisition.ts';
import { deploymentOf } from './deployment.ts';
import { validityMs } from './drift.ts';
import { HeldLease, type LeaseSettings } from './lease.ts';
import { type Deployment, RedisAcquisition } from './redis-lock.ts';
import { initialise } from './restart-wait.ts';
import { sqlAcquisitions } from './sql-lock.ts';
import type { Lease, LockOptions, LockRefusal, LockResult, LocksOptions } from './types.ts';
import { type Waiter, WakeUps } from './wake-ups.ts';

type Acquired = { readonly acquired: true; readonly lease: Lease };
type Refused = { readonly acquired: false; readonly refusal: LockRefusal; readonly retryInMs: number };

const DEFAULT_TTL_MS = 30_000;
const SHORTEST_TTL_MS = 50;
const LONGEST_TTL_MS = 7 * 86_400_000;
/** A waiter asks this often even if no release is announced. */
const POLL_MS = 1000;
const RETRY_MS = 200;
/** Redlock clients that are woken together would split the vote. */
const SPLIT_VOTE_MS = 30;
const TOO_LATE = 'its answer took most of the TTL';

/** Fenced locks on the caller's own Redis client, in Redisson's layout, or in a SQL store. */
export class Locks {
  readonly #newAcquisition: (name: string, ttlMs: number) => Acquisition;
  /** These two are only for Redis. */
  readonly #deployment: Deployment | undefined;
  readonly #wakeUps: WakeUps | undefined;
  readonly #clock: ClockCheck;
  readonly #maxTtlMs: number;
  readonly #timeoutMs: number;
  readonly #metrics: Recorder | undefined;

  constructor(options: LocksOptions) {
    checkKeys('Locks', options, ['store', 'redis', 'clock', 'fence', 'maxTtlMs', 'timeoutMs', 'metrics']);
    const { store, redis, clock, maxTtlMs } = options;
    const defaultMaxTtlMs = Array.isArray(redis) ? DEFAULT_TTL_MS : LONGEST_TTL_MS;
    this.#maxTtlMs = numberOption('maxTtlMs', maxTtlMs ?? defaultMaxTtlMs, SHORTEST_TTL_MS, LONGEST_TTL_MS);
    this.#timeoutMs = numberOption('timeoutMs', options.timeoutMs ?? 1000, 1);
    this.#metrics = checkRecorder(options.metrics);
    if (store === undefined) {
      const deployment = deploymentOf(options, this.#maxTtlMs, this.#metrics);
      this.#newAcquisition = (name, ttlMs) => new RedisAcquisition(deployment, name, ttlMs);
      this.#deployment = deployment;
      this.#wakeUps = new WakeUps(deployment.servers);
    } else if (store?.table && !redis && !options.fence) this.#newAcquisition = sqlAcquisitions(store.table);
    else throw badOption('store', 'postgresStore(pool) or mysqlStore(pool), given without redis and fence', store);
    checkMethod('clock', clock, 'check', 'a ClockGuard (await ClockGuard.connect())');
    this.#clock = clock;
  }

  /** Runs the work under the lock, and releases it however the work ends. What the work throws is thrown on. */
  using<Value>(
    name: string,
    options: LockOptions,
    work: (lease: Lease) => Value | Promise<Value>,
  ): Promise<LockResult<Value>> {
    checkWork(work);
    return this.acquire(name, options).then(async (result) => {
      if (!result.acquired) return result;
      const { lease } = result;
      try {
        const value = await work(lease);
        return { acquired: true, value, token: lease.token, lost: await lease.release() };
      } catch (error) {
        await lease.release();
        throw error;
      }
    });
  }

  /** For a lease that outlives one function. The caller must release it. */
  acquire(name: string, options: LockOptions = {}): Promise<Acquired | LockRefusal> {
    if (typeof name !== 'string' || name === '') throw badOption('name', 'a string that is not empty', name);
    if (!this.#deployment && (Buffer.byteLength(name) > LONGEST_NAME_BYTES || /[\p{Cc}\p{Cs}]/u.test(name)))
      throw badOption('name', `at most ${LONGEST_NAME_BYTES} bytes in SQL, with no control characters`, name);
    checkKeys('a lock', options, ['ttlMs', 'waitMs', 'maxHoldMs', 'renew', 'signal']);
    const ttlName = this.#maxTtlMs < LONGEST_TTL_MS ? 'ttlMs, which maxTtlMs limits,' : 'ttlMs';
    const ttlMs = options.ttlMs ?? Math.min(DEFAULT_TTL_MS, this.#maxTtlMs);
    const settings = {
      name,
      ttlMs: numberOption(ttlName, ttlMs, SHORTEST_TTL_MS, this.#maxTtlMs),
      maxHoldMs: numberOption('maxHoldMs', options.maxHoldMs ?? Infinity, 1, Infinity),
      renew: choiceOption('renew', options.renew ?? true, [true, false]),
      timeoutMs: this.#timeoutMs,
      metrics: this.#metrics,
    };
    return this.#acquire(
      settings,
      numberOption('waitMs', options.waitMs ?? 0, 0, Infinity),
      signalOption(options.signal),
    );
  }

  /**
   * Redlock only: lets the servers of a new deployment vote at once. Call it once, by hand, and never at each start:
   * servers that have all restarted empty look new too. Resolves to false, and does nothing, if any has a marker.
   * Rejects with a StoreError unless all answer.
   */
  async initialise(): Promise<boolean> {
    return !!this.#deployment?.restartWait && initialise(this.#deployment.servers, this.#timeoutMs);
  }

  async #acquire(
    settings: LeaseSettings,
    waitMs: number,
    signal: AbortSignal | undefined,
  ): Promise<Acquired | LockRefusal> {
    const deadline = instant() + waitMs;
    let waiter: Waiter | undefined;
    try {
      for (;;) {
        signal?.throwIfAborted();
        let woken = waiter?.next();
        const limitMs = attemptLimitMs(this.#timeoutMs, waitMs, deadline - instant());
        const result = await this.#attempt(settings, limitMs, signal);
        const leftMs = deadline - instant();
        if (result.acquired || leftMs <= 0) {
          this.#metrics?.lockAttempt(result.acquired ? 'acquired' : result.refusal.reason);
          return result.acquired ? result : result.refusal;
        }
        const isHeld = result.refusal.reason === 'held';
        if (isHeld && !waiter) {
          waiter = this.#wakeUps?.join(settings.name);
          woken = waiter?.next();
        }
        await pause(Math.min(leftMs, result.retryInMs), signal, isHeld ? woken : undefined);
        if (this.#deployment?.restartWait) await pause(Math.random() * SPLIT_VOTE_MS, signal);
      }
    } finally {
      waiter?.leave();
    }
  }

  async #attempt(
    settings: LeaseSettings,
    timeoutMs: number,
    signal: AbortSignal | undefined,
  ): Promise<Acquired | Refused> {
    const unsafe = this.#refusalByClock();
    if (unsafe) return unsafe;
    const acquisition = this.#newAcquisition(settings.name, settings.ttlMs);
    const sentAt = instant();
    const attempt = await acquisition.take(timeoutMs);
    const isLate = instant() - sentAt >= validityMs(settings.ttlMs);
    const reason = this.#deployment ? 'redis_unavailable' : 'store_unavailable';
    const failure = 'reason' in attempt ? attempt : isLate && ({ reason, failure: TOO_LATE } as const);
    // The clock may have stepped while the request was out.
    const refused = failure ? this.#refusalBy(failure, settings.name) : this.#refusalByClock();
    if ('token' in attempt && !refused && !signal?.aborted)
      return { acquired: true, lease: new HeldLease(acquisition, attempt.token, sentAt, settings) };
    await acquisition.release(Math.min(timeoutMs, RETRY_MS));
    if (!refused) throw signal?.reason;
    return refused;
  }

  #refusalByClock(): Refused | null {
    const verdict = this.#clock.check();
    if (verdict.safe === true) return null;
    const refusal = { acquired: false, reason: 'clock_unsafe', message: describeRefusal(verdict), verdict } as const;
    return { acquired: false, refusal, retryInMs: RETRY_MS };
  }

  #refusalBy(attempt: Extract<Attempt, { reason: string }>, name: string): Refused {
    const refuse = (message: string, retryInMs: number): Refused => ({
      acquired: false,
      refusal: { acquired: false, reason: attempt.reason, message },
      retryInMs,
    });
    if (attempt.reason === 'held')
      return refuse(`${name} is held by another`, Math.min(attempt.expiresInMs + 1, jittered(POLL_MS)));
    if ('failure' in attempt)
      return refuse(
        `${this.#deployment ? 'Redis' : 'the database'} is unavailable: ${attempt.failure}`,
        jittered(RETRY_MS),
      );
    const seconds = Math.ceil((this.#deployment?.restartWait?.waitMs ?? 0) / 1e3);
    return refuse(
      `too many Redis servers are new or restarted, and vote again ${seconds} s after this host first found them so; only where none has ever voted, initialise() ends that wait`,
      jittered(RETRY_MS),
    );
  }
}
