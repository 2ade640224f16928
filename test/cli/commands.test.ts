import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { startAgent } from '../rig/agent.ts';
import { CLI, ROOT } from '../rig/root.ts';
import { test } from '../rig/test.ts';
import { until } from '../rig/until.ts';

const oneLine = (pattern) => ({
  status: 2,
  stdout: '',
  stderr: expect.stringMatching(new RegExp(`^clockwarden: .*${pattern.source}.*\\n$`)),
});

describe.concurrent('bad usage is one line with the cause and the fix', () => {
  test.for([
    [['--settle', '30'], /--settle "30": write a number and a unit/],
    [['--settle', '11m'], /choose from 0s to 10m/],
    [['--max-error=-1s'], /--max-error "-1s"/],
    [['--chrony-interval', '0'], /choose from 50ms to 1m/],
    [['--listen', '9723'], /HOST:PORT or unix:PATH/],
    [['--listen', 'example.com:1'], /give an IP address/],
    [['--listen', '127.0.0.1:70000'], /at most 65535/],
    [['--listen', `unix:/${'x'.repeat(120)}`], /choose a shorter one/],
    [['--listen', 'unix:FOLDER/empty.conf'], /a file that is no socket is in the way/],
    [['--listen', 'unix:FOLDER/none/a.sock'], /its folder is missing/],
    [['--state-dir', 'FOLDER/empty.conf'], /a file is in the way.*--state-dir/],
    [['--state-dir', '/proc/nowhere/state'], /--state-dir/],
    [['--chrony-address', 'unix:/x.sock', '--chrony-transport', 'udp'], /only chronyc can/],
    [['--chrony-config', 'FOLDER/none'], /no such file/],
    [['--journal-dir', 'FOLDER/none'], /no such folder/],
    [['--journal', 'yes'], /Allowed choices are on, off/],
    [['--tls-cert', 'FOLDER/empty.conf'], /give both/],
    [['--tls-cert', 'FOLDER/empty.conf', '--tls-key', 'FOLDER/empty.conf'], /give a PEM certificate/],
    [['--token-file', 'FOLDER/empty.conf'], /must hold one token/],
    [['--setle', '1s'], /Did you mean --settle/],
  ])('agent %j', async ([flags, pattern], { rig }) => {
    const args = ['agent', ...(await rig.isolation(...flags.map((flag) => flag.replace('FOLDER', rig.folder))))];
    expect(await rig.cli(args)).toEqual(oneLine(pattern));
  });

  test.for([
    [['stats'], /Did you mean status/],
    [['status', '--agent', 'ftp://127.0.0.1'], /http:\/\/HOST:PORT/],
    [['override', 'safe'], /always expires/],
    [['override', 'safe', '--for', '2d'], /choose from 1s to 24h/],
    [['override', 'maybe'], /safe, unsafe, off/],
    [['override', 'off', '--state-dir', '/nowhere'], /no agent is running on \/nowhere/],
    [['events', '--agent', 'unix:/nowhere'], /no agent answers at unix:\/nowhere/],
  ])('%j', async ([args, pattern], { rig }) => {
    expect(await rig.cli(args)).toEqual(oneLine(pattern));
  });

  test.for(['short', 'long'.repeat(30)])('a second agent on the same folder or port (%#)', async (name, { rig }) => {
    const folder = ['--state-dir', join(rig.folder, name)];
    const agent = await rig.agent(folder);
    const second = async (...flags) => rig.cli(['agent', ...(await rig.isolation(...flags))]);
    agent.signal('SIGSTOP');
    expect(await second(...folder)).toEqual(oneLine(/another agent is using/));
    agent.signal('SIGCONT');
    expect(await second('--listen', agent.url.replace('http://', ''))).toEqual(oneLine(/it is in use/));
    await agent.stop();
    expect(readdirSync(folder[1]).sort()).toEqual(['audit-000001.log', 'events.jsonl', 'state.json']);
  });
});

