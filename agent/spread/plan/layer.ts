import { type Lane, lagIndex } from './days.ts';
import { DAY, minuteOfDay } from './task.ts';

/** Amounts at minutes counted from a task's place. */
export type Shape = readonly { readonly offset: number; readonly amount: number }[];

/** One quantity, for each minute of each kind of day. */
export class Layer {
  readonly #kindCount: number;
  readonly #cells: Float64Array;
  /** A lane's peak is worked out again only for a minute that has changed since. */
  readonly #changes = new Uint32Array(DAY);
  readonly #peaks: { values: Float64Array; changes: Uint32Array }[] = [];

  constructor(kindCount: number) {
    this.#kindCount = kindCount;
    this.#cells = new Float64Array(DAY * kindCount);
  }

  add(lanes: readonly Lane[], at: number, shape: Shape, sign = 1): void {
    for (const { offset, amount } of shape) {
      const minute = minuteOfDay(at + offset);
      this.#changes[minute] = (this.#changes[minute] ?? 0) + 1;
      for (const kind of lanes[lagIndex(at + offset)]?.kinds ?? []) {
        this.#cells[minute * this.#kindCount + kind] = this.on(kind, minute) + sign * amount;
      }
    }
  }

  on(kind: number, minute: number): number {
    return this.#cells[minute * this.#kindCount + kind] ?? 0;
  }

  /** The most that a task with these lanes meets at a minute, on any of its days. */
  peak(lanes: readonly Lane[], at: number): number {
    const lane = lanes[lagIndex(at)];
    if (!lane) return 0;
    const minute = minuteOfDay(at);
    const peaks = this.#peaks[lane.id] ?? { values: new Float64Array(DAY), changes: new Uint32Array(DAY) };
    this.#peaks[lane.id] = peaks;
    if (peaks.changes[minute] !== this.#changes[minute]) {
      peaks.changes[minute] = this.#changes[minute] ?? 0;
      peaks.values[minute] = lane.kinds.reduce((most, kind) => Math.max(most, this.on(kind, minute)), 0);
    }
    return peaks.values[minute] ?? 0;
  }
}
