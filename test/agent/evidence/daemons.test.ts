// The agent, status, the page and doctor on hosts without chrony.
import { readFileSync } from 'node:fs';
import * as v from 'valibot';
import { describe, expect } from 'vitest';
import { toDaemonReport } from '../../../agent/evidence/ntpd/adapter.ts';
import * as ntpdRs from '../../../agent/evidence/ntpd-rs/adapter.ts';
import { readNtpdRs } from '../../../agent/evidence/ntpd-rs/reader.ts';
import * as timesyncd from '../../../agent/evidence/timesyncd/adapter.ts';
import { readTimesyncd } from '../../../agent/evidence/timesyncd/reader.ts';
import { toTimeSource } from '../../../agent/outputs/time-source.ts';
import { sourceLabel } from '../../../base/text/health.ts';
import { recording } from '../../rig/recordings.ts';
import { onSocket, REPLAYING } from '../../rig/replaying-daemons.ts';
import { ROOT } from '../../rig/root.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';

describe.concurrent.for([
  ['ntpsec', 'ntpd'],
  ['ntpd-rs', 'ntpd-rs'],
  ['timesyncd', 'timesyncd'],
])('%s', ([name, id]) => {
  /** With a clock set to the time of the recording. */
  async function hostOf(rig, fault, pick = (rows) => rows.at(-1)) {
    const [row, clock] = [pick(recording(`${name}-${fault}`)), rig.fakeClock()];
    const host = { reply: row.reply, env: clock.env };
    clock.step(row.wallMs - Date.now());
    return Object.assign(host, { flags: await REPLAYING[name](rig, () => host.reply) });
  }

  test('is followed when chronyd is absent, and missed when it falls silent', async ({ rig }) => {
    const host = await hostOf(rig, 'none');
    // The servers of a recording are not ours to ask.
    const agent = await rig.agent([...host.flags, '--resample', 'off'], { env: host.env });
    expect(await agent.untilState('ok')).toMatchObject({ evidence: id, codes: [], offsetMs: expect.any(Number) });
    const metrics = await agent.metrics();
    expect(metrics).toMatchObject({
      [`clockwarden_collector_up{collector="${id}"}`]: 1,
      clockwarden_sources_reachable: id === 'timesyncd' ? 1 : 3,
    });
    const shown = [
      (await agent.get('/')).text,
      (await agent.get('/livez')).text,
      (await rig.cli(['status', '--agent', agent.url])).stdout,
    ];
    expect(shown[0]).toContain('192.0.2.1');
    expect(shown.join()).not.toContain('chrony');

    const { reply } = host;
    host.reply = null;
    expect((await until(agent.health, ({ codes }) => codes.includes('daemon_unreachable'))).state).toBe('holdover');
    host.reply = reply;
    await agent.untilState('ok');
  });

  test("is audited by doctor, with its own commands and none of chrony's", async ({ rig }) => {
    const host = await hostOf(rig, 'none');
    const doctor = () =>
      rig.cli(['doctor', ...host.flags, '--journal', 'off', '--agent', `unix:${rig.folder}/none`], host.env);
    expect((await doctor()).stdout).toMatch(/^Clock .*within .*answering/m);
    host.reply = recording(`${name}-restarted-with-no-sources`).at(-1).reply;
    const { status, stdout } = await doctor();
    expect([status, stdout]).toEqual([1, expect.stringMatching(/not synchronised.*\n.*"(ntpq|ntp-ctl|timedatectl) /)]);
    expect(stdout).not.toContain('chronyc');
  });
});

test('the real bus accepts our calls, and says that timesyncd is not there', async ({ rig }) => {
  const path = rig.path('bus');
  const policy = '<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/></policy>';
  const config = rig.file('bus.conf', `<busconfig><listen>unix:path=${path}</listen>${policy}</busconfig>`);
  rig.start(rig.program('dbus-daemon'), [`--config-file=${config}`, '--nofork']);
  const reader = readTimesyncd(path);
  rig.defer(reader.close);
  const why = () => reader.read().catch(({ message }) => message);
  await until(why, (message) => /Name .?org.freedesktop.timesync1.? does not exist/.test(message));
});

test.for([
  ['stray bytes', '\x80,= 7.00 0.', 30_000],
  ['another list', ' 1.00'.repeat(8), 30_000],
  ['so much that it may be cut', ' 1.00'.repeat(24), undefined],
])("with %s before ntpd's list of offsets", ([, junk, offsetMs]) => {
  const { reply, wallMs } = recording('ntpsec-none').at(-1);
  const peers = reply.peers.map(({ status, text }) => ({
    status,
    text: text.replace(/filtoffset=.*?(?=,\s+\w+=)/s, `filtoffset=${junk} -30000.00${' 123456.00'.repeat(7)}`),
  }));
  expect(toDaemonReport({ ...reply, peers }, wallMs).sources[0].sample?.measuredMs).toBe(offsetMs);
});

test('ntpd has no source in a pool entry, and no vote in its own clock', () => {
  const { reply, wallMs } = recording('ntpsec-none').at(-1);
  const as = (address, status) => ({ status, text: reply.peers[0].text.replace(/srcadr=[\d.]+/, `srcadr=${address}`) });
  const report = toDaemonReport({ ...reply, peers: [as('0.0.0.0', 0x8811), as('127.127.1.0', 0x961a)] }, wallMs);
  expect(report).toMatchObject({ status: 'local', sources: [{ role: 'ignored' }] });
});

// The bytes that each version wrote to its socket in the guest.
test.for([
  ['1.1.3', '192.0.2.2:123', 0.936, []],
  ['1.5.0', '192.0.2.3:123', 0.605, ['192.0.2.1', '192.0.2.3', '192.0.2.2']],
])('ntpd-rs %s is read', async ([version, source, offsetMs, asked], { rig }) => {
  const bytes = readFileSync(`${ROOT}/test/fixtures/ntpd-rs/${version}.bin`);
  const report = await readNtpdRs(await onSocket(rig, (socket) => socket.end(bytes))).read();
  expect(report).toMatchObject({ status: 'synchronised', offsetMs: expect.closeTo(offsetMs, 2), update: { source } });
  expect(report.sources.flatMap(({ server }) => server?.host ?? [])).toEqual(asked);
});

test("each daemon's source has the name that its config gives, unless that is the address", () => {
  const { reply, wallMs } = recording('ntpsec-none').at(-1);
  const peers = ['srchost="a.example", ', ''].map((host) => ({ status: 0x961a, text: host + reply.peers[0].text }));
  const observation = JSON.parse(recording('ntpd-rs-none').at(-1).reply);
  const address = '192.0.2.1:123';
  observation.sources = ['a.example:123', address].map((name) => ({ ...observation.sources[0], name, address }));
  const ofTimesyncd = (server) => timesyncd.toDaemonReport({ server, address: '192.0.2.1', message: null }, 0).sources;
  for (const sources of [
    toDaemonReport({ ...reply, peers }, wallMs).sources,
    ntpdRs.toDaemonReport(v.parse(ntpdRs.ObservationSchema, observation), false, wallMs).sources,
    ['a.example', '192.0.2.1'].flatMap(ofTimesyncd),
  ]) {
    expect(sources.map(toTimeSource).map(sourceLabel).join()).toMatch(
      /^a.example \(192.0.2.\d(:123)?\),192.0.2.\d(:123)?$/,
    );
  }
});

test('a source with a key or NTS is not one for the agent to ask', () => {
  const { reply, wallMs } = recording('ntpsec-none').at(-1);
  const peers = [0xb61a, 0xc011].map((status) => ({ status, text: reply.peers[0].text }));
  const observation = JSON.parse(recording('ntpd-rs-none').at(-1).reply);
  observation.sources = [null, 8].map((nts_cookies) => ({ ...observation.sources[0], nts_cookies }));
  for (const { sources } of [
    toDaemonReport({ ...reply, peers }, wallMs),
    ntpdRs.toDaemonReport(v.parse(ntpdRs.ObservationSchema, observation), false, wallMs),
  ])
    expect(sources.map(({ server }) => server?.port)).toEqual([123, undefined]);
});

test.for([
  ['', undefined],
  ['c0000201', '192.0.2.1'],
  ['20010db8000000000000000000000001', '2001:0db8:0000:0000:0000:0000:0000:0001'],
])("timesyncd's address %j is %s", ([hex, address]) => {
  const head = Buffer.concat([Buffer.from('\x05(iay)'), Buffer.alloc(10)]);
  head.writeUInt32LE(hex.length / 2, 12);
  expect(timesyncd.decodeAddress(Buffer.concat([head, Buffer.from(hex, 'hex')]))).toBe(address);
});
