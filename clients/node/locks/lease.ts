import { type Instant, latest, plus } from '../../../base/clocks.ts';
import { instant } from '../../../base/instant.ts';
import { LeaseLostError, type Loss } from '../errors.ts';
import { checkWork } from '../options.ts';
import type { Recorder } from '../recorder.ts';
import { signalThatChecks } from '../waiting.ts';
import type { Acquisition } from './acquisition.ts';
import { validityMs } from './drift.ts';
import type { Lease } from './types.ts';

export interface LeaseSettings {
  readonly name: string;
  readonly ttlMs: number;
  readonly maxHoldMs: number;
  readonly renew: boolean;
  readonly timeoutMs: number;
  readonly metrics: Recorder | undefined;
}

/** A held lock and its watchdog. It never asks whether the clock is safe: a holder that stops renewing makes two. */
export class HeldLease implements Lease {
  readonly name: string;
  readonly token: number;
  readonly owner: string;
  readonly #acquisition: Acquisition;
  readonly #settings: LeaseSettings;
  readonly #since: Instant;
  #validUntil: Instant;
  #renewAt: Instant;
  #timer: NodeJS.Timeout | undefined;
  #controller: AbortController | undefined;
  #loss: Loss | null = null;
  #holds = 1;
  #released: ReturnType<Lease['release']> | undefined;

  /** `sentAt`: the store began the TTL at some moment after the request was sent, so that is the only safe start. */
  constructor(acquisition: Acquisition, token: number, sentAt: Instant, settings: LeaseSettings) {
    this.name = settings.name;
    this.token = token;
    this.owner = acquisition.owner;
    this.#acquisition = acquisition;
    this.#settings = settings;
    this.#since = instant();
    this.#validUntil = plus(sentAt, validityMs(settings.ttlMs));
    this.#renewAt = plus(sentAt, settings.renew ? settings.ttlMs / 3 : Infinity);
    this.#arm(this.#since);
  }

  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      signalThatChecks(this.#controller.signal, () => this.#lossBy(instant()));
      if (this.#loss) this.#controller.abort(new LeaseLostError(this.name, this.#loss));
    }
    return this.#controller.signal;
  }

  // These three are bound, so that they can be taken from the lease and passed around.
  readonly assertHeld = (): void => {
    const loss = this.#lossBy(instant());
    if (loss) throw this.#controller?.signal.reason ?? new LeaseLostError(this.name, loss);
  };

  readonly reenter = async <Value>(work: (lease: Lease) => Value | Promise<Value>): Promise<Value> => {
    checkWork(work);
    this.assertHeld();
    this.#acquisition.setHolds(++this.#holds);
    try {
      return await work(this);
    } finally {
      await this.#leave();
    }
  };

  readonly release = (): ReturnType<Lease['release']> => {
    this.#released ??= this.#leave();
    return this.#released;
  };

  async #leave(): ReturnType<Lease['release']> {
    const now = instant();
    const loss = this.#lossBy(now) as Exclude<Loss, 'released'> | null;
    if (--this.#holds > 0) {
      this.#acquisition.setHolds(this.#holds);
      return loss;
    }
    const { metrics, timeoutMs } = this.#settings;
    this.#end('released');
    metrics?.lockHeld((now - this.#since) / 1e3);
    const wasOurs = await this.#acquisition.release(timeoutMs);
    if (loss || wasOurs !== false) return loss;
    metrics?.lockLoss('taken');
    return 'taken';
  }

  #lossBy(now: Instant): Loss | null {
    if (now >= this.#validUntil) this.#end('expired');
    else if (now >= this.#since + this.#settings.maxHoldMs) this.#end('max_hold');
    return this.#loss;
  }

  /** A lost lease is not released until its work ends: the rest of the TTL is the work's time to stop. */
  #end(loss: Loss): void {
    if (this.#loss) return;
    this.#loss = loss;
    clearTimeout(this.#timer);
    if (loss !== 'released') this.#settings.metrics?.lockLoss(loss);
    this.#controller?.abort(new LeaseLostError(this.name, loss));
  }

  #arm(now: Instant): void {
    clearTimeout(this.#timer);
    const next = Math.min(this.#renewAt, this.#validUntil, this.#since + this.#settings.maxHoldMs);
    this.#timer = setTimeout(() => this.#wake(), Math.max(1, next - now));
  }

  #wake(): void {
    const now = instant();
    if (this.#lossBy(now)) return;
    if (now >= this.#renewAt) void this.#renew(now);
    this.#arm(now);
  }

  async #renew(sentAt: Instant): Promise<void> {
    const { ttlMs, metrics } = this.#settings;
    // Unless this one succeeds, another follows soon, without waiting for it.
    this.#renewAt = plus(sentAt, ttlMs / 10);
    const isOurs = await this.#acquisition.renew(this.#validUntil - sentAt);
    const now = instant();
    if (this.#loss === 'released') return;
    metrics?.lockRenewal(isOurs === true);
    if (this.#lossBy(now) || isOurs === null) return;
    if (!isOurs) return this.#end('taken');
    this.#validUntil = latest(this.#validUntil, plus(sentAt, validityMs(ttlMs)));
    this.#renewAt = plus(sentAt, ttlMs / 3);
    this.#arm(now);
  }
}
