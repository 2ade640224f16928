import * as v from 'valibot';
import type { ClockEvent } from '../../base/health.ts';
import { EVENTS_VERSION, EventSchema } from './event-format.ts';
import { append, replace } from './files.ts';
import { parseJson } from './parse-json.ts';

export const MAX_EVENTS = 10_000;
/** Dropped a tenth at a time, so that the cost of finding them is shared. */
const DROPPED_AT_ONCE = MAX_EVENTS / 10;
const HEADER = `${JSON.stringify({ format: 'clockwarden-events', version: EVENTS_VERSION })}\n`;
const HeaderSchema = v.object({ format: v.literal('clockwarden-events'), version: v.literal(EVENTS_VERSION) });

const toLines = (events: readonly ClockEvent[]): string => events.map((event) => `${JSON.stringify(event)}\n`).join('');
const movedClock = ({ kind }: ClockEvent): boolean => kind === 'step' || kind === 'resume' || kind === 'pause';

/** Events in memory, and in a file that is only appended to. A later line with the same id replaces the earlier. */
export class EventLog {
  readonly #path: string;
  #events: ClockEvent[] = [];
  readonly #unwritten = new Map<number, ClockEvent>();
  /** Null while the file must be written anew: it is missing, or may end in part of a line. */
  #linesInFile: number | null = null;

  constructor(path: string) {
    this.#path = path;
  }

  /** Takes in all that can be read of the file's text, and returns what was wrong with it. */
  load(text: string): Error | null {
    const [header = '', ...lines] = text.split('\n');
    // What follows the last newline is an append that a crash cut short. The state file still has those events.
    const endsWhole = lines.pop() === '';
    const version = parseJson(HeaderSchema, header);
    let damage = version instanceof Error ? version : null;
    for (const [index, line] of lines.entries()) {
      const event = parseJson(EventSchema, line);
      if (event instanceof Error) damage ??= new Error(`at line ${index + 2}, ${event.message}`);
      else this.#put(event);
    }
    this.#linesInFile = endsWhole && !damage ? lines.length : null;
    return damage;
  }

  get all(): readonly ClockEvent[] {
    return this.#events;
  }

  get unwritten(): ClockEvent[] {
    return [...this.#unwritten.values()];
  }

  record(event: ClockEvent): void {
    this.#unwritten.set(event.id, event);
    this.#put(event);
  }

  /** Oldest first: those after an id or, without one, the newest. */
  page(afterId: number | null, limit: number): ClockEvent[] {
    if (afterId === null) return this.#events.slice(-limit);
    const start = this.#indexOf(afterId + 1);
    return this.#events.slice(start, start + limit);
  }

  /** Writes the events that the state file has just been saved with, and no later ones, whose ids it does not know. */
  async write(events: readonly ClockEvent[], nextEventId: number): Promise<void> {
    const lines = this.#linesInFile;
    if (lines !== null && events.length === 0) return;
    this.#linesInFile = null;
    if (lines !== null && lines + events.length <= 2 * MAX_EVENTS) {
      await append(this.#path, toLines(events));
      this.#linesInFile = lines + events.length;
    } else {
      const saved = this.#events.slice(0, this.#indexOf(nextEventId));
      await replace(this.#path, HEADER + toLines(saved));
      this.#linesInFile = saved.length;
    }
    for (const event of events) if (this.#unwritten.get(event.id) === event) this.#unwritten.delete(event.id);
  }

  #put(event: ClockEvent): void {
    const index = this.#indexOf(event.id);
    this.#events.splice(index, this.#events[index]?.id === event.id ? 1 : 0, event);
    if (this.#events.length > MAX_EVENTS) this.#dropOldest();
  }

  /** From the older half, routine events go first: a flapping source must not push out last month's rollback. */
  #dropOldest(): void {
    const older = this.#events.slice(0, MAX_EVENTS / 2);
    const byWorth = [...older.filter((event) => !movedClock(event)), ...older.filter(movedClock)];
    const dropped = new Set(byWorth.slice(0, DROPPED_AT_ONCE));
    this.#events = this.#events.filter((event) => !dropped.has(event));
    for (const { id } of dropped) this.#unwritten.delete(id);
  }

  /** The place of the first event whose id is at least this. */
  #indexOf(id: number): number {
    let [low, high] = [0, this.#events.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#events[middle]?.id ?? id) < id) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
