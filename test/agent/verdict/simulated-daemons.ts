// The daemons other than chronyd, as the recordings show them. Each speaks through its real adapter.
import * as ntpd from '../../../agent/evidence/ntpd/adapter.ts';
import * as ntpdRs from '../../../agent/evidence/ntpd-rs/adapter.ts';
import * as timesyncdAdapter from '../../../agent/evidence/timesyncd/adapter.ts';

const ERROR_MS = 10;
const clamp = (value, most) => Math.max(-most, Math.min(most, value));
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

class SimulatedDaemon {
  running = true;
  seconds = 0;
  /** What it has still to slew away. */
  owedMs = 0;

  constructor(host, pollSeconds, count) {
    Object.assign(this, { host, pollSeconds });
    this.sources = Array.from({ length: count }, (_, index) => ({ name: `10.0.0.${index + 1}`, wrongByMs: 0 }));
  }

  restart() {
    Object.assign(this, { running: true, seconds: 0, owedMs: 0, updatedMs: 0 });
    for (const source of this.sources) Object.assign(source, { reach: 0, sample: null });
    return this;
  }

  stop() {
    this.running = false;
    this.host.slewPpm = 0;
  }

  jumpSources(ms, count = this.sources.length) {
    for (const source of this.sources.slice(-count)) source.wrongByMs += ms;
  }

  silenceSources(dead = true) {
    for (const source of this.sources) source.dead = dead;
  }

  /** Polls every source, and gives those that answered, each with the offset that it showed. */
  ask() {
    const { host } = this;
    for (const source of this.sources) source.reach = ((source.reach << 1) | Number(!source.dead)) & 0xff;
    const answering = this.sources.filter(({ dead }) => !dead);
    return answering.map((source) => [source, host.errorMs - source.wrongByMs + 0.05 * Math.sin(this.seconds)]);
  }

  tick() {
    if (!this.running) return;
    this.owedMs += this.host.slewPpm / 1e3;
    if (this.seconds++ % this.pollSeconds === 0) this.poll();
    this.host.slewPpm = clamp(-this.owedMs * 1e3, 500);
  }

  report() {
    return this.running ? this.describe() : null;
  }
}

/** One sample of one server, stepped at once from 0.4 s, and asked for anew after another's step. */
class Timesyncd extends SimulatedDaemon {
  daemon = timesyncdAdapter.TIMESYNCD;
  /** The next reply is late by this much, on its way back. */
  lateMs = 0;

  tick() {
    const { host } = this;
    if (Math.abs(host.wallMs - host.monotonicMs - this.steppedMs) > 1) this.seconds = 0;
    super.tick();
    this.steppedMs = host.wallMs - host.monotonicMs;
  }

  poll() {
    for (const [source, foundMs] of this.ask()) {
      const [offsetMs, errorMs] = [foundMs + this.lateMs / 2, ERROR_MS + this.lateMs / 2];
      source.sample = { leap: 0, offsetMs, errorMs, receivedMs: this.host.wallMs, isSpike: false };
      [this.owedMs, this.lateMs] = [Math.abs(offsetMs) < 400 ? offsetMs : 0, 0];
      if (Math.abs(offsetMs) >= 400) this.host.step(-offsetMs);
    }
  }

  describe() {
    const [{ name, sample }] = this.sources;
    const known = { server: name, address: name, pollMs: this.pollSeconds * 1e3, message: sample };
    return timesyncdAdapter.toDaemonReport(known, this.host.wallMs);
  }
}

/** It slews up to 128 ms. A larger offset waits five minutes, and the step then clears every peer. */
class Ntpd extends SimulatedDaemon {
  daemon = ntpd.NTPD;

  poll() {
    const { host } = this;
    const heard = this.ask();
    for (const [source, offsetMs] of heard) source.sample = { offsetMs, wallMs: host.wallMs };
    if (heard.length === 0) return;
    const offsetMs = median(heard.map(([, ms]) => ms));
    this.spikeSince = Math.abs(offsetMs) > 128 ? (this.spikeSince ?? this.seconds) : null;
    if (this.spikeSince === null) {
      Object.assign(this, { offsetMs, owedMs: offsetMs, updatedMs: host.wallMs, hasStepped: false });
    } else if (!this.updatedMs || this.seconds - this.spikeSince >= 300) {
      host.step(-offsetMs);
      host.log('ntpd', `CLOCK: time stepped by ${(-offsetMs / 1e3).toFixed(6)}`);
      Object.assign(this.restart(), { seconds: 1, offsetMs: 0, spikeSince: null, hasStepped: true });
    }
  }

