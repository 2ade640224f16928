import { describe, expect } from 'vitest';
import { TimeServer } from '../../../agent/evidence/sntp/time-server.ts';
import { errorIn } from '../../../agent/verdict/interval.ts';
import { parseServer } from '../../../base/address.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';

const addressOf = ({ host, port }) => `${host}:${port}`;
const kiss = (code) => (reply) => reply.fill(0, 1, 2).write(code, 12);

/** A witness whose waits the test can skip. */
async function witnessOf(rig, spoil = () => {}) {
  const [server] = await rig.servers(1);
  server.spoil = spoil;
  let skippedMs = 0;
  const now = () => {
    const rawMs = performance.now() + skippedMs;
    return { at: rawMs, rawMs, wallMinusRawMs: performance.timeOrigin - skippedMs };
  };
  const observer = { now };
  const witness = new TimeServer(server);
  async function askAfter(seconds, isUrgent = false) {
    skippedMs += seconds * 1000;
    await witness.ask(observer, new Set(), isUrgent);
    return witness.outcome;
  }
  return { server, askAfter };
}

test.for([-30_000, 0, 10 * 365 * 86_400_000])(
  'a server that is %i ms ahead is measured within the error',
  async (aheadMs, { rig }) => {
    const { server, askAfter } = await witnessOf(rig);
    Object.assign(server, { offsetMs: aheadMs, jitterMs: 200 });
    const { offsetMs, interval } = await askAfter(0);
    expect(Math.abs(offsetMs + aheadMs)).toBeLessThanOrEqual(errorIn(interval));
  },
);

describe.concurrent('no sample is taken from a reply', () => {
  test.for([
    ['that does not echo our stamp', (reply) => reply.fill(1, 24, 32), 'no answer came'],
    ['that is no reply', (reply) => reply.fill(0x23, 0, 1), 'no answer came'],
    ['with leap 3', (reply) => reply.fill(0xe4, 0, 1), 'it is not synchronised'],
    ['of stratum 16', (reply) => reply.fill(16, 1, 2), 'it is not synchronised'],
    ['17 s from its root', (reply) => reply.writeUInt16BE(17, 8), 'it is not synchronised'],
    ['with no time', (reply) => reply.fill(0, 40), 'it is not synchronised'],
    ['with an unknown kiss code', kiss('INIT'), 'it is not synchronised'],
  ])('%s', async ([, spoil, why], { rig }) => {
    expect(await (await witnessOf(rig, spoil)).askAfter(0)).toBe(why);
  });
});

test.for([
  ['RATE', [1, 1, 2, 2, 3]],
  ['DENY', [1, 1, 1, 1, 1]],
  ['RSTR', [1, 1, 1, 1, 1]],
])('the kiss code %s is obeyed, even after a jump', async ([code, counts], { rig }) => {
  const { server, askAfter } = await witnessOf(rig, kiss(code));
  const seen = [];
  for (const seconds of [0, 64, 100, 200, 100]) seen.push(await askAfter(seconds, true).then(() => server.answered));
  expect(seen).toEqual(counts);
});

test('one that gives no sample is asked less and less, except after a jump', async ({ rig }) => {
  const { server, askAfter } = await witnessOf(rig, kiss('INIT'));
  for (let round = 0; round < 8; round++) await askAfter(17);
  expect(server.answered).toBe(4);
  await askAfter(0, true);
  expect(server.answered).toBe(5);
});

test.for([
  ['NTP.example.com', { host: 'ntp.example.com', port: 123 }],
  ['2001:db8::1', { host: '2001:db8::1', port: 123 }],
  ['[::1]:1230', { host: '::1', port: 1230 }],
])('%s is an address', ([text, address]) => expect(parseServer(text)).toEqual(address));

test.for(['ntp://a', 'a:0', 'a:70000', 'a b', '[a]'])('%s is refused', async (text, { rig }) => {
  expect(await rig.cli(['agent', '--witness', text])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--witness'),
  });
});

describe.concurrent('the agent', () => {
  test('refuses a clock that two witnesses put 30 s off, and one server under two names is one', async ({ rig }) => {
    const { chronyd, agent } = await rig.host();
    await agent.stop();
    const liars = await rig.servers(2, 30_000);
    const first = await rig.agent([...chronyd.flags, '--witness', `${addressOf(liars[0])},127.1:${liars[0].port}`]);
    await until(first.health, ({ safe, codes }) => safe && codes.includes('witness_disagrees'));
    expect((await first.get('/livez')).body.problems[0].message).toContain('the same server as another');
    await first.stop();

    const second = await rig.agent([...chronyd.flags, ...liars.flatMap((one) => ['--witness', addressOf(one)])]);
    expect(await second.untilState('untrusted')).toMatchObject({
      codes: ['witness_disagrees'],
      offsetMs: expect.closeTo(-30_000, -4),
    });
    expect((await second.metrics())[`clockwarden_witness_up{witness="${addressOf(liars[1])}"}`]).toBe(1);
  });

  test('rests on them where there is no daemon, and asks again after a step', async ({ rig }) => {
    const [servers, clock] = [await rig.servers(2), rig.fakeClock()];
    const env = { ...clock.env, CLOCKWARDEN_WITNESS: servers.map(addressOf).join() };
    const agent = await rig.agent(['--settle', '0s'], { env });
    expect((await agent.untilState('ok')).evidence).toBe('witness');
    const before = servers[0].answered;
    for (const server of servers) server.offsetMs = 5000;
    clock.step(5000);
    expect((await agent.health()).state).toBe('untrusted');
    await agent.untilState('ok');
    expect(servers[0].answered).toBeGreaterThan(before);
  });
});