describe.concurrent('commands', () => {
  test('--version and --help', async ({ rig }) => {
    const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    expect(await rig.cli(['--version'])).toEqual({ status: 0, stdout: `${version}\n`, stderr: '' });
    expect(await rig.cli(['agent', '--help'])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('CLOCKWARDEN_MAX_ERROR'),
    });
  });

  test('each flag of agent is a variable, a flag wins, and the state goes to the XDG folder', async ({ rig }) => {
    const flags = (await rig.isolation()).slice(4);
    const env = {
      CLOCKWARDEN_LISTEN: `127.0.0.1:0, unix:${rig.folder}/a.sock`,
      CLOCKWARDEN_MAX_ERROR: '250ms',
      CLOCKWARDEN_JOURNAL: 'on',
      CLOCKWARDEN_TLS_CERT: '',
    };
    const agent = await startAgent([process.execPath, CLI, 'agent', ...flags], { env: rig.env(env) }, (handle) =>
      rig.defer(handle.stop),
    );
    const metrics = await agent.metrics();
    expect([
      agent.urls.length,
      metrics.clockwarden_max_error_seconds,
      metrics['clockwarden_collector_up{collector="journal"}'],
    ]).toEqual([2, 0.25, undefined]);
    expect(statSync(join(rig.folder, '.local/state/clockwarden')).mode & 0o777).toBe(0o700);
  });

  test('status and events, through a step and its hold-down', async ({ rig }) => {
    const clock = rig.fakeClock();
    const { agent } = await rig.host({ env: clock.env });
    const run = (...args) => rig.cli(args, { CLOCKWARDEN_URL: agent.url });
    expect(await run('status', '--wait', '1m')).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^SAFE +ok: .*\nClock +\S+ ms (ahead|behind), within /),
    });
    expect((await run('events')).stdout).toMatch(/verdict +the clock is safe \(ok\)\n$/);
    expect((await run('events', '--after', '99')).stdout).toBe('No events.\n');

    clock.step(-30_000);
    const refused = await run('status', '--wait', '300ms');
    expect(refused).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^NOT SAFE +settling: .*\nWhy +the clock was stepped back 30.0 s/),
    });
    expect(refused.stdout).toMatch(/^Wait +at least \S+ s more$/m);
    expect(JSON.parse((await run('status', '--json')).stdout)).toMatchObject({ version: 1, state: 'settling' });
    expect((await run('events')).stdout).toMatch(
      /^\d {2}\S+Z {2}step +the clock was stepped back 30.0 s, to \S+Z\n.*verdict +the clock is not safe/m,
    );
    expect(JSON.parse((await run('events', '--json', '--after', '0')).stdout)).toEqual({
      events: (await agent.get('/events')).body.events,
    });
    expect(await run('events', '--limit', 'all')).toEqual(oneLine(/limit must be/));
  });

  test('status is 1 with no agent, and --wait waits for one to come', async ({ rig }) => {
    const url = `unix:${rig.folder}/a.sock`;
    const absent = await rig.cli(['status', '--json', '--agent', url]);
    expect([absent.status, JSON.parse(absent.stdout).safe]).toEqual([1, false]);
    const [waited] = await Promise.all([
      rig.cli(['status', '--wait', '100s', '--agent', url]),
      rig.host({ flags: ['--listen', url] }),
    ]);
    expect(waited.status).toBe(0);
  });

  test('override finds the folder, shows in /healthz at once, outlives kill -9, and expires', async ({ rig }) => {
    const clock = rig.fakeClock();
    const first = await rig.agent([], clock);
    expect(await rig.cli(['override', 'safe', '--for', '1h', '--agent', first.url])).toMatchObject({
      status: 0,
      stderr: '',
    });
    expect(await first.health()).toMatchObject({ status: 200, state: 'override' });
    await first.stop('SIGKILL');

    const agent = await rig.agent([], clock);
    const override = (...args) => rig.cli(['override', ...args, '--state-dir', rig.stateDir]);
    expect(await agent.health()).toMatchObject({ status: 200, state: 'override' });
    expect(await override('off')).toMatchObject({ status: 0 });
    expect((await agent.health()).state).toBe('unknown');
    expect(await override('unsafe', '--for', '5s')).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^NOT SAFE +override/),
    });
    await until(agent.health, ({ state }) => state === 'unknown');

    await override('safe', '--for', '1h');
    clock.step(500);
    expect(await agent.health()).toMatchObject({ status: 503, state: 'settling' });
  });

  test('override fails on a frozen agent, which does not carry it out later', async ({ rig }) => {
    const agent = await rig.agent();
    agent.signal('SIGSTOP');
    expect(await rig.cli(['override', 'safe', '--for', '1h', '--state-dir', rig.stateDir])).toEqual(
      oneLine(/did not take the override/),
    );
    agent.signal('SIGCONT');
    await agent.events();
    expect((await agent.health()).state).toBe('unknown');
  });
});
