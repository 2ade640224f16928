// What stands in for the agent where there is none: the store's clock as a witness, and this process's own sentinel.
import { systemClocks } from '../../../base/clocks.ts';
import { LONGEST_HOLD_DOWN_MS, Sentinel } from '../../../base/sentinel.ts';
import { formatDuration, formatOffset, formatStep } from '../../../base/text/duration.ts';
import { StoreError } from '../errors.ts';
import type { ClockCheck, Verdict } from '../guard/verdict.ts';
import type { Recorder } from '../recorder.ts';

export interface JobClock extends ClockCheck {
  /** Awaited before an attempt to claim. Rejects with a StoreError. */
  readStore?(): Promise<void>;
  /** A schedule calls this each second, so that a hold-down counts from the step. */
  watch?(): void;
}

type Reason = Verdict['reasons'][number];

const DEFAULT_LIMIT_MS = 1000;
const READING_LASTS_MS = 5000;
const SETTLE_MS = 30_000;

/** The guard has had no answer since it was made, and refuses for that. */
export const hasNoAgent = ({ safe, reasons, epoch }: Verdict): boolean =>
  !safe && reasons?.[0]?.code === 'agent_unreachable' && epoch.startsWith('none');

/** It has no timer, so an idle process lets a serverless database sleep. `readStoreMs` has a time limit of its own. */
export class StoreClock implements JobClock {
  readonly #sentinel = new Sentinel(systemClocks);
  readonly #readStoreMs: () => Promise<number>;
  readonly #limitMs: number;
  readonly #metrics: Recorder | undefined;
  /** `at` is when the answer came, so a slow one errs towards refusing a host that is ahead. */
  #last: { readonly storeMs: number; readonly at: number } | undefined;
  #asking: Promise<void> | undefined;
  #holdDown: { readonly reason: Reason; readonly until: number } | undefined;
  #jumps = 0;

  constructor(readStoreMs: () => Promise<number>, limitMs = DEFAULT_LIMIT_MS, metrics?: Recorder) {
    this.#metrics = metrics;
    this.#readStoreMs = readStoreMs;
    this.#limitMs = limitMs;
  }

  async readStore(): Promise<void> {
    const { at, agrees } = this.#compare();
    if (agrees && at - (this.#last?.at ?? 0) < READING_LASTS_MS) return;
    this.#asking ??= this.#ask().finally(() => {
      this.#asking = undefined;
    });
    return this.#asking;
  }

  watch(): void {
    this.#compare();
  }

  check(): Verdict {
    const [state, ...reasons] = this.#judge();
    if (state !== 'ok') this.#metrics?.refusal(state, true);
    return { safe: state === 'ok', wouldRefuse: state !== 'ok', state, reasons, epoch: `store:${this.#jumps}` };
  }

  /** A stalled process, as at a cold start, looks like a host that is ahead. So such a reading is taken again. */
  async #ask(mayRepeat = true): Promise<void> {
    const sentAt = this.#compare().at;
    const storeMs = await this.#readStoreMs();
    const { at, wallMs } = this.#compare();
    const excessMs = wallMs - storeMs - this.#limitMs;
    if (excessMs <= 0 || excessMs > at - sentAt) this.#last = { storeMs, at };
    else if (mayRepeat) await this.#ask(false);
    else throw new StoreError(`its time took ${formatDuration(at - sentAt)} to come, too long to compare the clocks`);
  }

  #judge(): [Verdict['state'], ...Reason[]] {
    const { at, offsetMs, agrees } = this.#compare();
    if (agrees) return this.#holdDown && at < this.#holdDown.until ? ['settling', this.#holdDown.reason] : ['ok'];
    const message =
      offsetMs === null
        ? "the store's clock has not been read"
        : `beside the store's clock, this host's is ${formatOffset(offsetMs)}, and the limit is ${formatDuration(this.#limitMs)}`;
    return ['untrusted', { code: 'witness_disagrees', message }];
  }

  #compare() {
    const { at, wallMs, jump } = this.#sentinel.read();
    if (jump) this.#jumps++;
    // For a store on this very host, whose clock has stepped with ours.
    if (jump && Math.abs(jump.stepMs) > this.#limitMs) {
      const code = jump.stepMs < 0 ? 'step_backward' : 'step_forward';
      const until = jump.after + Math.min(SETTLE_MS + Math.max(0, -jump.stepMs), LONGEST_HOLD_DOWN_MS);
      this.#holdDown = {
        reason: { code, message: `this process saw the clock step ${formatStep(jump.stepMs)}` },
        until: Math.max(until, this.#holdDown?.until ?? 0),
      };
    }
    const offsetMs = this.#last ? wallMs - (this.#last.storeMs + at - this.#last.at) : null;
    return { at, wallMs, offsetMs, agrees: offsetMs !== null && Math.abs(offsetMs) <= this.#limitMs };
  }
}
