// A clock of the demo's own, and a chronyd that steps it as the real one does under "makestep 1 -1".

import { notPermitted } from '../../agent/evidence/chrony/endpoint.ts';
import type { Source, Tracking, Transport } from '../../agent/evidence/chrony/reports.ts';
import { type Clocks, systemClocks } from '../../base/clocks.ts';

const SOURCES = ['192.0.2.1', '192.0.2.2', '192.0.2.3'];
/** The real chronyd follows a jump of its sources at the sixth sample. */
const SAMPLES_TO_BELIEVE = 6;
export const POLL_MS = 1000;

export class SimulatedHost {
  #wallMinusMonotonicMs: number;
  /** How far the clock is ahead of the sources. */
  #aheadMs = 0;
  #doubtedSamples = 0;
  #samples = 0;
  #sources: readonly Source[] = [];
  #update = { refTimeMs: 0, lastOffsetMs: 0 };

  /** Only the wall clock is made up. Time passes as it really does. */
  readonly clocks: Clocks = {
    ...systemClocks,
    wallMs: () => Math.floor(systemClocks.monotonicMs() + this.#wallMinusMonotonicMs),
  };

  readonly chrony: Transport = {
    readCurrent: async () => ({ sources: this.#sources, tracking: this.#tracking() }),
    read: async (name) => (name === 'tracking' ? (this.#tracking() as never) : Promise.reject(notPermitted(name))),
    givenName: async (address) => address,
    close: async () => {},
  };

  constructor(startMs: number) {
    this.#wallMinusMonotonicMs = startMs - systemClocks.monotonicMs();
    this.poll();
  }

  jumpSources(byMs: number): void {
    this.#aheadMs -= byMs;
  }

  /** One of chronyd's polls of its sources. */
  poll(): void {
    const measuredMs = this.#aheadMs;
    const isDoubted = measuredMs !== 0 && ++this.#doubtedSamples < SAMPLES_TO_BELIEVE;
    if (!isDoubted) {
      this.#wallMinusMonotonicMs -= measuredMs;
      this.#aheadMs = this.#doubtedSamples = 0;
      this.#update = { refTimeMs: this.clocks.wallMs(), lastOffsetMs: measuredMs + this.#jitterMs() };
    }
    this.#sources = SOURCES.map((name, index) => {
      const jitterMs = this.#jitterMs();
      const sample = { ageMs: 0, adjustedMs: this.#aheadMs + jitterMs, measuredMs: measuredMs + jitterMs, errorMs: 6 };
      const state = isDoubted ? 'jittery' : index === 0 ? 'sync' : 'candidate';
      return { name, mode: 'client', state, stratum: 2, pollLog2: 0, reach: 0xff, sample };
    });
  }

  #jitterMs(): number {
    return 0.4 * Math.sin(++this.#samples);
  }

  #tracking(): Tracking {
    return {
      ...{ refId: 'C0000201', name: '192.0.2.1', stratum: 3, leap: 'normal', ...this.#update },
      ...{ offsetMs: 0.4 * Math.sin(this.#samples / 9), rmsOffsetMs: 0.3, rootDelayMs: 9, rootDispersionMs: 1.5 },
      ...{ frequencyPpm: 0, residualFrequencyPpm: 0, skewPpm: 0.1, updateIntervalMs: POLL_MS },
    };
  }
}
