import { errorCode, errorMessage } from '../../../base/errors.ts';
import { Fault, toFault } from '../../../base/fault.ts';
import type { CollectorStatus } from '../../collector-status.ts';
import { formatLine, type Reach } from '../../store/audit-format.ts';
import { AuditFiles } from './files.ts';
import { Intervals } from './intervals.ts';
import type { Span } from './spans.ts';

/** A crash loses no more of the open interval, and what it loses is a gap. */
const ROUTINE_SAVE_MS = 60_000;
const RETRY_MS = 2000;

/** Keeps the audit record. Only the open interval is in memory. A write that fails is reported, and stops nothing. */
export class Recorder {
  readonly runId: string;
  readonly #folder: string;
  readonly #files: AuditFiles;
  readonly #intervals: Intervals;
  readonly #status: CollectorStatus;
  #saved = { at: -Infinity, boundMs: 0 };
  #lastWrite = Promise.resolve();
  #queued = false;

  constructor(folder: string, runId: string, status: CollectorStatus) {
    this.runId = runId;
    this.#folder = folder;
    this.#files = new AuditFiles(folder);
    this.#intervals = new Intervals(runId);
    this.#status = status;
  }

  add(span: Span): void {
    const ended = this.#intervals.add(span);
    if (ended) this.#files.append(formatLine(ended));
    const boundMs = this.#intervals.open?.boundMs ?? 0;
    const isDue = span.to - this.#saved.at >= (this.#status.up === false ? RETRY_MS : ROUTINE_SAVE_MS);
    if (!ended && !isDue && boundMs <= 2 * this.#saved.boundMs) return;
    this.#saved = { at: span.to, boundMs };
    void this.save();
  }

  /** Resolves once all that has been added is written, or has failed to be. */
  save(): Promise<void> {
    if (!this.#queued) {
      this.#queued = true;
      this.#lastWrite = this.#lastWrite.then(() => this.#write());
    }
    return this.#lastWrite;
  }

  read(range: Reach): AsyncGenerator<string[]> {
    const { open } = this.#intervals;
    return this.#files.read(range, open && formatLine(open));
  }

  async #write(): Promise<void> {
    this.#queued = false;
    const { open } = this.#intervals;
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
