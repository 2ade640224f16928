import { hostname } from 'node:os';
import { errorCode, errorMessage } from '../../../base/errors.ts';
import { Fault, toFault } from '../../../base/fault.ts';
import type { CollectorStatus } from '../../collector-status.ts';
import { formatLine, parseLine, type Reach } from '../../store/audit-format.ts';
import { AuditFiles } from './files.ts';
import { Intervals } from './intervals.ts';
import { type JournalSettings, readLastBoot } from './last-boot.ts';
import type { Span } from './spans.ts';

/** A crash loses no more of the open interval, and what it loses is a gap. */
const ROUTINE_SAVE_MS = 60_000;
const RETRY_MS = 2000;

/** Keeps the audit record. Only the open interval is in memory. A write that fails is reported, and stops nothing. */
export class Recorder {
  readonly runId: string;
  readonly #folder: string;
  readonly #files: AuditFiles;
  /** Null until it is known how the last run ended. The spans wait for that. */
  #intervals: Intervals | null = null;
  #waiting: Span[] = [];
  readonly #journal: JournalSettings | null;
  readonly #status: CollectorStatus;
  #saved = { at: -Infinity, boundMs: 0 };
  #begun = Promise.resolve();
  #lastWrite = Promise.resolve();
  #queued = false;

  constructor(folder: string, runId: string, status: CollectorStatus, journal: JournalSettings | null = null) {
    this.runId = runId;
    this.#folder = folder;
    this.#files = new AuditFiles(folder);
    this.#journal = journal;
    this.#status = status;
  }

  add(span: Span): void {
    if (!this.#intervals) {
      if (this.#waiting.push(span) === 1) this.#begun = this.#begin(span);
      return;
    }
    const ended = this.#intervals.add(span);
    if (ended) this.#files.append(formatLine(ended));
    const boundMs = this.#intervals.open?.boundMs ?? 0;
    const isDue = span.to - this.#saved.at >= (this.#status.up === false ? RETRY_MS : ROUTINE_SAVE_MS);
    if (!ended && !isDue && boundMs <= 2 * this.#saved.boundMs) return;
    this.#saved = { at: span.to, boundMs };
    void this.save();
  }

  /** Resolves once all that has been added is written, or has failed to be. */
  async save(): Promise<void> {
    await this.#begun;
    if (!this.#queued) {
      this.#queued = true;
      this.#lastWrite = this.#lastWrite.then(() => this.#write());
    }
    return this.#lastWrite;
  }

  async *read(range: Reach): AsyncGenerator<string[]> {
    await this.#begun;
    const open = this.#intervals?.open ?? null;
    yield* this.#files.read(range, open && formatLine(open));
  }

  async #begin({ bootId, steadySince }: Span): Promise<void> {
    // A record that cannot be read leaves a gap, and the first write says why.
    const last = parseLine((await this.#files.lastLine().catch(() => null)) ?? '');
    const hasRebooted = last !== null && steadySince === null && last.boot !== bootId.slice(0, 8);
    const lastBoot = hasRebooted && this.#journal ? await readLastBoot(bootId, this.#journal) : null;
    this.#intervals = new Intervals(this.runId, { hostname: hostname(), last, lastBoot });
    for (const span of this.#waiting.splice(0)) this.add(span);
  }

  async #write(): Promise<void> {
    this.#queued = false;
    const open = this.#intervals?.open;
    try {
      if (open) await this.#files.write(formatLine(open));
      this.#status.works();
    } catch (error) {
      const why = errorCode(error) ?? errorMessage(error);
      const message = `cannot write the audit record in ${this.#folder} (${why}); a restart would leave a gap in it`;
      this.#status.fails(new Fault(toFault(error).reason, message));
    }
  }
}
