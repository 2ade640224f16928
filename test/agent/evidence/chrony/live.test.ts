import { describe, expect } from 'vitest';
import { childrenOf } from '../../../rig/process.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';

/** Waits for a condition on the verdict, and fails at the first refusal on the way. */
async function safeUntil(agent, fits) {
  const refusals = [];
  const ask = async () => {
    const health = await agent.health();
    if (health.status !== 200) refusals.push(health);
    return health;
  };
  const health = await until(ask, (answer) => refusals.length > 0 || fits(answer), { everyMs: 20 });
  expect(refusals).toEqual([]);
  return health;
}

const afterPolls = (server, polls) => {
  const target = server.answered + polls;
  return () => server.answered >= target;
};

describe.concurrent.for(['chronyc', 'udp'])('over %s', (transport) => {
  const flags = ['--chrony-transport', transport];

  test.for([5000, -5000])(
    'a source at %i ms gives the offset that chronyc tracking does',
    async (offsetMs, { rig }) => {
      const { agent, chronyd } = await rig.host({ offsetMs, flags });
      const health = await agent.untilState('untrusted');
      const [, seconds, side] = /System time +: (\S+) seconds (fast|slow)/.exec(await chronyd.chronyc('tracking'));
      const aheadMs = seconds * (side === 'fast' ? 1e3 : -1e3);

      expect(aheadMs).toBeCloseTo(-offsetMs, -2);
      expect(health).toMatchObject({ status: 503, evidence: 'chrony', codes: ['error_bound_exceeded'] });
      expect(health.offsetMs).toBeCloseTo(aheadMs, -2);
      const metrics = await agent.metrics();
      expect(metrics.clockwarden_offset_seconds).toBeCloseTo(aheadMs / 1e3, 1);
      expect(metrics.chrony_tracking_system_time_seconds).toBeCloseTo(-aheadMs / 1e3, 1);
      expect(await agent.health('?maxErrorMs=10000')).toMatchObject({ status: 200, state: 'ok' });
    },
  );

  test('a frozen chronyd gives holdover, and a thawed one ok', async ({ rig }) => {
    const { agent, chronyd } = await rig.host({ flags });
    await agent.untilState('ok');
    chronyd.process.signal('SIGSTOP');
    const health = await safeUntil(agent, ({ state }) => state === 'holdover');
    expect(health.codes).toEqual(['chrony_unreachable']);
    expect(health.holdoverRemainingMs).toBeGreaterThan(60_000);
    await until(agent.metrics, (metrics) => metrics.chrony_up === 0);
    chronyd.process.signal('SIGCONT');
    await safeUntil(agent, ({ state }) => state === 'ok');
  });

  test.for([true, false])(
    'killing and restarting chronyd refuses nothing (drift file: %s)',
    async (driftFile, { rig }) => {
      const { agent, chronyd, servers } = await rig.host({ flags, driftFile });
      await agent.untilState('ok');
      await chronyd.process.stop('SIGKILL');
      await safeUntil(agent, ({ state }) => state === 'holdover');
      const polled = afterPolls(servers[0], 8);
      await Promise.all([chronyd.start(), safeUntil(agent, ({ state }) => state === 'ok' && polled())]);
    },
  );
});

