import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { isLocal, parseAddress } from '../../../../base/address.ts';
import { get } from '../../../rig/agent.ts';
import { guardedListener } from '../../../rig/guarded-listener.ts';
import { createJournal } from '../../../rig/journal.ts';
import { childrenOf, isRunning } from '../../../rig/process.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';

describe.concurrent('the agent', () => {
  test('refuses a bad query, an unknown route and any write, each with its reason', async ({ rig }) => {
    const agent = await rig.agent();
    const queries = ['', 'abc', '-1', '0', 'Infinity', '1e99', '0x10', '5&maxErrorMs=6'].map(
      (value) => `/healthz?maxErrorMs=${value}`,
    );
    for (const path of [
      ...queries,
      '/healthz?maxerrorms=5',
      '/events?after=-1',
      '/events?limit=0',
      '/events?limit=10001',
      '/events?after=1.5',
    ]) {
      expect({ path, ...(await agent.get(path)) }).toMatchObject({
        path,
        status: 400,
        body: { error: expect.stringMatching(/maxErrorMs|after|limit/) },
      });
    }
    expect(await agent.get('/health')).toMatchObject({
      status: 404,
      body: { error: expect.stringContaining('/healthz') },
    });
    expect(await agent.get('/healthz', { method: 'POST' })).toMatchObject({
      status: 405,
      headers: { allow: 'GET, HEAD' },
    });
    expect(await agent.get('/healthz', { method: 'HEAD' })).toMatchObject({ status: 503, text: '' });
    expect(await agent.get('/livez')).toMatchObject({ status: 200, body: { alive: true, stateDir: rig.stateDir } });
  });

  test('serves a Unix socket to every user, and takes it back after kill -9', async ({ rig }) => {
    const path = join(rig.folder, 'agent.sock');
    await (await rig.agent(['--listen', `unix:${path}`])).stop('SIGKILL');
    const agent = await rig.agent(['--listen', `unix:${path}`]);
    expect(statSync(path).mode & 0o666).toBe(0o666);
    expect((await get(`unix:${path}`, '/healthz')).body.epoch).toBe((await agent.health()).epoch);
    await agent.stop();
    expect(existsSync(path)).toBe(false);
  });

  test("logs chrony's tracking once and each change of state, and no request", async ({ rig }) => {
    const { agent, chronyd } = await rig.host();
    await agent.untilState('ok');
    await chronyd.process.stop();
    await agent.untilState('holdover');
    await agent.get('/nowhere');
    await agent.stop();
    expect(agent.logs().filter((line) => line.tracking)).toHaveLength(1);
    expect(
      agent
        .logs()
        .flatMap((line) => line.health?.state ?? [])
        .slice(-2),
    ).toEqual(['ok', 'holdover']);
    expect(agent.stdout).not.toMatch(/nowhere|"req/);
    expect(agent.stderr).toBe('');
  });

  test('stops on SIGTERM with status 0, and leaves no child', async ({ rig }) => {
    const { agent, chronyd } = await rig.host({ flags: [...(await createJournal(rig)).flags, '--native', 'auto'] });
    chronyd.process.signal('SIGSTOP');
    const children = await until(
      () => childrenOf(agent.pid),
      (found) => ['chronyc', 'journalctl'].every((wanted) => found.some(({ name }) => name === wanted)),
    );
    expect(await agent.stop()).toBe(0);
    expect(children.filter(({ pid }) => isRunning(pid))).toEqual([]);
  });

  test('goes on answering when its log is closed', async ({ rig }) => {
    const clock = rig.fakeClock();
    const agent = await rig.agent([], clock);
    agent.child.stdout.destroy();
    for (const ms of [-500, 500]) {
      clock.step(ms);
      expect((await agent.health()).state).toBe('settling');
    }
    expect(await agent.stop()).toBe(0);
  });
});

test.for([
  ['127.0.0.1:1', true],
  ['127.8.8.8:1', true],
  ['localhost:1', true],
  ['[::1]:1', true],
  ['[::ffff:127.0.0.1]:1', true],
  ['unix:/run/a.sock', true],
  ['0.0.0.0:1', false],
  ['[::]:1', false],
  ['10.0.0.1:1', false],
])('only this host can reach %s: %s', ([address, local]) => {
  expect(isLocal(parseAddress(address))).toBe(local);
});

test('a listener that leaves loopback needs TLS and the token, and names no path of the host', async ({ rig }) => {
  const { url, cert, key, tokenFile } = await guardedListener(rig);
  const ask = (path, authorization) =>
    get(url, path, { ca: readFileSync(cert), headers: authorization && { authorization } });
  for (const wrong of [undefined, 'Bearer s3cre', 'Bearer ', 'Basic s3cret'])
    expect((await ask('/healthz', wrong)).status).toBe(401);
  expect((await ask('/livez', 'Bearer s3cret')).body).toEqual({ alive: true, stateDir: null, problems: [] });
  expect((await ask('/', undefined)).status).toBe(401);
  expect((await ask('/', 'Bearer s3cret')).text).toMatch(/^(?!.*secret).*web1/s);
  await expect(get(url.replace('https', 'http'), '/healthz')).rejects.toThrow();
  const status = ['status', '--agent', url, '--ca-file', cert];
  expect(await rig.cli([...status, '--token-file', tokenFile])).toMatchObject({ status: 0 });
  expect(await rig.cli(status)).toMatchObject({ status: 2, stderr: expect.stringContaining('--token-file') });

  const agent = await rig.agent(['--tls-cert', cert, '--tls-key', key, '--token-file', tokenFile]);
  expect((await agent.get('/livez')).status).toBe(200);
});
