// The vote follows chronyd's own.
import { describe, expect } from 'vitest';
import { toDaemonReport } from '../../../../agent/evidence/chrony/adapter.ts';
import { parseDirectives } from '../../../../agent/evidence/chrony/config/directives.ts';
import { rolesOf, serversIn } from '../../../../agent/evidence/chrony/config/roles.ts';
import { serverLine } from '../../../rig/ntp-server.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';
import { healthyHost } from '../../verdict/simulated-host.ts';

const configOf = (text, restarted = false) => ({
  file: 'c',
  directives: parseDirectives(text.replaceAll(';', '\n'), 'c'),
  restarted,
});
const [T, I, _] = ['trusted', 'ignored', undefined];

test.for([
  ['server a;server B trust;server c noselect', [_, T, I]],
  ['server a prefer;server b;pool c', [_, _, _]],
  ['server a nts;server b;refclock SHM 0 refid c', [T, _, T]],
  ['server a key 1;server b;server c nts noselect', [T, _, I]],
  ['server a nts;server b nts;server c noselect', [_, _, I]],
  ['server a nts;server b;server c;authselectmode ignore', [_, _, _]],
  ['server a nts;server b;server c trust;authselectmode prefer', [_, I, I]],
  ['server a;server b;server c;authselectmode prefer', [_, _, _]],
  ['server a;server b;refclock PHC /dev/ptp0 refid c;authselectmode require', [I, I, _]],
  ['server a;server b;server c;server unresolved require', [I, I, I]],
  ['server trust;server a;server noselect', [_, _, _]],
])('%s', ([text, roles]) => {
  const sources = ['a', 'b', 'c'].map((givenName, index) => ({
    name: `192.0.2.${index}`,
    givenName,
    state: 'outlier',
    reach: 1,
  }));
  expect(rolesOf(sources, configOf(text)).map(({ role }) => role)).toEqual(roles);
});

test('a reference clock has its default name, and a source in use is never ignored', () => {
  const sources = [
    { name: 'PHC1', state: 'outlier', reach: 1 },
    { name: '192.0.2.1', state: 'sync', reach: 1 },
  ];
  expect(
    rolesOf(sources, configOf('refclock SHM 0;refclock PHC /dev/ptp0 trust;server 192.0.2.1 noselect')).map(
      ({ role }) => role,
    ),
  ).toEqual([T, _]);
});

test.for([
  ['server a;server b port 1230;pool c', [123, 1230, 123]],
  ['server a nts;server b key 1;server c offset 0.01', [_, _, _]],
  ['server a key 1;server a;server b;server b nts;pool p', [_, _, _]],
  ['server a;server elsewhere', [123, _, _]],
])('under "%s", the agent may ask at the ports %j', ([text, ports]) => {
  const sources = ['a', 'b', 'c'].map((givenName, index) => ({ name: `192.0.2.${index}`, givenName }));
  expect(rolesOf(sources, configOf(text)).map(({ server }) => server?.port)).toEqual(ports);
});

test.for([
  ['pool p', 123],
  ['pool p nts', _],
  ['pool p;server s key 1', _],
])('under "%s", an address whose name is not known has the port %s', ([text, port]) => {
  expect(rolesOf([{ name: '192.0.2.1' }], configOf(text))[0].server?.port).toBe(port);
});

test.for([
  ['server 192.0.2.1;server 192.0.2.2 port 5;pool p;server 192.0.2.3 noselect', ['192.0.2.1:123', '192.0.2.2:5']],
  ['server 192.0.2.1;server 192.0.2.2 trust', ['192.0.2.2:123']],
  ['server 192.0.2.1;server n nts', []],
  ['server 192.0.2.1;refclock PHC /dev/ptp0', []],
])('with chronyd silent, "%s" gives the servers %j', ([text, servers]) => {
  expect(serversIn(configOf(text)).map(({ host, port }) => `${host}:${port}`)).toEqual(servers);
});

test.for([
  ['makestep 1 -1', 'will step it'],
  ['makestep 60 -1', 'will slew it'],
  ['', 'will slew it'],
  ['makestep 1 3', 'is yet to step or slew it'],
])('with "%s", the reason says that chronyd %s', ([text, words]) => {
  const host = healthyHost();
  host.chronyd.config = configOf(text);
  host.chronyd.jumpSources(-30_000);
  host.run('2s');
  expect(host.health().reasons[0].message).toContain(`chronyd ${words}`);
});

test('a makestep whose updates are spent slews', () => {
  const { tracking } = healthyHost().chronyd.reports();
  expect(toDaemonReport(tracking, [], configOf('makestep 1 3'), 3).stepsOverMs).toBe(Infinity);
});

describe.concurrent.for(['udp', 'chronyc'])('the real chronyd, by %s', (transport) => {
  /** The first of three is known by a name, and has the option. */
  async function hostWith(rig, option) {
    const servers = await rig.servers(3);
    const line = `${serverLine({ ...servers[0], host: 'localhost' })} maxdelay 0.025 ${option}`;
    const chronyd = await rig.chronyd({ servers: servers.slice(1), lines: [line] });
    await until(() => servers.every(({ answered }) => answered >= 8));
    const agent = await rig.agent([...chronyd.flags, '--chrony-transport', transport, '--chrony-interval', '200ms']);
    await agent.untilState('ok');
    return { servers, agent };
  }

  /** Asks until each of these servers has answered some more polls. */
  async function staysSafe(agent, servers, polls) {
    const wanted = servers.map(({ answered }) => answered + polls);
    const answers = [];
    await until(
      async () =>
        answers.push(await agent.health()) && servers.every(({ answered }, index) => answered >= wanted[index]),
    );
    expect(answers.filter(({ safe }) => !safe)).toEqual([]);
  }

  test('a trusted source outvotes two plain ones that jump', async ({ rig }) => {
    const { servers, agent } = await hostWith(rig, 'trust');
    for (const server of servers.slice(1)) server.offsetMs = 30_000;
    await staysSafe(agent, servers, 8);
  });

  // On a host of its own: chronyd sets aside a trusted source that jumps, and would follow plain ones that were wrong.
  test('a trusted source that jumps outvotes two plain ones', async ({ rig }) => {
    const { servers, agent } = await hostWith(rig, 'trust');
    servers[0].offsetMs = -30_000;
    const warning = await until(agent.health, ({ safe }) => !safe);
    expect(warning).toMatchObject({ pendingStepMs: expect.closeTo(-30_000, -3) });
    expect(warning.reasons[0].message).toContain('chronyd will slew it');
  });

  test('a wrong noselect source that outlives the good ones has no vote', async ({ rig }) => {
    const { servers, agent } = await hostWith(rig, 'noselect');
    servers[0].offsetMs = 30_000;
    for (const server of servers.slice(1)) server.silent = true;
    await staysSafe(agent, [servers[0]], 14);
    expect((await agent.untilState('holdover')).codes).toEqual(['sources_lost']);
  });
});
