import { expect, test } from 'vitest';
import { parseMetrics } from '../../../rig/agent.ts';
import { targetOf } from '../../../rules/simulated-target.ts';
import { healthyHost } from '../../verdict/simulated-host.ts';

function scraped() {
  const host = healthyHost();
  const target = targetOf(host);
  async function scrapeAfter(duration) {
    host.run(duration);
    const metrics = parseMetrics(await target.scrape());
    return {
      bound: metrics.clockwarden_error_bound_seconds,
      worst: metrics.clockwarden_worst_error_bound_seconds,
      within: metrics['clockwarden_within_limit_seconds{limit="0.1"}'],
      outside: metrics['clockwarden_outside_limit_seconds_total{limit="0.1"}'],
    };
  }
  return { host, scrapeAfter };
}

test('30 s of error that comes and goes between two scrapes shows in each figure', async () => {
  const { host, scrapeAfter } = scraped();
  const before = await scrapeAfter('10m');
  expect(before).toMatchObject({ worst: expect.closeTo(0.01, 3), within: expect.closeTo(610, -1) });
  host.step(30_000);
  const after = await scrapeAfter('15s');
  expect([after.bound < 0.011, after.worst >= 30, after.within < 15]).toEqual([true, true, true]);
  expect(after.outside - before.outside).toBeCloseTo(7, -0.5);

  expect((await scrapeAfter('285s')).worst).toBeGreaterThanOrEqual(30);
  expect(await scrapeAfter('1h')).toMatchObject({
    worst: expect.closeTo(0.01, 3),
    within: expect.closeTo(3894, -1),
    outside: after.outside,
  });
});

test.for([
  ['a restart of the agent', (host) => host.restartAgent()],
  ['an agent that was frozen', (host) => host.pass(12_000)],
  ['steps that cancel', (host) => [30_000, -30_000].map((ms) => host.step(ms))],
])('the time within a limit begins again after %s', async ([, fault]) => {
  const { host, scrapeAfter } = scraped();
  await scrapeAfter('1m');
  fault(host);
  expect((await scrapeAfter('15s')).within).toBeLessThanOrEqual(15);
});