  describe() {
    const stamp = (ms) => (ms ? `0x${(Math.floor(ms / 1e3) + 2_208_988_800).toString(16)}.00000000` : '0x0.0');
    const eight = (ms) => ` ${ms.toFixed(2)}`.repeat(8);
    const followed = this.updatedMs && this.sources.find(({ reach }) => reach);
    const peers = this.sources.map((source) => {
      const { name, reach, sample } = source;
      const [behindMs, choice] = [-(sample?.offsetMs ?? 0), source === followed ? 6 : reach ? 4 : 0];
      const filter = `filtdelay=${eight(2 * ERROR_MS)}, filtoffset=${eight(behindMs)}`;
      const text = `srcadr=${name}, rootdelay=0, rootdisp=0, rec=${stamp(sample?.wallMs)}, reach=${reach}, offset=${behindMs}, jitter=0, ${filter}, flash=0x0`;
      return { status: 0x9000 | (choice << 8), text };
    });
    const system = `leap=${this.updatedMs ? 0 : 3}, refid=${this.hasStepped ? 'STEP' : '10.0.0.1'}, reftime=${stamp(this.updatedMs)}, rootdelay=20, rootdisp=1, offset=${-(this.offsetMs ?? 0)}, tc=${Math.log2(this.pollSeconds)}`;
    return ntpd.toDaemonReport({ system, peers }, this.host.wallMs);
  }
}

/** Its filter takes a jump for a frequency: it lags, overshoots, and calls each estimate exact. */
class NtpdRs extends SimulatedDaemon {
  daemon = ntpdRs.NTPD_RS;
  steppedMs = 0;

  poll() {
    const { host } = this;
    const heard = this.ask();
    for (const [source, offsetMs] of heard) {
      const { sample } = source;
      const expectedMs = sample ? sample.offsetMs + sample.trendMs : offsetMs;
      const trendMs = (sample?.trendMs ?? 0) + 0.2 * (offsetMs - expectedMs);
      source.sample = { offsetMs: expectedMs + 0.6 * (offsetMs - expectedMs), trendMs, wallMs: host.wallMs };
    }
    if (heard.length === 0) return;
    const { offsetMs, trendMs } = heard[0][0].sample;
    if (Math.abs(trendMs) > ERROR_MS) return;
    this.updatedMs = host.wallMs;
    if (Math.abs(offsetMs) < ERROR_MS) return;
    host.step(-offsetMs);
    this.steppedMs += Math.abs(offsetMs);
    for (const { sample } of this.sources.filter((source) => source.sample)) {
      Object.assign(sample, { offsetMs: sample.offsetMs - offsetMs, wallMs: sample.wallMs - offsetMs });
    }
  }

  describe() {
    const sources = this.sources.map(({ name, reach, sample }) => ({
      ...{ address: `${name}:123`, nts_cookies: null, offset: -(sample?.offsetMs ?? 0), uncertainty: 1 },
      ...{ delay: 2 * ERROR_MS, remote_delay: 0, remote_uncertainty: 0, last_update: sample?.wallMs ?? 0 },
      ...{ unanswered_polls: reach ? Math.log2(reach & -reach) : 8, poll_interval: Math.log2(this.pollSeconds) },
    }));
    const system = { leap_indicator: 'NoWarning', root_variance_base_time: this.updatedMs };
    const hasStepped = this.steppedMs !== (this.reportedMs ?? 0);
    this.reportedMs = this.steppedMs;
    return ntpdRs.toDaemonReport({ system, sources }, hasStepped, this.host.wallMs);
  }
}

const starter =
  (Model, usualPollSeconds, count) =>
  (pollSeconds = usualPollSeconds) =>
  (host) => {
    const daemon = new Model(host, pollSeconds, count).restart();
    daemon.tick();
    return daemon;
  };

/** Each gives the option `other` of a simulated host. */
export const timesyncd = starter(Timesyncd, 32, 1);
export const ntpsec = starter(Ntpd, 64, 3);
export const ntpdRust = starter(NtpdRs, 16, 3);
