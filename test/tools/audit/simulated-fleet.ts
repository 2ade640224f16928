// Simulated hosts, each with the agent's real recorder and listener. The real verdict sees every boot, restart and fault.
// The steady days between those are copies of its last span, since 90 days of seconds would take hours.
import { mkdirSync } from 'node:fs';
import { CollectorStatus } from '../../../agent/collector-status.ts';
import { Recorder } from '../../../agent/outputs/audit/recorder.ts';
import { listen } from '../../../agent/outputs/http/listener.ts';
import { parseAddress } from '../../../base/address.ts';
import { SimulatedHost } from '../../agent/verdict/simulated-host.ts';

const SPAN_MS = 300_000;

export async function fleetHost(rig, hostname, startMs) {
  const folder = rig.path(hostname);
  mkdirSync(folder);
  let [recorder, last, spans] = [null, null, []];
  const onSpan = (span, runId) => spans.push({ ...span, runId });
  const host = new SimulatedHost({ start: new Date(startMs).toISOString(), onSpan });

  async function record() {
    for (const span of spans.splice(0)) {
      if (recorder?.runId !== span.runId) {
        await recorder?.save();
        recorder = new Recorder(folder, span.runId, new CollectorStatus('audit'));
      }
      recorder.add(span);
      last = span;
    }
    await recorder.save();
  }
  async function play(act) {
    act(host);
    host.run('70s');
    while (host.health().state !== 'ok') host.run('5s');
    await record();
  }
  async function runUntil(trueMs) {
    host.slewPpm = 0;
    host.pass(trueMs - host.trueMs - 5000);
    host.run('5s');
    const end = spans.at(-1);
    spans = [];
    for (let from = last.to; from < end.to; from += SPAN_MS) {
      const to = Math.min(end.to, from + SPAN_MS);
      spans.push({ ...end, from, to, since: from, confirmedAt: to - 2000, upMs: end.upMs - (end.to - to) });
    }
    await record();
  }

  await play(() => {});
  const answers = {
    now: () => ({ wallMs: host.wallMs, monotonicMs: 1, bootId: 'a' }),
    audit: (range) => ({ hostname, runId: recorder.runId, files: recorder.read(range) }),
  };
  const { url, close } = await listen(parseAddress('127.0.0.1:0'), null, Promise.resolve(answers));
  rig.defer(close);
  return { url, folder, play, runUntil, close };
}

export const reboot = (host) => host.reboot({ movedMs: -700, chrony: {} });

export function upgrade(host) {
  host.stopAgent();
  host.run('8s');
  host.startAgent();
}

export function badMinute(host) {
  host.chronyd.silenceSources();
  host.step(29_000);
  host.run('1m');
  host.chronyd.silenceSources(false);
}
