import type { Health } from '../base/health.ts';
import type { ClockReader } from './clock/reader.ts';
import { beginDraft, type Draft, type Outcome } from './timeline/draft.ts';
import { record } from './timeline/observe.ts';
import { startTimeline } from './timeline/start.ts';
import type { Timeline } from './timeline/state.ts';
import { recordVerdict } from './timeline/verdict-events.ts';
import type { Reading } from './verdict/interval.ts';
import { judge } from './verdict/judge.ts';
import type { Observation, Observer } from './verdict/observation.ts';
import { noteTrust, observe } from './verdict/observe.ts';
import { type Start, start } from './verdict/start.ts';
import type { Moment, Policy, VerdictState } from './verdict/state.ts';

export interface VerdictUpdate extends Moment, Outcome {
  /** Null for the start of the agent. */
  readonly observation: Observation | null;
  readonly health: Health;
}

/** Holds the verdict and the timeline. The clocks are read before every observation and answer, so no step is behind. */
export class Engine implements Observer {
  readonly policy: Policy;
  readonly #clockReader: ClockReader;
  readonly #listeners: ((update: VerdictUpdate) => void)[];
  #state: VerdictState;
  #timeline: Timeline;
  /** Before the first look at the evidence is over, every start would be a change of state. */
  #hasTicked = false;

  constructor(
    clockReader: ClockReader,
    policy: Policy,
    from: Start & { readonly timeline: Timeline | null },
    onUpdate: (update: VerdictUpdate) => void,
  ) {
    this.policy = policy;
    this.#clockReader = clockReader;
    this.#listeners = [onUpdate];
    const { now, seen } = clockReader.read();
    const verdict = start(from, policy, now);
    const draft = startTimeline(from, from.timeline, verdict);
    [this.#state, this.#timeline] = [verdict.state, draft.timeline];
    // A step made while the agent was down is in the bound already, and must be in the same answer's hold-down.
    if (seen) this.#apply(seen, now, draft);
    else this.#publish(draft, null, this.health(undefined, now));
  }

  get state(): VerdictState {
    return this.#state;
  }

  get timeline(): Timeline {
    return this.#timeline;
  }

  onUpdate(listener: (update: VerdictUpdate) => void): void {
    this.#listeners.push(listener);
  }

  now(): Reading {
    const { now, seen } = this.#clockReader.read();
    if (seen) this.#apply(seen, now);
    return now;
  }

  observe(observation: Observation): void {
    this.#apply(observation, this.now());
  }

  health(limitMs?: number, now: Reading = this.now()): Health {
    return judge({ state: this.#state, policy: this.policy, now }, this.#timeline.steps, limitMs);
  }

  #apply(observation: Observation, now: Reading, begun?: Draft): void {
    const { policy } = this;
    let verdict = observe({ state: this.#state, policy, now }, observation);
    const draft = begun ? { ...begun, verdict } : beginDraft(this.#timeline, verdict);
    record(draft, observation, this.#state.lastReport);
    for (const step of draft.lateSteps) verdict = observe(verdict, { type: 'late_step', ...step });
    const { state } = verdict;
    [this.#state, this.#timeline] = [state, draft.timeline];

    const health = this.health(undefined, now);
    // A mark taken from a wrong clock would make the next boot look like a rollback.
    const measured = state.override ? judge({ state: { ...state, override: null }, policy, now }, []) : health;
    if (observation.type !== 'jump') noteTrust(verdict, measured);
    if (measured.state === 'ok') draft.timeline.firstOkAt ??= now.at;
    this.#hasTicked ||= observation.type === 'tick';
    if (this.#hasTicked || observation.type === 'override') recordVerdict(draft, health, observation);
    this.#publish(draft, observation, health);
  }

  #publish({ timeline, changes, causes, policy, now }: Draft, observation: Observation | null, health: Health): void {
    const update = { state: this.#state, policy, now, timeline, changes, causes, observation, health };
    for (const listener of this.#listeners) listener(update);
  }
}
