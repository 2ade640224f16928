import { expect } from 'vitest';
import { collect } from '../../../tools/audit/archive/collect.ts';
import { test } from '../../rig/test.ts';
import { badMinute, fleetHost, reboot, upgrade } from './simulated-fleet.ts';

const [HOUR_MS, DAY_MS] = [3600_000, 86_400_000];
const BEGAN_MS = Date.parse('2026-04-01T00:00:00Z');
const QUARTER = ['--from', '2026-04-01', '--to', '2026-06-30', '--limit', '100ms', '--json'];
/** The first and the last day of each. The last two are twins, but for one minute. */
const LIVES = { web1: [-1, 91], web2: [-1, 30], web3: [45, 91], good: [20, 41], bad: [20, 41] };

test('a quarter with weekly reboots, two upgrades and hosts that come and go is WITHIN, and not with one bad minute', {
  timeout: 300_000,
}, async ({ rig }) => {
  const [hosts, archives] = [new Map(), { good: rig.path('archive'), bad: rig.path('archive') }];
  const heads = {};
  for (let day = -1; day <= 91; day++) {
    const at = (hour) => BEGAN_MS + day * DAY_MS + hour * HOUR_MS;
    const isCollected = day % 3 === 0 || Object.values(LIVES).flat().includes(day);
    await Promise.all(
      Object.entries(LIVES).map(async ([name, [first, last]], place) => {
        if (day < first || day > last) return;
        if (day === first) hosts.set(name, await fleetHost(rig, name, at(1)));
        const host = hosts.get(name);
        const acts = [
          day % 7 === place && reboot,
          [25, 70].includes(day) && upgrade,
          day === 40 && name === 'bad' && badMinute,
        ];
        for (const [index, act] of acts.entries()) {
          if (!act) continue;
          await host.runUntil(at(2 + index));
          await host.play(act);
        }
        if (isCollected) await host.runUntil(at(12));
      }),
    );
    if (!isCollected) continue;
    for (const [twin, folder] of Object.entries(archives)) {
      const isListed = ([name]) => (name === twin || name.startsWith('web')) && (day < LIVES[name][1] || day === 91);
      const agent = [...hosts].filter(isListed).map(([, { url }]) => url);
      const collected = await collect(folder, { agent }, () => at(12));
      expect([collected.unanswered, collected.problems]).toEqual([[], []]);
      heads[twin] = collected.head;
    }
    for (const [name, host] of hosts) if (day === LIVES[name][1] && hosts.delete(name)) await host.close();
  }

  async function audit(twin) {
    const { status, stdout } = await rig.cli(
      ['audit', ...QUARTER, '--archive', archives[twin], '--head', heads[twin]],
      { TZ: 'UTC' },
    );
    const report = JSON.parse(stdout);
    return { status, ...report, byName: Object.fromEntries(report.hosts.map((host) => [host.hostname, host])) };
  }
  const [good, bad] = await Promise.all([audit('good'), audit('bad')]);
  const results = ({ hosts: all }) => all.map(({ hostname, result }) => `${hostname} ${result}`).sort();
  expect([good.status, results(good)]).toEqual([0, ['good within', 'web1 within', 'web2 within', 'web3 within']]);
  const { periods, withinMs, apartMs, bridgedMs } = good.byName.web1;
  expect([periods.filter(({ kind }) => kind === 'apart').length, withinMs + apartMs]).toEqual([13, 91 * DAY_MS]);
  expect([apartMs < 13 * 60_000, Math.round(bridgedMs / 1000)]).toEqual([true, 16]);
  expect(good.byName.good.withinMs / DAY_MS).toBeCloseTo(21.46, 1);

  expect([bad.status, results(bad)]).toEqual([1, ['bad exceeded', 'web1 within', 'web2 within', 'web3 within']]);
  expect(bad.byName.bad.periods.filter(({ kind }) => kind === 'excursion')).toMatchObject([
    { from: expect.stringMatching(/^2026-05-11T03:59:5/), to: expect.stringMatching(/^2026-05-11T04:01:/) },
  ]);
});
