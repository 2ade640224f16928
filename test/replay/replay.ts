// Plays a recorded host to the agent's own readers, verdict and resampling policy. README.md has the format.
import { isIP } from 'node:net';
import { ClockReader } from '../../agent/clock/reader.ts';
import { Engine } from '../../agent/engine.ts';
import * as chrony from '../../agent/evidence/chrony/adapter.ts';
import { parseDirectives } from '../../agent/evidence/chrony/config/directives.ts';
import { serversIn } from '../../agent/evidence/chrony/config/roles.ts';
import { decodeSource, decodeTracking } from '../../agent/evidence/chrony/wire.ts';
import { readMessage } from '../../agent/evidence/journal/messages.ts';
import { toDiscipline } from '../../agent/evidence/kernel/probe.ts';
import * as ntpd from '../../agent/evidence/ntpd/adapter.ts';
import { TickTimer } from '../../agent/evidence/rtc/tick-timer.ts';
import * as timesyncd from '../../agent/evidence/timesyncd/adapter.ts';
import { pin } from '../../agent/verdict/interval.ts';
import { isTimingPause } from '../../agent/verdict/pauses.ts';
import { isRoundDue, sourcesToAsk } from '../../agent/verdict/resampling.ts';
import { POLICY } from '../rig/policy.ts';

const CLOCKS = ['wallMs', 'monotonicMs', 'rawMs', 'rtcMs'];

/** One answer for each frame that is a poll: null while no agent runs. */
export function replay(host, frames) {
  let [agent, last] = [null, null];
  return frames.flatMap((frame) => {
    if (last) agent?.runBetween(last, frame);
    last = frame;
    if (frame.agent) agent = frame.agent === 'start' ? new ReplayedAgent(host, frame) : null;
    agent?.see(frame);
    return frame.poll ? [agent?.poll(frame) ?? null] : [];
  });
}

class ReplayedAgent {
  #frame;
  /** The sentinel spins until a clock ticks, so each reading takes a little time. */
  #spinMs = 0;
  #ticks = new TickTimer();
  #message = null;

  constructor(host, frame) {
    this.#frame = frame;
    let sets = frame.sets;
    const clocks = {
      monotonicMs: () => {
        this.#spinMs += 1 / 256;
        return this.#frame.monotonicMs + this.#spinMs;
      },
      wallMs: () => Math.floor(this.#frame.wallMs + this.#spinMs),
      uptimeMs: () => Math.floor((this.#frame.monotonicMs + this.#spinMs) / 10) * 10,
    };
    const probe = {
      wasSet: () => {
        const before = sets;
        sets = this.#frame.sets;
        return sets !== before;
      },
      readSlewedMs: () => this.#frame.monotonicMs - this.#frame.rawMs,
      readDiscipline: () => toDiscipline(this.#frame.timex),
    };
    this.host = host;
    this.reader = new ClockReader(clocks, probe);
    const from = { bootId: 'boot', runId: 'run', saved: null, timeline: null, sameBoot: false, events: [] };
    this.engine = new Engine(this.reader, POLICY, from, ({ observation, ...update }) => {
      if (observation?.type === 'jump' && isTimingPause(update)) this.#ticks.hurry();
    });
    if (!host.chronyConf) return;
    const file = 'chrony.conf';
    this.config = { file, directives: parseDirectives(host.chronyConf, file), restarted: false };
    this.engine.observe({ type: 'servers', daemon: 'chrony', servers: serversIn(this.config) });
  }

  /** The clocks are linear between two frames, so the hardware clock can be read whenever the agent would. */
  runBetween(from, to) {
    while (from.rtcMs && to.sets === from.sets && this.#ticks.nextReadMs < to.rawMs) {
      const share = (Math.max(this.#frame.rawMs, this.#ticks.nextReadMs) - from.rawMs) / (to.rawMs - from.rawMs) || 0;
      const clocks = CLOCKS.map((name) => [name, from[name] + (to[name] - from[name]) * share]);
      this.see({ ...from, poll: false, ...Object.fromEntries(clocks) });
    }
  }

  see(frame) {
    [this.#frame, this.#spinMs] = [frame, 0];
    const { rawMs } = this.engine.now();
    if (!frame.rtcMs || (!frame.poll && rawMs < this.#ticks.nextReadMs - 0.01)) return;
    const seen = this.#ticks.take({ askedMs: rawMs, rtcMs: Math.floor(frame.rtcMs / 1e3) * 1e3, answeredMs: rawMs });
    if (seen) this.engine.observe({ type: 'rtc', ...seen, zoneMs: 0 });
    if (seen?.isTick && isTimingPause(this.#moment())) this.#ticks.hurry();
  }

  poll(frame) {
    const { engine } = this;
    engine.observe(this.reader.sampleKernel(engine.now()));
    const askedAt = engine.now().at;
    const [answering, report] = this.#report(frame);
    for (const daemon of POLICY.daemons) {
      if (daemon === answering) {
        engine.observe({ type: 'report', daemon, askedAt, report });
        break;
      }
      engine.observe({ type: 'no_report', daemon, message: `${daemon.name} does not answer`, expected: false });
    }
    for (const [program, text] of frame.log ?? []) {
      const { at, wallMs } = engine.now();
      const message = readMessage(program, text);
      if (message) engine.observe({ type: 'log', at, wallMs, text, ...message });
    }
    const queries = isRoundDue(this.#moment()) ? this.#round(frame) : 0;
    engine.observe({ type: 'tick' });
    const { safe, state, errorBoundMs, reasons } = engine.health();
    return { safe, state, errorBoundMs, queries, reasons: reasons.map(({ code }) => code) };
  }

  #moment() {
    const now = this.engine.now();
    return { state: this.engine.state, policy: POLICY, now };
  }

  #round(frame) {
    const moment = this.#moment();
    const sources = sourcesToAsk(moment);
    const samples = sources.flatMap(({ name, server }) => {
      if (!frame.servers[server.host]) return [];
      const [[offsetMs, delayMs], { rootDelayMs, rootDispersionMs }] = [frame.servers, this.host.servers].map(
        (byAddress) => byAddress[server.host],
      );
      return { name, interval: pin(moment.now, offsetMs, (delayMs + rootDelayMs) / 2 + rootDispersionMs) };
    });
    this.engine.observe({ type: 'round', askedAt: moment.now.at, samples });
    return sources.length;
  }

  #report(frame) {
    const { wallMs } = this.engine.now();
    if (frame.chronyd) {
      const tracking = decodeTracking(Buffer.from(frame.chronyd.tracking, 'hex'));
      const sources = frame.chronyd.sources.flatMap((hex) => decodeSource(Buffer.from(hex, 'hex')) ?? []);
      return [chrony.CHRONYD, chrony.toDaemonReport(tracking, sources, this.config)];
    }
    if (frame.ntpd) return [ntpd.NTPD, ntpd.toDaemonReport(frame.ntpd, wallMs)];
    if (!frame.timesyncd) return [];
    const { server, pollMs, message } = frame.timesyncd;
    this.#message = timesyncd.actedOn(message, this.#message);
    const known = { server, address: isIP(server) ? server : undefined, pollMs, message: this.#message };
    return [timesyncd.TIMESYNCD, timesyncd.toDaemonReport(known, wallMs)];
  }
}
