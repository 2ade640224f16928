const [SPACE, COMMA, DASH, POINT, ZERO] = [32, 44, 45, 46, 48];
/** A double holds this many digits exactly. */
const MOST_DIGITS = 15;

/** Reads the fields of a line in place. An archive has millions of lines, and `split` with `Number` takes five times as long. */
export class Fields {
  readonly #text: string;
  readonly #end: number;
  #at: number;

  constructor(text: string, from: number, to: number) {
    this.#text = text;
    this.#at = from;
    this.#end = to;
  }

  /** Whether a comma ended the last field. */
  get isInList(): boolean {
    return this.#text.charCodeAt(this.#at - 1) === COMMA;
  }

  /** Empty for a dash, and past the end. */
  word(): string {
    if (this.#skipsDash() || this.#at >= this.#end) return '';
    const from = this.#at;
    while (this.#at < this.#end && this.#text.charCodeAt(this.#at) !== SPACE) this.#at++;
    return this.#text.slice(from, this.#at++);
  }

  maybeNumber(): number | null {
    return this.#skipsDash() ? null : this.number();
  }

  /** NaN if it is none. */
  number(): number {
    const text = this.#text;
    const from = this.#at;
    const isNegative = text.charCodeAt(from) === DASH;
    let at = isNegative ? from + 1 : from;
    let value = 0;
    let scale = 0;
    for (; at < this.#end; at++) {
      const code = text.charCodeAt(at);
      if (code >= ZERO && code <= ZERO + 9) {
        value = value * 10 + (code - ZERO);
        scale *= 10;
      } else if (code === SPACE || code === COMMA) break;
      else if (code === POINT) scale = 1;
      else value = Number.NaN;
    }
    this.#at = at + 1;
    if (at === from) return Number.NaN;
    if (at - from > MOST_DIGITS || Number.isNaN(value)) return Number(text.slice(from, at));
    return (isNegative ? -value : value) / (scale || 1);
  }

  #skipsDash(): boolean {
    const isDash = this.#text.charCodeAt(this.#at) === DASH && this.#text.charCodeAt(this.#at + 1) === SPACE;
    if (isDash) this.#at += 2;
    return isDash;
  }
}
