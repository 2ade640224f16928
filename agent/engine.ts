import type { Now } from '../base/clocks.ts';
import type { Health } from '../base/health.ts';
import type { ClockReader } from './clock/reader.ts';
import { judge } from './verdict/judge.ts';
import type { Observation, Observer } from './verdict/observation.ts';
import { type Judged, observe } from './verdict/observe.ts';
import { type Start, start } from './verdict/start.ts';
import type { Policy, VerdictState } from './verdict/state.ts';

export interface VerdictUpdate extends Judged {
  /** Null for the start of the agent. */
  readonly observation: Observation | null;
  readonly now: Now;
}

/** Holds the verdict's state. The clocks are read before every observation and every answer, so no step is behind. */
export class Engine implements Observer {
  readonly policy: Policy;
  readonly #clockReader: ClockReader;
  readonly #listeners: ((update: VerdictUpdate) => void)[];
  #state: VerdictState;

  constructor(clockReader: ClockReader, policy: Policy, from: Start, onUpdate: (update: VerdictUpdate) => void) {
    this.policy = policy;
    this.#clockReader = clockReader;
    this.#listeners = [onUpdate];
    const { now, seen } = clockReader.read();
    const { state, changes, causes } = start(from, policy, now);
    this.#state = state;
    onUpdate({ state, changes, causes, observation: null, now, health: judge(state, policy, now.at) });
    if (seen) this.#apply(seen, now);
  }

  get state(): VerdictState {
    return this.#state;
  }

  onUpdate(listener: (update: VerdictUpdate) => void): void {
    this.#listeners.push(listener);
  }

  now(): Now {
    const { now, seen } = this.#clockReader.read();
    if (seen) this.#apply(seen, now);
    return now;
  }

  observe(observation: Observation): void {
    this.#apply(observation, this.now());
  }

  health(limitMs?: number, now: Now = this.now()): Health {
    return judge(this.#state, this.policy, now.at, limitMs);
  }

  #apply(observation: Observation, now: Now): void {
    const outcome = observe(this.#state, this.policy, now, observation);
    this.#state = outcome.state;
    const update = { ...outcome, observation, now };
    for (const listener of this.#listeners) listener(update);
  }
}
