// Hosts as distributions, clouds and the chart set them up. None may raise an alert.
import { parseDirectives } from '../../agent/evidence/chrony/config/directives.ts';
import { findConfigRisks } from '../../agent/evidence/chrony/config/risks.ts';
import { Fault } from '../../base/fault.ts';
import { ntpsec, timesyncd } from '../agent/verdict/simulated-daemons.ts';
import { healthyHost, SimulatedHost } from '../agent/verdict/simulated-host.ts';
import { POLICY } from '../rig/policy.ts';

const configOf = (text) => ({ file: 'chrony.conf', directives: parseDirectives(text, 'chrony.conf') });
export const risksOf = (text, bySocket?) => findConfigRisks(configOf(text), bySocket);

const THREE_SERVERS = 'server 10.0.0.1\nserver 10.0.0.2\nserver 10.0.0.3\nrtcsync\n';
const AZURE = 'refclock PHC /dev/ptp_hyperv poll 3 dpoll -2 offset 0\nmakestep 1.0 -1\nrtcsync\nleapsectz right/UTC';
const LEAP_SMEAR = `${THREE_SERVERS}leapsecmode slew\nmaxslewrate 1000\nsmoothtime 400 0.001 leaponly`;

/** Its first source is a reference clock. */
export function hostWithReference(servers) {
  const host = new SimulatedHost({ resample: true, chrony: { sources: 1 + servers, pollSeconds: 8 } });
  const reports = host.chronyd.reports.bind(host.chronyd);
  host.chronyd.reports = () => {
    const report = reports();
    Object.assign(report.sources[0], { name: 'PHC0', mode: 'reference clock' });
    return report;
  };
  host.run('80s');
  return host;
}

/** One source, the grandmaster, which is no server. The verdict knows no daemon by name, so any can speak for it. */
const ptp = (host) => ({
  daemon: POLICY.daemons.find(({ name }) => name === 'ptp4l'),
  sources: [],
  report() {
    const [name, timeMs, { errorMs: offsetMs }] = ['001122.fffe.334455', host.wallMs, host];
    const sample = { ageMs: 0, adjustedMs: 0, measuredMs: offsetMs, errorMs: 0.02, id: timeMs };
    return {
      ...{ status: 'synchronised', offsetMs, errorMs: 0.02, rate: null, leap: 'normal' },
      update: { source: name, timeMs, blurMs: 0, foundMs: offsetMs, intervalMs: 1000 },
      sources: [{ name, state: 'sync', reach: 0xff, sample }],
    };
  },
});

const chrony = (more = {}) => healthyHost({ resample: true, chrony: { pollSeconds: 16, ...more } });
const without = (other?) => healthyHost({ resample: true, chrony: null, other });
const NO_CHRONY = { chrony: 'unavailable', chrony_config: 'unavailable' };

/** Each is a host, the risks in its chrony.conf, and why its collectors fail. */
const KINDS = {
  "Debian's stock config": [chrony, risksOf('pool 2.debian.pool.ntp.org iburst\nmakestep 1 3\nrtcsync')],
  "Azure's stock config": [() => hostWithReference(0), risksOf(AZURE)],
  'a reference clock and one server': [() => hostWithReference(1), risksOf('refclock PPS /dev/pps0\nserver 10.0.0.2')],
  "a cloud's one server": [() => chrony({ sources: 1 }), risksOf('server 169.254.169.123 prefer\nrtcsync')],
  'a leap smear': [chrony, risksOf(LEAP_SMEAR)],
  "the drop-in for chronyd's socket": [chrony, risksOf(`${THREE_SERVERS}cmdport 0`, true)],
  "SUSE, which keeps chrony's config from the agent": [chrony, null, { chrony_config: 'not_permitted' }],
  "the chart, where chrony's config is not in /etc": [chrony, null, { chrony_config: 'unavailable' }],
  'the chart, where only the kernel can be asked': [() => without(kernelOnly), null, NO_CHRONY],
  timesyncd: [() => without(timesyncd()), null, NO_CHRONY],
  ntpsec: [() => without(ntpsec()), null, NO_CHRONY],
  "PTP, with chrony's config left over": [() => without(ptp), risksOf('makestep 1 -1'), { chrony: 'unavailable' }],
};

function kernelOnly(host) {
  let seconds = 0;
  return { tick: () => seconds++ % 64 === 0 && host.disciplineKernel() };
}

export const HEALTHY_FLEETS = {
  'a default install on a healthy host raises nothing': () => Object.values(KINDS).map(([make]) => make()),
  'nor does a leap second that is smeared': () => [
    healthyHost({ start: '2026-06-30T23:56:00Z', chrony: { pollSeconds: 4 } }),
  ],
};

export const HEALTHY_SCENARIOS = {
  async 'a default install on a healthy host raises nothing'({ run, hasNeverFired, targets }) {
    for (const [index, [, risks, faults = {}]] of Object.values(KINDS).entries()) {
      targets[index].risks = risks;
      for (const [name, reason] of Object.entries(faults)) targets[index].collectors[name].fails(new Fault(reason, ''));
    }
    await run('10m');
    hasNeverFired({ orWaited: true });
  },
  async 'nor does a leap second that is smeared'({ run, hasNeverFired }, host) {
    Object.assign(host.chronyd, { leap: 'insert', maxSlewPpm: 1000 });
    await run('195s');
    host.run('5s');
    host.trueMs -= 1000;
    Object.assign(host.chronyd, { leap: 'normal', offsetMs: 1000 });
    await run('18m');
    hasNeverFired();
  },
};
