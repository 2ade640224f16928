// The record's files. They are numbered, and the oldest goes by that number: no date can delete anything.
import { constants } from 'node:fs';
import { open, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode } from '../../../base/errors.ts';
import { syncFolder } from '../../../base/files.ts';
import { type Reach, reachOf } from '../../store/audit-format.ts';

/** Small enough to read in one go without delaying /healthz. */
const FILE_BYTES = 64 << 10;
/** 8 MiB, which holds 300 days of the longest lines at the highest rate. */
const FILES_KEPT = 128;
/** Four days' worth, kept in memory while the disk refuses them. */
const MOST_UNWRITTEN = 400;
const MOST_READ_BYTES = 4 * FILE_BYTES;

/** Where the next line goes. */
interface Place {
  readonly number: number;
  readonly offset: number;
}

export class AuditFiles {
  readonly #folder: string;
  #place: Place | null = null;
  #unwritten: string[] = [];
  /** Of the files that are full, by number, so that a request reads only those that it needs. */
  readonly #reaches = new Map<number, Reach>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  append(line: string): void {
    // The newest are dropped, since a write may be under way. Their numbers will be missed.
    if (this.#unwritten.length < MOST_UNWRITTEN) this.#unwritten.push(line);
  }

  /** Null if there is no record. */
  async lastLine(): Promise<string | null> {
    for (const number of (await this.#numbers()).reverse()) {
      const last = (await this.#lines(number, MOST_READ_BYTES)).at(-1);
      if (last) return last;
    }
    return null;
  }

  /** Writes what was appended, and then the open interval, which the next write replaces. One call at a time. */
  async write(openLine: string): Promise<void> {
    const lines = [...this.#unwritten];
    this.#place ??= await this.#findEnd();
    if (this.#place.offset >= FILE_BYTES) this.#place = { number: this.#place.number + 1, offset: 0 };
    const { number, offset } = this.#place;
    // Each line comes after a newline, so that one which a crash cut short cannot run into the next.
    const closed = lines.map((line) => `\n${line}`).join('');
    const isFull = offset + closed.length >= FILE_BYTES;
    const text = isFull ? closed : `${closed}\n${openLine}`;
    const file = await open(this.#path(number), constants.O_WRONLY | constants.O_CREAT, 0o600);
    try {
      const { bytesWritten } = await file.write(`${text}\n`, offset);
      if (bytesWritten <= text.length) throw Object.assign(new Error('the write was cut short'), { code: 'ENOSPC' });
      await file.truncate(offset + bytesWritten);
      await file.datasync();
    } finally {
      await file.close();
    }
    this.#place = { number, offset: offset + closed.length };
    this.#unwritten = this.#unwritten.slice(lines.length);
    if (offset === 0) await this.#dropOldest();
    if (isFull) await this.write(openLine);
  }

  /**
   * The lines that bear on a time, a file at a time, each with the line after it, which tells whether the record broke
   * off there. With no end to that time, all that were written later follow, whatever their dates. They are as they
   * stood at this call.
   */
  read(range: Reach, openLine: string | null): AsyncGenerator<string[]> {
    return this.#read(range, this.#place, [...this.#unwritten, ...(openLine ? [openLine] : [])]);
  }

  async *#read([fromMs, toMs]: Reach, place: Place | null, inMemory: string[]): AsyncGenerator<string[]> {
    const bears = (reach: Reach | null) => reach !== null && reach[0] <= toMs && reach[1] >= fromMs;
    let follows = false;
    const pick = (lines: string[], reaches = lines.map(reachOf)) =>
      lines.filter((_, index) => {
        const followed = follows;
        follows = bears(reaches[index] ?? null) || (followed && toMs === Infinity);
        return follows || followed;
      });

    const numbers = await this.#numbers();
    const newest = place?.number ?? numbers.at(-1) ?? 0;
    for (const number of numbers.filter((each) => each <= newest)) {
      const known = this.#reaches.get(number);
      if (known && !bears(known) && !follows) continue;
      const lines = await this.#lines(number, number === place?.number ? place.offset : MOST_READ_BYTES);
      const reaches = lines.map(reachOf);
      if (number < newest && lines.length > 0) this.#reaches.set(number, reaches.reduce<Reach>(widen, NO_REACH));
      yield pick(lines, reaches);
    }
    yield pick(inMemory);
  }

  async #lines(number: number, mostBytes: number): Promise<string[]> {
    try {
      const room = Buffer.allocUnsafe(Math.min(mostBytes, (await stat(this.#path(number))).size));
      const file = await open(this.#path(number));
      const { buffer, bytesRead } = await file.read(room).finally(() => file.close());
      return buffer.toString('latin1', 0, bytesRead).match(/[^\r\n]{1,400}/g) ?? [];
    } catch (error) {
      // What a failing disk has lost is a gap.
      if (errorCode(error) === 'ENOENT' || errorCode(error) === 'EIO') return [];
      throw error;
    }
  }

  async #findEnd(): Promise<Place> {
    const number = (await this.#numbers()).at(-1);
    return number === undefined ? { number: 1, offset: 0 } : { number, offset: (await stat(this.#path(number))).size };
  }

  async #dropOldest(): Promise<void> {
    for (const number of (await this.#numbers()).slice(0, -FILES_KEPT)) {
      await rm(this.#path(number), { force: true });
      this.#reaches.delete(number);
    }
    await syncFolder(this.#folder);
  }

  async #numbers(): Promise<number[]> {
    const names = await readdir(this.#folder);
    return names
      .flatMap((name) => /^audit-(\d{6})\.log$/.exec(name)?.[1] ?? [])
      .map(Number)
      .sort((a, b) => a - b);
  }

  #path(number: number): string {
    return join(this.#folder, `audit-${String(number).padStart(6, '0')}.log`);
  }
}

const NO_REACH: Reach = [Infinity, -Infinity];
const widen = (all: Reach, one: Reach | null): Reach =>
  one ? [Math.min(all[0], one[0]), Math.max(all[1], one[1])] : all;
