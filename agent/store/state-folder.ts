import { join } from 'node:path';
import { errorCode, errorMessage } from '../../base/errors.ts';
import { Fault, toFault } from '../../base/fault.ts';
import { within } from '../../base/process/within.ts';
import type { CollectorStatus } from '../collector-status.ts';
import { EventLog } from './event-log.ts';
import { readStored, replace, setAside } from './files.ts';
import { formatSnapshot, parseSnapshot, type Snapshot } from './snapshot.ts';
import { SpareCopy } from './spare-copy.ts';

const STATE_FILE = 'state.json';
const EVENTS_FILE = 'events.jsonl';
/** A disk that hangs delays no answer for longer. */
const SAVE_WAIT_MS = 1000;

/** Writes are queued and merged, and one that fails is reported and stops nothing. */
export class StateFolder {
  readonly events: EventLog;
  readonly path: string;
  /** What was wrong with the files at this start. */
  readonly damage: string[] = [];
  readonly #spare: SpareCopy;
  readonly #status: CollectorStatus;
  readonly #warn: (message: string) => void;
  /** By path, why. Nothing is written until these have been moved out of the way. */
  readonly #damaged = new Map<string, Error>();
  #lastWrite: Promise<void> = Promise.resolve();
  #queued = false;
  #isSaved = false;

  constructor(folder: string, status: CollectorStatus, warn: (message: string) => void) {
    this.path = folder;
    this.#spare = new SpareCopy(folder);
    this.#status = status;
    this.#warn = warn;
    this.events = new EventLog(join(folder, EVENTS_FILE));
  }

  async load(): Promise<Snapshot | null> {
    await this.#loadFile(EVENTS_FILE, (text) => this.events.load(text));
    const onDisk = await this.#loadFile(STATE_FILE, parseSnapshot);
    const spare = parseSnapshot((await this.#spare.read()) ?? '');
    const state = spare instanceof Error ? onDisk : spare;
    for (const event of state?.unwrittenEvents ?? []) this.events.record(event);
    return state;
  }

  /** Resolves once a snapshot taken after this call has been written, or has failed to be. */
  save(snapshot: () => Snapshot): Promise<void> {
    if (!this.#queued) {
      this.#queued = true;
      this.#lastWrite = this.#lastWrite.then(() => {
        this.#queued = false;
        return this.#write(snapshot());
      });
    }
    return this.#lastWrite;
  }

  /** Waits a little for every save asked for so far. Resolves to whether they have been written. */
  async settled(): Promise<boolean> {
    return (await within(SAVE_WAIT_MS, this.#lastWrite)) && this.#isSaved;
  }

  async #loadFile<Value>(name: string, parse: (text: string) => Value | Error): Promise<Value | null> {
    const path = join(this.path, name);
    const text = await readStored(path);
    const value = typeof text === 'string' ? parse(text) : text;
    if (!(value instanceof Error)) return value;
    this.#damaged.set(path, value);
    this.damage.push(`${path} was damaged when the agent started (${value.message}), so its memory may have gaps`);
    this.#status.skipped();
    return null;
  }

  async #write(snapshot: Snapshot): Promise<void> {
    const { unwritten } = this.events;
    let text = '';
    try {
      text = formatSnapshot(snapshot, unwritten);
      for (const [path, why] of this.#damaged) {
        const aside = await setAside(path).catch((error) =>
          errorCode(error) === 'ENOENT' ? null : Promise.reject(error),
        );
        if (aside) this.#warn(`${path} cannot be used whole: ${why.message}. It is kept as ${aside}`);
        this.#damaged.delete(path);
      }
      await replace(join(this.path, STATE_FILE), text);
      await this.events.write(unwritten, snapshot.timeline.nextEventId);
      await this.#spare.remove();
      this.#isSaved = true;
      this.#status.works();
    } catch (error) {
      this.#isSaved = text !== '' && (await this.#spare.write(text));
      const consequence = `the verdict goes on, but a ${this.#isSaved ? 'reboot' : 'restart'} would lose what has happened since the last save`;
      const message = `cannot save to ${this.path} (${errorCode(error) ?? errorMessage(error)}); ${consequence}`;
      this.#status.fails(new Fault(toFault(error).reason, message));
    }
  }
}
