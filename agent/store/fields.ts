const SPACE = 32;
const COMMA = 44;
const DASH = 45;
const POINT = 46;
const ZERO = 48;
/** A double holds this many digits exactly. */
const MOST_DIGITS = 15;

/** Reads the fields of a line in place. An archive has millions of lines, and `split` with `Number` is far too slow. */
export class Fields {
  readonly #bytes: Buffer;
  readonly #end: number;
  #at: number;

  /** The byte at `to` is the space after the last field. */
  constructor(bytes: Buffer, from: number, to: number) {
    this.#bytes = bytes;
    this.#at = from;
    this.#end = to;
  }

  /** Whether a comma ended the last field. */
  get isInList(): boolean {
    return this.#bytes[this.#at - 1] === COMMA;
  }

  /** Empty for a dash, and past the end. If it is `likely`, no new string is made. */
  word(likely = ''): string {
    if (this.#skipsDash() || this.#at >= this.#end) return '';
    const bytes = this.#bytes;
    const from = this.#at;
    let at = from;
    while (at - from < likely.length && bytes[at] === likely.charCodeAt(at - from)) at++;
    const isLikely = at - from === likely.length && bytes[at] === SPACE;
    this.#at = (isLikely ? at : this.#endOfField(from)) + 1;
    return isLikely ? likely : bytes.toString('latin1', from, this.#at - 1);
  }

  maybeNumber(): number | null {
    return this.#skipsDash() ? null : this.number();
  }

  /** NaN if it is none. */
  number(): number {
    const bytes = this.#bytes;
    const from = this.#at;
    let at = bytes[from] === DASH ? from + 1 : from;
    let value = 0;
    let scale = at > from ? -1 : 1;
    let digit = (bytes[at] ?? 0) - ZERO;
    for (; digit >= 0 && digit <= 9; digit = (bytes[++at] ?? 0) - ZERO) value = value * 10 + digit;
    if (digit === POINT - ZERO) {
      for (digit = (bytes[++at] ?? 0) - ZERO; digit >= 0 && digit <= 9; digit = (bytes[++at] ?? 0) - ZERO) {
        value = value * 10 + digit;
        scale *= 10;
      }
    }
    this.#at = at + 1;
    const isPlain = (digit === SPACE - ZERO || digit === COMMA - ZERO) && at > from && at <= this.#end;
    if (isPlain && at - from <= MOST_DIGITS) return scale === 1 ? value : value / scale;
    this.#at = this.#endOfField(from) + 1;
    return Number(bytes.toString('latin1', from, this.#at - 1) || Number.NaN);
  }

  #endOfField(from: number): number {
    let at = from;
    while (at < this.#end && this.#bytes[at] !== SPACE) at++;
    return at;
  }

  #skipsDash(): boolean {
    const isDash = this.#bytes[this.#at] === DASH && this.#bytes[this.#at + 1] === SPACE;
    if (isDash) this.#at += 2;
    return isDash;
  }
}