describe.concurrent('with the real chronyd', () => {
  test('dead sources give holdover', async ({ rig }) => {
    const { agent, servers } = await rig.host({ sources: 2 });
    await agent.untilState('ok');
    for (const server of servers) server.silent = true;
    const health = await safeUntil(agent, ({ state, codes }) => state === 'holdover' && codes.includes('sources_lost'));
    expect(health.sampleAgeMs).toBeGreaterThan(3000);
    for (const server of servers) server.silent = false;
    await safeUntil(agent, ({ state }) => state === 'ok');
  });

  test.for([-30_000, 30_000])(
    'sources that all jump by %i ms are refused while tracking still reads 0',
    async (jumpMs, { rig }) => {
      const { agent, servers } = await rig.host({ sources: 3 });
      await agent.untilState('ok');
      await until(afterPolls(servers[0], 10));
      for (const server of servers) server.offsetMs = jumpMs;
      const health = await until(agent.health, ({ status }) => status === 503);
      expect(health).toMatchObject({ state: 'untrusted', codes: expect.arrayContaining(['correction_pending']) });
      expect(health.pendingStepMs).toBeCloseTo(jumpMs, -3);
      expect((await agent.metrics()).chrony_tracking_system_time_seconds).toBeCloseTo(0, 1);
      expect((await agent.health('?maxErrorMs=3600000')).status).toBe(503);
    },
  );

  test.for([4, 2])('one falseticker in %i refuses nothing', async (sources, { rig }) => {
    const { agent, servers } = await rig.host({ sources });
    await agent.untilState('ok');
    await until(afterPolls(servers[0], 10));
    servers.at(-1).offsetMs = 30_000;
    const polled = afterPolls(servers[0], 15);
    const health = await safeUntil(agent, polled);
    expect(health.state).toBe(sources === 4 ? 'ok' : 'holdover');
    expect((await agent.metrics())['clockwarden_sources{state="falseticker"}']).toBeGreaterThan(0);
  });

  test('restarting the agent refuses nothing, even with chronyd gone', async ({ rig }) => {
    const { agent, chronyd, startAnother } = await rig.host();
    const before = await agent.untilState('ok');
    await agent.stop();
    const second = await startAnother();
    const after = await second.health();
    expect(after).toMatchObject({ status: 200, state: 'ok' });
    expect(after.epoch).not.toBe(before.epoch);

    await second.stop('SIGKILL');
    await chronyd.process.stop();
    expect(await (await startAnother()).health()).toMatchObject({ status: 200, state: 'holdover' });
  });

  test('stopping chronyd, and then the agent, does not make a bad host good', async ({ rig }) => {
    const { agent, chronyd, startAnother } = await rig.host({ offsetMs: 5000, flags: ['--native', 'auto'] });
    await agent.untilState('untrusted');
    await chronyd.process.stop();
    const health = await until(agent.health, ({ codes }) => codes.includes('chrony_unreachable'));
    expect(health).toMatchObject({ status: 503, state: 'untrusted' });
    await agent.events();
    await agent.stop('SIGKILL');
    expect(await (await startAnother()).health()).toMatchObject({ status: 503, state: 'untrusted' });
  });

  test.for([
    ['never synchronised', [], 'not_synchronised'],
    ['on its local reference', ['local stratum 3'], 'local_reference'],
  ])('a chronyd that is %s is not ok, and has no offset', async ([, lines, code], { rig }) => {
    const servers = await rig.servers(1);
    servers[0].silent = true;
    const agent = await rig.agent((await rig.chronyd({ servers, lines })).flags);
    const health = await until(agent.health, ({ codes }) => codes.includes(code));
    expect(health).toMatchObject({ status: 503, state: 'unknown', offsetMs: null, errorBoundMs: null });
    const metrics = await agent.metrics();
    expect(metrics.chrony_up).toBe(1);
    expect(Object.keys(metrics).filter((name) => /^clockwarden_offset|last_sample/.test(name))).toEqual([]);
  });

  test('a chronyd that could not make its step is not believed when it reports 0', async ({ rig }) => {
    const { agent, chronyd, servers } = await rig.host({ lines: ['makestep 1 -1'] });
    await agent.untilState('ok');
    // So that it has seen none of the samples from before chronyd forgot the offset.
    agent.signal('SIGSTOP');
    servers[0].offsetMs = 30_000;
    await until(() => chronyd.process.stderr.includes('Could not step'));
    agent.signal('SIGCONT');
    // A lone source must say it twice.
    await agent.untilState('untrusted');
    const polled = afterPolls(servers[0], 3);
    const answers = [];
    await until(async () => answers.push(await agent.health()), polled);
    expect(answers.filter(({ status }) => status === 200)).toEqual([]);
  });

  test('a pause of the agent is no step', async ({ rig }) => {
    const { agent, servers } = await rig.host({ flags: ['--native', 'auto'] });
    const { epoch } = await agent.untilState('ok');
    agent.signal('SIGSTOP');
    await until(afterPolls(servers[0], 4));
    agent.signal('SIGCONT');
    expect((await safeUntil(agent, ({ state }) => state === 'ok')).epoch).toBe(epoch);
    expect(await agent.events()).toEqual([]);
  });

  test('auto keeps one chronyc running, and replaces it if it dies or hangs', async ({ rig }) => {
    const { agent, servers } = await rig.host();
    const chronycs = () =>
      childrenOf(agent.pid)
        .filter(({ name }) => name === 'chronyc')
        .map(({ pid }) => pid);
    await agent.untilState('ok');
    let [pid] = chronycs();
    await safeUntil(agent, afterPolls(servers[0], 2));
    expect(chronycs()).toEqual([pid]);
    for (const signal of ['SIGKILL', 'SIGSTOP']) {
      process.kill(pid, signal);
      // One look at the children: between two, the old one can end before the new one starts.
      let running = [];
      await safeUntil(agent, ({ state }) => {
        running = chronycs();
        return state === 'ok' && running.length === 1 && running[0] !== pid;
      });
      [pid] = running;
    }
  });

  test('auto speaks UDP where chronyc is not installed', async ({ rig }) => {
    const { agent } = await rig.host({ env: { PATH: rig.pathWith() } });
    expect(await agent.untilState('ok')).toMatchObject({ evidence: 'chrony' });
  });

  test('under cmdport 0 the reason names the fix, and the socket is one', async ({ rig }) => {
    const { agent, chronyd } = await rig.host({ lines: ['cmdport 0'] });
    const health = await agent.health();
    expect(health).toMatchObject({ status: 503, state: 'unknown' });
    expect(health.reasons[0]).toMatchObject({
      code: 'chrony_unreachable',
      message: expect.stringContaining('cmdport 0'),
    });
    expect((await agent.metrics())['clockwarden_config_risk{code="cmdport_closed"}']).toBe(1);
    await agent.stop();
    await (await rig.agent(['--chrony-address', `unix:${chronyd.socket}`])).untilState('ok');
  });

  test('the config is read again when chronyd restarts', async ({ rig }) => {
    const extra = rig.file('conf.d/extra.conf', '');
    const { agent, chronyd } = await rig.host({ lines: [`include ${extra}`] });
    const risk = async () => (await agent.metrics())['clockwarden_config_risk{code="slow_slew"}'];
    expect(await risk()).toBe(0);
    await chronyd.process.stop();
    rig.file('conf.d/extra.conf', 'maxslewrate 1000\n');
    await until(agent.metrics, (metrics) => metrics.chrony_up === 0);
    await chronyd.start();
    await until(risk, (value) => value === 1);
    expect(agent.logs().find((line) => line.finding?.code === 'slow_slew').msg).toContain('8.3 h');
  });
});
