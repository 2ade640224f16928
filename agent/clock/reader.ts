import type { Clocks } from '../../base/clocks.ts';
import { type Anchor, Sentinel } from '../../base/sentinel.ts';
import type { Reading } from '../verdict/interval.ts';
import type { KernelSample, Observation } from '../verdict/observation.ts';
import type { KernelDiscipline } from '../verdict/state.ts';

/** What Node has no binding for. Every call only reads, and needs no privilege. */
export interface KernelProbe {
  /** Whether the clock has been set since the last call. */
  wasSet(): boolean;
  /** CLOCK_MONOTONIC less CLOCK_MONOTONIC_RAW, which nothing slews. */
  readSlewedMs(): number;
  /** Null where adjtimex is forbidden, as under systemd's ProtectClock. */
  readDiscipline(): KernelDiscipline | null;
  close(): void;
}

/** Over a shorter span, the noise of two readings would be tens of ppm. */
const SHORTEST_RATE_SPAN_MS = 500;

/** The sentinel and, where it has loaded, the kernel probe, read as one. */
export class ClockReader {
  readonly #sentinel: Sentinel;
  readonly #probe: KernelProbe | null;
  #lastSampled: Reading | null = null;
  #ratePpm: number | null = null;
  #resuming: boolean;

  /** With an anchor saved in this boot, the first reading tells of a step made while the agent was down. */
  constructor(clocks: Clocks, probe: KernelProbe | null, saved?: Anchor) {
    this.#probe = probe;
    this.#sentinel = new Sentinel(clocks, saved);
    this.#resuming = saved !== undefined;
  }

  get anchor(): Anchor {
    return this.#sentinel.anchor;
  }

  get hasProbe(): boolean {
    return this.#probe !== null;
  }

  read(): { readonly now: Reading; readonly seen: Observation | null } {
    const wasSet = this.#probe?.wasSet() ?? false;
    const { at, wallMs, monotonicMs, jump } = this.#sentinel.read();
    const slewedMs = this.#probe?.readSlewedMs() ?? null;
    const rawMs = at - (slewedMs ?? 0);
    const wallMinusRawMs = this.#sentinel.wallMinusMonotonicMs + (monotonicMs - rawMs);
    const now = { at, wallMs, monotonicMs, slewedMs, rawMs, wallMinusRawMs };
    const whileDown = this.#resuming;
    this.#resuming = false;
    if (!jump) return { now, seen: wasSet ? { type: 'clock_set' } : null };
    // Asked again, or a step that fell between the two reads would come back as a second event.
    const probed = (this.#probe?.wasSet() ?? false) || wasSet;
    const keptSync = probed && !!this.#probe?.readDiscipline()?.synchronised;
    return { now, seen: { type: 'jump', ...jump, probed, keptSync, whileDown } };
  }

  sampleKernel(now: Reading): KernelSample | null {
    if (!this.#probe) return null;
    const last = this.#lastSampled ?? now;
    const slewedMs = (now.slewedMs ?? 0) - (last.slewedMs ?? 0);
    const spanMs = now.monotonicMs - last.monotonicMs - slewedMs;
    if (spanMs >= SHORTEST_RATE_SPAN_MS) this.#ratePpm = (slewedMs / spanMs) * 1e6;
    this.#lastSampled = spanMs >= SHORTEST_RATE_SPAN_MS ? now : last;
    return { type: 'kernel', ratePpm: this.#ratePpm, discipline: this.#probe.readDiscipline() };
  }
}
