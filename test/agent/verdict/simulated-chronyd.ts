// chronyd as the live tests show it: a large change in its sources is believed at the sixth sample, tracking outlives
// its sources, and a step that it did not make goes unnoticed until they are sampled again.
const SAMPLES_TO_BELIEVE = 6;
const FOLLOWED_AT_ONCE_MS = 500;
const SOURCE_ERROR_MS = 10;

export class SimulatedChronyd {
  answers = true;
  running = true;
  leap = 'normal';
  maxSlewPpm = 83_333;
  /** The system clock, less chronyd's estimate of the time. */
  offsetMs = 0;
  #seconds = 0;
  #samples = 0;

  constructor(
    host,
    { sources = 3, pollSeconds = 1, makestep = true, local = false, sourcesClosed = false, dead = false },
  ) {
    Object.assign(this, { host, pollSeconds, makestep, local, sourcesClosed });
    this.sources = Array.from({ length: sources }, (_, index) => ({ name: `10.0.0.${index + 1}`, wrongByMs: 0, dead }));
    const directives = this.sources.map(({ name }) => ({ name: 'server', args: [name] }));
    this.config = { directives: [...directives, ...(makestep ? [{ name: 'makestep', args: ['1', '-1'] }] : [])] };
    this.restart();
  }

  restart({ driftFile = true } = {}) {
    Object.assign(this, { answers: true, running: true, update: null, offsetMs: 0, doubted: 0, updates: 0, driftFile });
    this.host.slewPpm = 0;
    for (const source of this.sources) Object.assign(source, { reach: 0, sample: null, held: null, state: 'unreach' });
  }

  /** Killed, it leaves the kernel slewing. */
  stop({ killed = false } = {}) {
    this.answers = this.running = false;
    if (!killed) this.host.slewPpm = 0;
  }

  jumpSources(ms, count = this.sources.length) {
    for (const source of this.sources.slice(-count)) source.wrongByMs += ms;
  }

  silenceSources(dead = true) {
    for (const source of this.sources) source.dead = dead;
  }

  slewed(ms) {
    if (this.running) this.offsetMs += ms;
  }

  stepNow() {
    const sizeMs = -this.offsetMs;
    this.host.step(sizeMs);
    this.offsetMs = this.host.slewPpm = 0;
    this.host.log('chronyd', `System clock was stepped by ${(sizeMs / 1e3).toFixed(6)} seconds`);
  }

  tick() {
    if (!this.running) return;
    if (this.#seconds++ % this.pollSeconds === 0) this.#poll();
    this.host.slewPpm = Math.max(-this.maxSlewPpm, Math.min(this.maxSlewPpm, -this.offsetMs * 1e3));
  }

  get #estimateMs() {
    return this.host.wallMs - this.offsetMs;
  }

  #poll() {
    for (const source of this.sources) {
      source.reach = ((source.reach << 1) | Number(!source.dead)) & 0xff;
      if (source.reach === 0) source.state = 'unreach';
      if (source.dead) continue;
      const measuredMs = this.#estimateMs - this.host.trueMs - source.wrongByMs + 0.02 * Math.sin(++this.#samples);
      const sample = { measuredMs, adjustedMs: measuredMs, takenMs: this.#estimateMs };
      // In interleaved mode, each reply completes the exchange before it.
      source.sample = source.xleave ? (source.held ?? sample) : sample;
      source.held = sample;
    }
    const heard = this.sources.filter((source) => !source.dead && !source.noselect);
    if (heard.length === 0) return;
    const agreeing = (one) => heard.filter((other) => Math.abs(other.wrongByMs - one.wrongByMs) < 2 * SOURCE_ERROR_MS);
    const majority = heard.map(agreeing).find((group) => group.length * 2 > heard.length) ?? [];
    for (const source of heard) source.state = majority.includes(source) ? 'candidate' : 'falseticker';
    if (majority.length === 0) {
      this.update = null;
    } else if (
      this.update &&
      Math.abs(majority[0].sample.adjustedMs) > FOLLOWED_AT_ONCE_MS &&
      ++this.doubted < SAMPLES_TO_BELIEVE
    ) {
      for (const source of majority) source.state = 'jittery';
    } else {
      majority[0].state = 'sync';
      this.#correct(majority[0].sample.adjustedMs);
    }
  }

  #correct(lastOffsetMs) {
    this.doubted = 0;
    this.updates++;
    this.offsetMs += lastOffsetMs;
    for (const sample of new Set(this.sources.flatMap(({ sample, held }) => (sample ? [sample, held] : [])))) {
      sample.adjustedMs -= lastOffsetMs;
      sample.takenMs -= lastOffsetMs;
    }
    this.update = { lastOffsetMs, refTimeMs: this.#estimateMs };
    if (Math.abs(lastOffsetMs) > 1000)
      this.host.log('chronyd', `System clock wrong by ${(-lastOffsetMs / 1e3).toFixed(6)} seconds`);
    if (this.makestep && Math.abs(this.offsetMs) > 1000) this.stepNow();
  }

  reports() {
    const sources = this.sources.map(({ name, givenName, state, reach, sample }) => {
      const ageMs = sample && Math.floor((this.#estimateMs - sample.takenMs) / 1000) * 1000;
      const seen = sample && { ...sample, errorMs: SOURCE_ERROR_MS, ageMs: ageMs < 0 ? null : ageMs };
      return {
        name,
        givenName,
        state,
        reach,
        mode: 'client',
        stratum: 2,
        pollLog2: Math.log2(this.pollSeconds),
        sample: seen,
      };
    });
    return { tracking: this.#tracking(), sources: this.sourcesClosed ? null : sources };
  }

  #tracking() {
    const zeros = {
      name: '',
      offsetMs: 0,
      lastOffsetMs: 0,
      rmsOffsetMs: 0,
      frequencyPpm: 0,
      residualFrequencyPpm: 0,
      skewPpm: 0,
      updateIntervalMs: 0,
    };
    if (this.local && this.sources.every(({ reach }) => reach === 0)) {
      return {
        ...zeros,
        refId: '7F7F0101',
        stratum: 3,
        refTimeMs: this.#estimateMs,
        rootDelayMs: 0,
        rootDispersionMs: 0,
        leap: 'normal',
      };
    }
    if (!this.update) {
      return {
        ...zeros,
        refId: '00000000',
        stratum: 0,
        refTimeMs: 0,
        rootDelayMs: 1000,
        rootDispersionMs: 1000,
        leap: 'unsynchronised',
      };
    }
    const skewPpm = this.driftFile || this.updates > 2 ? 0.1 : 1e6;
    const rootDispersionMs = 2 + (Math.abs(this.#estimateMs - this.update.refTimeMs) * (skewPpm + 1)) / 1e6;
    const { offsetMs, leap } = this;
    return {
      ...zeros,
      ...this.update,
      refId: '0A000001',
      stratum: 3,
      offsetMs,
      frequencyPpm: -this.host.steadyPpm,
      skewPpm,
      rootDelayMs: 4,
      rootDispersionMs,
      leap,
      updateIntervalMs: this.pollSeconds * 1000,
    };
  }
}
