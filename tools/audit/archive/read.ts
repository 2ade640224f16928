// Checks the archive's chain, and puts each host's record together again.
import { type Interval, parseFields } from '../../../agent/store/audit-format.ts';
import { UsageError } from '../../../base/errors.ts';
import type { Range } from '../../fleet/history.ts';
import type { Question } from '../question.ts';
import { HostRecord, takeWorst } from '../record.ts';
import * as format from './format.ts';

/** What the report says of the archive. */
export interface Chain {
  readonly file: string | null;
  readonly head: string | null;
  /** Whether `head` is the one that the caller gave. */
  readonly isVouchedFor: boolean;
  /** Files after that head, which are not read. */
  readonly later: readonly string[];
  readonly problems: readonly string[];
}

/** One host's record, with where it was asked and what it called itself. */
interface Life {
  url: string;
  hostname: string | null;
  readonly record: HostRecord;
}

/**
 * All that was copied under one name. A line is copied once while it is open, and again when it has ended. A host that
 * comes back is copied whole again. So a copy that begins with an unknown run is of another host, or of a reinstalled one.
 */
class Copies {
  /** The text of its last entry. The next is nearly always the same. */
  entryLine = '';
  /** When the collect began whose first line is still to come. */
  openedAtMs: number | null = null;
  readonly #question: Question;
  readonly #earlier: Life[] = [];
  #life: Life;
  #entry: format.Entry | null = null;
  #stays: Range[] = [];
  /** How many of the stays had begun at the last copy. */
  #copiedStays = 0;
  readonly #lastIndexes = new Map<string, number>();
  #held: Interval | null = null;
  #isDamaged = false;

  constructor(question: Question) {
    this.#question = question;
    this.#life = { url: '', hostname: null, record: new HostRecord(question) };
  }

