// All that is known of one host. Lines that say the same are joined as they come, so that a fleet's year fits in memory.
import { type Interval, larger, parseLine } from '../../agent/store/audit-format.ts';
import type { Range, Scraped } from '../fleet/history.ts';
import { CHART_COLUMNS, columnAt, findingOf, type Question } from './question.ts';

/** The lines of one run from `index` to `lastIndex`. */
export interface Stretch extends Interval {
  lastIndex: number;
}

export class HostRecord {
  hostname: string | null = null;
  /** When it was in the fleet. Null for a host that was named, and so must answer for the whole range. */
  stays: Range[] | null = null;
  readonly scraped: Scraped[] = [];
  /** A copy of a record says nothing of the time after it was made. */
  copiedAtMs = Infinity;
  /** In the order of writing, with null for a damaged line. */
  readonly stretches: (Stretch | null)[] = [];
  /** Of the lines in the range. */
  readonly sources = new Set<string>();
  readonly #question: Question;
  #key: string | null = null;
  #column: number | null = null;
  #noted: Interval | null = null;

  constructor(question: Question) {
    this.#question = question;
  }

  add(line: Interval | null): void {
    if (!line) {
      this.stretches.push(null);
      return;
    }
    this.#noteNames(line);
    const last = this.stretches.at(-1);
    const finding = findingOf(line, this.#question.limitMs);
    // Only within a column of the chart, and so never across an end of the range.
    const first = this.#columnOf(finding === 'within' ? line.startMs : line.sinceMs);
    const isPlain = line.isDated && line.index > 0 && !line.isStartUp && first === this.#columnOf(line.endMs);
    const follows = last?.runId === line.runId && last.lastIndex + 1 === line.index && last.endMs === line.startMs;
    if (follows && isPlain && this.#column === first && this.#key === finding) join(last, line);
    // Not a spread, whose copies would each have a shape of their own and make this several times slower.
    else this.stretches.push(Object.assign(line, { lastIndex: line.index }));
    this.#key = finding;
    this.#column = isPlain ? first : null;
  }

  #columnOf(ms: number): number {
    return Math.max(-1, Math.min(CHART_COLUMNS, Math.floor(columnAt(ms, this.#question))));
  }

  #noteNames(line: Interval): void {
    const { seam, evidence, source } = line;
    if (seam) this.hostname = seam.hostname;
    if (!line.isDated || line.startMs >= this.#question.toMs || line.endMs <= this.#question.fromMs) return;
    if (source === this.#noted?.source && evidence === this.#noted.evidence) return;
    this.#noted = line;
    this.sources.add(source ? `${evidence} ${source}` : evidence);
  }
}

function join(stretch: Stretch, line: Interval): void {
  stretch.lastIndex = line.index;
  stretch.endMs = line.endMs;
  stretch.confirmedMs = line.confirmedMs;
  takeWorst(stretch, line);
  for (let place = 0; place < stretch.stateMs.length; place++) {
    stretch.stateMs[place] = (stretch.stateMs[place] ?? 0) + (line.stateMs[place] ?? 0);
  }
}

/** Adds to `one` all that `other` holds against the clock. */
export function takeWorst(one: Interval, other: Interval): void {
  one.sinceMs = Math.min(one.sinceMs, other.sinceMs);
  one.blind ??= other.blind;
  one.leastMs = Math.max(one.leastMs, other.leastMs);
  one.offsetMs = larger(one.offsetMs, other.offsetMs);
  if ((other.boundMs ?? 0) <= (one.boundMs ?? 0)) return;
  one.boundMs = other.boundMs;
  one.evidence = other.evidence;
  one.source = other.source;
}

export function recordOf(lines: Iterable<string>, question: Question): HostRecord {
  const record = new HostRecord(question);
  for (const line of lines) record.add(parseLine(line));
  return record;
}
