import type { Writable } from 'node:stream';
import { type Logger, pino } from 'pino';
import type { ClockEvent } from '../../base/health.ts';
import { describeEvent } from '../../base/text/event.ts';
import type { CollectorStatus } from '../collector-status.ts';
import type { VerdictUpdate } from '../engine.ts';

/** Past this, lines are dropped: a reader that has stalled must not fill the agent's memory. */
const MOST_BUFFERED_BYTES = 1 << 20;
/** A step's line waits this long for its cause. */
const STEP_LINE_DELAY_MS = 1000;
const ROUTINE = ['source_selected', 'daemon_started'];

export function createLogger(output: Writable): Logger {
  // A closed pipe loses the log, and nothing else.
  output.on('error', () => {});
  const write = (line: string) => {
    if (output.writable && output.writableLength < MOST_BUFFERED_BYTES) output.write(line);
  };
  return pino({ timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } }, { write });
}

export const logStatus =
  (log: Logger) =>
  ({ name: collector, fault }: CollectorStatus): void => {
    if (fault) log.warn({ collector, reason: fault.reason }, fault.message);
    else log.info({ collector }, `the ${collector} collector works again`);
  };

/** A line for each event and each change of state. */
export class UpdateLogger {
  readonly #log: Logger;
  readonly #waiting = new Map<number, ClockEvent>();
  #lastState: string | null = null;

  constructor(log: Logger) {
    this.#log = log;
  }

  /** The state is logged only once `started`: before the first poll it would be "unknown" at every start. */
  write({ observation, changes, health }: VerdictUpdate, started: boolean): void {
    if (observation?.type === 'override') {
      this.#log.warn(
        { override: observation.mode, forMs: observation.forMs, note: observation.note },
        'an operator gave an override',
      );
    }
    for (const { event, previous } of changes) {
      if (event.kind === 'verdict' || (previous && !this.#waiting.has(event.id))) continue;
      this.#waiting.set(event.id, event);
      if (event.kind !== 'step') this.#writeEvent(event.id);
      else if (!previous) setTimeout(() => this.#writeEvent(event.id), STEP_LINE_DELAY_MS).unref();
    }
    const { state, safe, reasons } = health;
    if (!started || this.#lastState === `${state} ${safe}`) return;
    this.#lastState = `${state} ${safe}`;
    const why = reasons.map(({ message }) => `: ${message}`)[0] ?? '';
    this.#log[state === 'ok' ? 'info' : 'warn'](
      { health },
      `the clock is ${safe ? 'safe' : 'not safe'} (${state})${why}`,
    );
  }

  flush(): void {
    for (const id of this.#waiting.keys()) this.#writeEvent(id);
  }

  #writeEvent(id: number): void {
    const event = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (event) this.#log[ROUTINE.includes(event.kind) ? 'info' : 'warn']({ event }, describeEvent(event));
  }
}