  note(entry: format.Entry): void {
    const { url, hostname, cameMs, leftMs, scraped } = entry;
    this.#entry = entry;
    if (!this.#held)
      Object.assign(this.#life, { url: url || this.#life.url, hostname: hostname ?? this.#life.hostname });
    // With no `cameMs`, the file that had it is lost.
    if (this.#stays.at(-1)?.toMs !== Infinity) this.#stays.push({ fromMs: cameMs ?? 0, toMs: Infinity });
    const stay = this.#stays.at(-1);
    if (stay && leftMs !== undefined) stay.toMs = leftMs;
    if (scraped) this.#life.record.scraped.push(scraped);
  }

  #open({ runId }: Interval, atMs: number): void {
    if (this.#held && runId !== this.#held.runId && !this.#lastIndexes.has(runId)) {
      const stays = this.#stays.splice(this.#copiedStays);
      const stay = this.#stays.at(-1);
      // Nothing says when it took over, so the one before must answer until now.
      if (stay && stays.length === 0) {
        stays.push({ fromMs: atMs, toMs: stay.toMs });
        stay.toMs = Math.min(stay.toMs, atMs);
      }
      const { scraped } = this.#life.record;
      this.#earlier.push(this.#end());
      this.#life = { url: '', hostname: null, record: new HostRecord(this.#question) };
      this.#life.record.scraped.push(...scraped.filter((one) => one.atMs >= (stays[0]?.fromMs ?? atMs)));
      [this.#stays, this.#held] = [stays, null];
      this.#lastIndexes.clear();
    }
    this.#life.url = this.#entry?.url ?? '';
    this.#life.hostname = this.#entry?.hostname ?? this.#life.hostname;
    this.#copiedStays = this.#stays.length;
    this.openedAtMs = null;
  }

  add(bytes: Buffer, from: number, to: number): void {
    const line = parseFields(bytes, from, to, this.#held);
    if (!line) {
      this.#isDamaged = true;
      return;
    }
    if (this.openedAtMs !== null) this.#open(line, this.openedAtMs);
    const held = this.#held;
    const lastIndex = line.runId === held?.runId ? held.index : (this.#lastIndexes.get(line.runId) ?? -1);
    if (line.index > lastIndex) {
      if (held && held.runId !== line.runId) this.#lastIndexes.set(held.runId, held.index);
      this.#flush();
      this.#held = line;
    } else if (line.runId === held?.runId && line.index === held.index) {
      // After a crash, the host has less of the line than was copied. And nothing that it once said is taken back.
      const [kept, other] = held.isDated && held.endMs > line.endMs ? [held, line] : [line, held];
      if (held.isDated) takeWorst(kept, other);
      this.#held = kept;
    }
    this.#isDamaged = false;
  }

  #flush(): void {
    if (this.#held) this.#life.record.add(this.#held);
    if (this.#isDamaged) this.#life.record.add(null);
  }

  #end(): Life {
    this.#flush();
    const { record, hostname } = this.#life;
    record.stays = this.#stays;
    record.hostname = hostname ?? record.hostname;
    return this.#life;
  }

  /** Once, after the last file. */
  lives(): Life[] {
    return [...this.#earlier, this.#end()];
  }
}

export class Archive {
  /** When the last collect that counts began. Null if no file is whole. */
  readonly collectedAtMs: number | null;
  readonly #folder: string;
  readonly #numbers: readonly number[];
  readonly #later: readonly number[];
  readonly #problems: string[];
  readonly #isVouchedFor: boolean;

  /** With `head`, the archive is read as it stood when that was printed. */
  constructor(folder: string, head?: string) {
    const { numbers, problems } = format.listArchive('--archive', folder);
    if (numbers.length === 0) throw new UsageError(`--archive: ${folder} holds no archive; check the path`);
    const newest = (hash?: string) => {
      for (const number of numbers.toReversed()) {
        const file = format.readArchiveFile(folder, number);
        if (typeof file !== 'string' && file.hash === (hash ?? file.hash)) return file.header;
      }
      return null;
    };
    const vouched = head === undefined ? null : newest(head);
    if (head !== undefined && !vouched) {
      problems.push(`no file has the head ${head}: the archive's end was cut off or changed, or it was written anew`);
    }
    this.collectedAtMs = (vouched ?? newest())?.atMs ?? null;
    this.#folder = folder;
    this.#numbers = numbers.filter((number) => number <= (vouched?.number ?? Infinity));
    this.#later = numbers.slice(this.#numbers.length);
    this.#problems = problems;
    this.#isVouchedFor = vouched !== null;
  }

  read(question: Question) {
    const [hosts, problems] = [new Map<string, Copies>(), [...this.#problems]];
    const unseen: Range[] = [{ fromMs: this.collectedAtMs ?? 0, toMs: Infinity }];
    const byEntryLine = new Map<string, Copies>();
    let [last, copies]: [{ number: number; hash: string } | null, Copies | undefined] = [null, undefined];
    const takeEntry = (line: string) => {
      const known = byEntryLine.get(line);
      const entry = known ? null : format.parseEntry(line);
      if (!entry) return known;
      const own = hosts.get(entry.host) ?? new Copies(question);
      hosts.set(entry.host, own);
      own.note(entry);
      byEntryLine.delete(own.entryLine);
      own.entryLine = line;
      if (entry.leftMs === undefined) byEntryLine.set(own.entryLine, own);
      return own;
    };

    for (const number of this.#numbers) {
      const [file, name] = [format.readArchiveFile(this.#folder, number), format.fileName(number)];
      if (typeof file === 'string') {
        problems.push(file);
        continue;
      }
      if ((last?.number ?? 0) === number - 1 && file.header.previous !== (last?.hash ?? null)) {
        problems.push(`${name} does not follow ${format.fileName(number - 1)}: one of them was replaced, or added`);
      }
      last = { number, hash: file.hash };
      unseen.push(...file.header.unseen);
      const choose = (line: string) => {
        copies = takeEntry(line);
        if (copies) copies.openedAtMs = file.header.atMs;
        else problems.push(`${name} has a host that cannot be read`);
      };
      format.eachLine(file, choose, (bytes, from, to) => copies?.add(bytes, from, to));
    }

    const records = [...hosts].flatMap(([host, own]) => own.lives().map(({ url, record }) => ({ host, url, record })));
    for (const { record } of records) record.copiedAtMs = this.collectedAtMs ?? 0;
    const chain: Chain = {
      ...{ file: last && format.fileName(last.number), head: last?.hash ?? null, isVouchedFor: this.#isVouchedFor },
      ...{ later: this.#later.map(format.fileName), problems },
    };
    return { records, unseen, chain };
  }
}
