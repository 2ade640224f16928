import type { Clocks, Now } from '../../base/clocks.ts';
import { type Anchor, Sentinel } from '../../base/sentinel.ts';
import type { KernelSample, Observation } from '../verdict/observation.ts';
import type { KernelDiscipline } from '../verdict/state.ts';

/** What Node has no binding for. Every call only reads, and needs no privilege. */
export interface KernelProbe {
  /** Whether the clock has been set since the last call. */
  wasSet(): boolean;
  /** CLOCK_MONOTONIC_RAW, which nothing slews, and CLOCK_MONOTONIC at the same moment. */
  readRaw(): { readonly rawMs: number; readonly monotonicMs: number };
  /** Null where adjtimex is forbidden, as under systemd's ProtectClock. */
  readDiscipline(): KernelDiscipline | null;
  close(): void;
}

/** Over a shorter span, the noise of two readings would be tens of ppm. */
const SHORTEST_RATE_SPAN_MS = 500;

/** The sentinel and, where it has loaded, the kernel probe, read as one. */
export class ClockReader {
  readonly #sentinel: Sentinel;
  #probe: KernelProbe | null = null;
  #lastRaw: ReturnType<KernelProbe['readRaw']> | null = null;
  #ratePpm: number | null = null;
  #resuming: boolean;

  /** With an anchor saved in this boot, the first reading tells of a step made while the agent was down. */
  constructor(clocks: Clocks, saved?: Anchor) {
    this.#sentinel = new Sentinel(clocks, saved);
    this.#resuming = saved !== undefined;
  }

  get anchor(): Anchor {
    return this.#sentinel.anchor;
  }

  get hasProbe(): boolean {
    return this.#probe !== null;
  }

  useProbe(probe: KernelProbe | null): void {
    this.#probe = probe;
  }

  read(): { readonly now: Now; readonly seen: Observation | null } {
    const wasSet = this.#probe?.wasSet() ?? false;
    const now = this.#sentinel.read();
    const whileDown = this.#resuming;
    this.#resuming = false;
    if (!now.jump) return { now, seen: wasSet ? { type: 'clock_set' } : null };
    // Asked again, or a step that fell between the two reads would come back as a second event.
    const probed = (this.#probe?.wasSet() ?? false) || wasSet;
    const keptSync = probed && !!this.#probe?.readDiscipline()?.synchronised;
    return { now, seen: { type: 'jump', ...now.jump, probed, keptSync, whileDown } };
  }

  sampleKernel(): KernelSample | null {
    if (!this.#probe) return null;
    const raw = this.#probe.readRaw();
    const last = this.#lastRaw ?? raw;
    const spanMs = raw.rawMs - last.rawMs;
    if (spanMs >= SHORTEST_RATE_SPAN_MS) this.#ratePpm = ((raw.monotonicMs - last.monotonicMs) / spanMs - 1) * 1e6;
    this.#lastRaw = spanMs >= SHORTEST_RATE_SPAN_MS ? raw : last;
    const slewedMs = raw.monotonicMs - raw.rawMs;
    return { type: 'kernel', slewedMs, ratePpm: this.#ratePpm, discipline: this.#probe.readDiscipline() };
  }
}
