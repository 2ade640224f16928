// Scenarios for alerts.test.ts: faults that come again, come and go, or last, and must not pass in silence.
import { Fault } from '../../base/fault.ts';
import { healthyHost } from '../agent/verdict/simulated-host.ts';
import { hostWithReference } from './healthy-hosts.ts';

const polling = (pollSeconds) => () => [healthyHost({ resample: true, chrony: { pollSeconds } })];

/** The sources are as far away as this. */
function setErrorMs(host, errorMs) {
  const reports = host.chronyd.reports.bind(host.chronyd);
  host.chronyd.reports = () => {
    const report = reports();
    for (const { sample } of report.sources) Object.assign(sample ?? {}, { errorMs });
    return report;
  };
}

export const LASTING_FLEETS = {
  'a host refuses work every other minute': () => [healthyHost({ witnesses: 2 })],
  'a correction is pending, and its page lasts through the slew': polling(64),
  'dead sources page 7 minutes after a poll of 64 s': polling(64),
  'dead sources page 7 minutes after a poll of 1,024 s, and a short outage does not': polling(1024),
  'a reference clock is lost, and the servers remain': () => [hostWithReference(3)],
};

export const LASTING_SCENARIOS = {
  async 'each rollback is an alert, whether it is larger than the last or not'({ run, fires }, host) {
    await run('15s');
    for (const [index, ms] of [-2000, -10_000, -3000].entries()) {
      host.chronyd.jumpSources(ms);
      await run('45s');
      fires({ ClockRollback: index + 1, ...(index === 2 && { ClockRepeatedSteps: 1 }) });
    }
  },
  async 'an agent of the release before still pages for a rollback'({ run, fires, targets }, host) {
    targets[0].lacks = /^clockwarden_recent_step/;
    host.chronyd.jumpSources(-2000);
    await run('1m');
    const labels = { instance: 'host0', direction: 'backward' };
    fires({ ClockRollback: ['The clock of host0 was stepped back 2s. It takes work again.', labels] });
  },
  async 'a host refuses work every other minute'({ run, fires }, host) {
    for (let round = 0; round < 7; round++) {
      if (round === 4) fires();
      for (const ms of [30_000, 0]) {
        for (const witness of Object.values(host.witnesses)) witness.wrongByMs = ms;
        await run('1m');
      }
    }
    const summary = 'host0 has refused work or not answered again and again, for 7m 0s of the last hour';
    fires({ ClockOftenUnsafe: [summary], ClockErrorBoundHigh: 1 });
  },
  async 'a reboot of three minutes pages nobody, and an agent that keeps dying does'(recording, host) {
    const { run, fires, hasNeverFired } = recording;
    await run('10m');
    host.stopAgent();
    await run('3m');
    host.startAgent();
    host.reboot({ chrony: {} });
    await run('12m');
    hasNeverFired();
    for (let round = 0; round < 2; round++) {
      host.stopAgent();
      await run('2m');
      host.startAgent();
      await run('1m');
    }
    fires({ ClockOftenUnsafe: 1 });
  },
  async 'a host that is drained again and again raises nothing'({ run, hasNeverFired }, host) {
    for (let round = 0; round < 4; round++) {
      await run('1m');
      host.override('unsafe', '2m');
      await run('2m');
    }
    hasNeverFired();
  },
  async 'a bound of 200 ms is accurate enough, and one of 450 ms is not'({ run, fires }, host) {
    for (const [errorMs, alerts] of [
      [200, {}],
      [450, { ClockErrorBoundHigh: ['The clock of host0 may be wrong by 450ms'] }],
    ]) {
      host.reboot({ chrony: { dead: true } });
      setErrorMs(host, errorMs);
      host.chronyd.silenceSources(false);
      await run('11m');
      fires(alerts);
    }
  },
  async 'a reference clock is lost, and the servers remain'({ run, fires }, host) {
    await run('1m');
    host.chronyd.sources[0].dead = true;
    await run('12m');
    const summary = 'host0 has lost its reference clock PHC0, and follows its other sources';
    fires({ ClockReferenceLost: [summary, { instance: 'host0', source_address: 'PHC0' }] });
  },
  async 'dead sources page 7 minutes after a poll of 64 s'({ run, fires }, host) {
    host.chronyd.silenceSources();
    await run('9m');
    fires({ ClockSourcesLost: 1 });
  },
  async 'dead sources page 7 minutes after a poll of 1,024 s, and a short outage does not'(recording, host) {
    const { run, fires, hasNeverFired } = recording;
    host.run('1000s');
    host.chronyd.silenceSources();
    await run('6m');
    host.chronyd.silenceSources(false);
    await run('12m');
    hasNeverFired();
    host.chronyd.silenceSources();
    await run('25m');
    fires({ ClockSourcesLost: 1 });
  },
  async 'a correction is pending, and its page lasts through the slew'({ run, fires }, host) {
    const summary = (size, end) => [`The time sources of host0 call for a correction of ${size}, which ${end}`];
    host.chronyd.makestep = false;
    host.chronyd.jumpSources(-30_000);
    await run('2m');
    fires({ ClockCorrectionPending: summary('-30s', 'may come as a step') });
    await run('4m');
    const unsafe = { ClockCorrectionPending: 1, ClockUnsafeTooLong: 1 };
    for (let scrape = 0; scrape < 19; scrape++) {
      await run('15s');
      if (scrape > 1) fires(unsafe);
    }
    await run('75s');
    fires({ ...unsafe, ClockCorrectionPending: summary('-1.999s', 'is not yet complete'), ClockErrorBoundHigh: 1 });
    await run('45s');
    fires({ ClockErrorBoundHigh: 1 });
  },
  async "chrony's config is malformed"({ run, fires, targets }) {
    targets[0].collectors.chrony_config.fails(new Fault('malformed', ''));
    await run('16m');
    fires({ ClockCollectorDown: 1 });
  },
};
