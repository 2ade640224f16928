// The agent, status and doctor, against a socket that answers as the real ptp4l did.
import { describe, expect } from 'vitest';
import { withoutBadFeeds } from '../../../../agent/evidence/ptp4l/feeds.ts';
import { ptp4lLooker, readPtp4l } from '../../../../agent/evidence/ptp4l/reader.ts';
import { decodeSets } from '../../../../agent/evidence/ptp4l/wire.ts';
import { servePtp4l } from '../../../rig/ptp4l.ts';
import { recording } from '../../../rig/recordings.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';

/** These are in domain 127. */
const rows = recording('ptp4l-grandmaster-runs-free');
const [HEALTHY, RUNS_FREE] = [rows[0].reply, rows.at(-1).reply];
const settingsFor = (ptp4lSocket, native = true) => ({ ptp4lSocket, ptpClock: null, native });
const changed = ([look], id, at, hex) => {
  const change = (reply) => reply.slice(0, 108 + at * 2) + hex + reply.slice(108 + at * 2 + hex.length);
  return [{ replies: look.replies.map((reply) => (reply.slice(104, 108) === id ? change(reply) : reply)) }];
};

describe.concurrent('ptp4l', () => {
  test('is found in its domain, followed, and only ever read', async ({ rig }) => {
    const ptp4l = servePtp4l(rig, HEALTHY);
    const agent = await rig.agent(['--ptp4l-socket', ptp4l.path, '--native', 'auto']);
    expect(await agent.untilState('ok')).toMatchObject({ evidence: 'ptp4l', codes: [] });
    const { stdout } = await rig.cli(['status', '--agent', agent.url]);
    expect(stdout).toMatch(/^Source +020000\.fffe\.000001, followed$/m);
    ptp4l.poll = RUNS_FREE;
    await until(agent.health, ({ state, reasons }) => state === 'holdover' && /runs free/.test(reasons[0].message));
    ptp4l.poll = null;
    await until(agent.health, ({ state, codes }) => state === 'holdover' && codes.includes('daemon_unreachable'));
    // The hops that are left, and the action.
    expect([...new Set(ptp4l.requests.map((request) => request.toString('hex', 44, 47)))]).toEqual(['000000']);
  });

  test('that is out of sight, but has a socket, is missed', async ({ rig }) => {
    const flags = ['--ptp4l-socket', servePtp4l(rig, HEALTHY).path, '--native', 'off'];
    const agent = await rig.agent(flags);
    await until(agent.health, ({ reasons }) => reasons.some(({ message }) => message.includes('--native auto')));
  });

  test('is audited by doctor', async ({ rig }) => {
    const ptp4l = servePtp4l(rig, RUNS_FREE);
    const flags = ['--ptp4l-socket', ptp4l.path, '--journal', 'off', '--agent', `unix:${rig.folder}/none`];
    const { status, stdout } = await rig.cli(['doctor', ...flags]);
    expect([status, stdout]).toEqual([1, expect.stringMatching(/runs free \(clockClass 248\)\n.*clockClass 6/)]);
    expect(stdout).not.toMatch(/chronyc|port 123|maxpoll/);
  });

  test('that cannot be asked, or has nothing to tell, gives the reason', async ({ rig }) => {
    const why = (...settings) => expect(readPtp4l(ptp4lLooker(settingsFor(...settings))).read()).rejects;
    await why(rig.path('none')).toThrow(/no socket at .*--ptp4l-socket/);
    await why(rig.file('left-over', '')).toThrow(/nothing listens at .*ECONNREFUSED/);
    await why(servePtp4l(rig, HEALTHY).path, false).toThrow(/--native auto/);
    await why(servePtp4l(rig, null).path).toThrow(/frozen/);
    await why(servePtp4l(rig, changed(HEALTHY, 'c000', 38, '00000000')).path).toThrow(
      /is the PTP grandmaster.*--witness/,
    );
  });

  test("takes chronyd's reference clock out while the grandmaster runs free, and once it has gone", async ({ rig }) => {
    const ptp4l = servePtp4l(rig, HEALTHY);
    const check = withoutBadFeeds(settingsFor(ptp4l.path));
    const source = (name, state) => ({ name, state, reach: 255, sample: {} });
    const report = { status: 'synchronised', sources: [source('PHC0', 'sync'), source('192.0.2.1', 'outlier')] };
    const without = { status: 'unsynchronised', sources: [{ reach: 0, sample: null }, report.sources[1]] };
    expect(await check(report)).toEqual(report);
    ptp4l.poll = RUNS_FREE;
    expect(await check(report)).toMatchObject({ ...without, caveat: { message: expect.stringMatching(/runs free/) } });
    const unused = { ...report, sources: [source('PHC0', 'outlier'), source('192.0.2.1', 'sync')] };
    expect((await check(unused)).status).toBe('synchronised');
    ptp4l.poll = null;
    expect(await check(report)).toMatchObject(without);
    // As with a hypervisor's clock, on a host with no ptp4l.
    expect(await withoutBadFeeds(settingsFor(rig.path('none')))(report)).toEqual(report);
  });
});

test('an answer that is cut anywhere is refused', () => {
  const replies = HEALTHY[0].replies.map((hex) => Buffer.from(hex, 'hex'));
  for (const [index, reply] of replies.entries()) {
    for (let length = 0; length < reply.length; length++) {
      expect(() => decodeSets(replies.with(index, reply.subarray(0, length)))).toThrow(/lacks the data set/);
    }
  }
});
