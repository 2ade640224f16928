import { parseMetrics } from '../../rig/agent.ts';
import { targetOf } from '../../rules/simulated-target.ts';
import { healthyHost } from './simulated-host.ts';

/** A day in simulated time, with each kind of trouble in each hour. Gives what the agent holds at the end of each. */
export async function* eventfulDay() {
  const host = healthyHost({ chrony: { sources: 4 } });
  const target = targetOf(host);
  const troubles = [
    ...[-30_000, 30_000].map((ms) => () => host.chronyd.jumpSources(ms)),
    ...[-2000, 50, 86_400_000].map((ms) => () => host.step(ms)),
    ...[true, false].map((dead) => () => host.chronyd.silenceSources(dead)),
    () => host.suspend('1m'),
    () => host.chronyd.stop(),
    () => host.chronyd.restart(),
    // A pool replaces a source.
    (hour) => Object.assign(host.chronyd.sources[3], { name: `10.0.1.${hour}` }),
    () => host.override('unsafe', '1m'),
  ];
  for (let hour = 0; hour < 24; hour++) {
    for (const trouble of troubles) {
      trouble(hour);
      host.run('5m');
      await target.scrape();
    }
    const series = Object.keys(parseMetrics(await target.scrape())).length;
    yield { state: host.health().state, stateBytes: JSON.stringify(host.snapshot()).length, series };
  }
}
