import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { freeTcpPort } from '../../rig/ports.ts';
import { isRunning, runProcess } from '../../rig/process.ts';
import { startCluster, startLink, startRedis, startSentinel } from '../../rig/redis.ts';
import { CLI } from '../../rig/root.ts';
import { STORES } from '../../rig/stores.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { oneLine, outcome, pidsOf, SCHEDULE, SLOT, setUp } from './set-up.ts';

describe.concurrent.for(Object.keys(STORES))('run, with claims in %s', (kind) => {
  test('of three at once, one runs and the others exit 0 with one line', async ({ rig }) => {
    const { run, claims } = await setUp(rig, (await STORES[kind](rig)).flags);
    const results = await Promise.all(
      [1, 2, 3].map(() => run(['--shell', 'echo $CLOCKWARDEN_JOB $CLOCKWARDEN_SLOT $CLOCKWARDEN_TOKEN'])),
    );
    const skipped = { status: 0, stdout: '', stderr: oneLine(/skipped: already claimed/) };
    expect(results.sort((a, b) => b.stdout.length - a.stdout.length)).toEqual([
      { status: 0, stdout: `settle ${SLOT} 1\n`, stderr: '' },
      skipped,
      skipped,
    ]);
    expect(await claims()).toMatchObject([{ slot: SLOT, state: 'succeeded', result: 'exit 0' }]);
  });

  test('when run itself is killed, its command goes too, and the claim shows as abandoned until it is retried', async ({
    rig,
  }) => {
    const { run, start, claims, metrics } = await setUp(rig, (await STORES[kind](rig)).flags);
    const running = start(['--shell', 'sleep 600 & echo $$ $!; wait']);
    const pids = await pidsOf(running);
    expect((await run(['--retry', SLOT, '--', 'echo'])).stderr).toContain('(running)');
    await running.stop('SIGKILL');
    await until(() => !pids.some(isRunning));
    expect((await run(['--list'])).stdout).toMatch(/^SLOT +STATE.*\n2026-01-01T03:00:00.000Z +abandoned +1 /);
    expect(await run(['--', 'echo'])).toEqual({ status: 0, stdout: '', stderr: oneLine(/\(abandoned\)/) });

    await run(['--schedule', '2026-01-02 03:00 UTC', '--textfile-dir', rig.folder, '--', 'true']);
    expect(metrics()).toMatchObject({ [outcome('abandoned')]: 1, [outcome('succeeded')]: 1 });
    expect(await run(['--retry', '2026-01-01T04:00+01:00', '--shell', 'echo $CLOCKWARDEN_ATTEMPT'])).toMatchObject({
      status: 0,
      stdout: '2\n',
    });
    expect((await claims()).map(({ state }) => state)).toEqual(['succeeded', 'succeeded']);
  });

  test('a gate lets one job in at a time, for longer than its TTL, and one that gives up has claimed nothing', async ({
    rig,
  }) => {
    const { run, start, claims } = await setUp(rig, (await STORES[kind](rig)).flags);
    const gate = ['--gate', 'heavy', '--gate-ttl', '3s'];
    const first = start([...gate, '--job', 'first', '--shell', 'echo $CLOCKWARDEN_TOKEN; read -r _; touch first-done']);
    await pidsOf(first);
    expect(await run([...gate, '--job', 'first', '--', 'echo'])).toEqual({
      status: 0,
      stdout: '',
      stderr: oneLine(/already claimed/),
    });
    expect(await run([...gate, '--max-defer', '4s', '--', 'echo'])).toMatchObject({
      status: 75,
      stdout: '',
      stderr: expect.stringContaining('gave up: heavy is held'),
    });
    expect(await claims()).toEqual([]);
    const second = start([...gate, '--shell', 'ls first-done; echo $CLOCKWARDEN_TOKEN']);
    await until(() => second.stderr.includes('waiting up to 15.0 min'));
    first.child.stdin.end('\n');
    expect([await first.exited, await second.exited, first.stdout, second.stdout]).toEqual([
      0,
      0,
      '1\n',
      'first-done\n2\n',
    ]);
  });
});

describe.concurrent('run', () => {
  test('passes on input, output, arguments and exit status, and records the run', async ({ rig }) => {
    const { run, claims, metrics } = await setUp(rig);
    const args = ['--textfile-dir', rig.folder, '--', 'sh', '-c', 'cat; echo "$1" >&2; exit 3', 'sh', '--job $x'];
    expect(await run(args, { input: 'in' })).toEqual({ status: 3, stdout: 'in', stderr: '--job $x\n' });
    expect(await claims()).toMatchObject([{ state: 'failed', result: 'exit 3', durationMs: expect.any(Number) }]);
    expect(metrics()).toMatchObject({
      [outcome('failed')]: 1,
      'clockwarden_job_last_exit_status{job_name="settle"}': 3,
    });
    const input = readFileSync(join(rig.folder, 'clockwarden-settle.prom'));
    expect(await runProcess(rig.program('promtool'), ['check', 'metrics'], { input })).toMatchObject({ status: 0 });
    expect(await run(['--retry', SLOT, '--', 'no-such-program'])).toMatchObject({
      status: 127,
      stderr: oneLine(/could not start/),
    });
  });

  test('passes on signals', async ({ rig }) => {
    const running = (await setUp(rig)).start([
      '--shell',
      'trap "echo usr1" USR1; echo $$; while :; do sleep 0.1; done',
    ]);
    await pidsOf(running);
    running.signal('SIGUSR1');
    await until(() => running.stdout.includes('usr1'));
    expect(await running.stop('SIGTERM')).toBe(143);
  });

  test('keeps the gate and the claim until the whole group has ended, though a signal has ended the shell', async ({
    rig,
  }) => {
    const { start, run, claims } = await setUp(rig);
    rig.file(
      'job.sh',
      'trap "until [ -e finish ]; do sleep 0.05; done; exit" TERM; echo $PPID; while :; do sleep 0.05; done',
    );
    const running = start(['--gate', 'heavy', '--shell', 'sh job.sh && echo more']);
    const [shell] = await pidsOf(running);
    running.signal('SIGTERM');
    await until(() => !isRunning(shell));
    expect(await run(['--job', 'other', '--gate', 'heavy', '--max-defer', '0s', '--', 'echo'])).toMatchObject({
      status: 75,
    });
    expect(await claims()).toMatchObject([{ state: 'running' }]);
    rig.file('finish', '');
    expect(await running.exited).toBe(143);
  });

  test('a signal while it waits is a run given up, and is recorded', async ({ rig }) => {
    const { start, agent, metrics } = await setUp(rig);
    agent.safe = false;
    const waiting = start(['--textfile-dir', rig.folder, '--', 'echo']);
    await until(() => waiting.stderr.includes('waiting'));
    expect([await waiting.stop('SIGTERM'), waiting.stdout, metrics()[outcome('gave_up')]]).toEqual([75, '', 1]);
  });

  test('a slot that was worked out on a clock far behind is not run once the clock is right', async ({ rig }) => {
    const [{ start, agent, claims }, clock] = [await setUp(rig), rig.fakeClock()];
    clock.step(-400 * 86_400_000);
    agent.safe = false;
    const behind = start(['--schedule', 'daily', '--', 'echo'], clock.env);
    await until(() => behind.stderr.includes('waiting'));
    clock.step(400 * 86_400_000);
    agent.safe = true;
    expect([await behind.exited, behind.stdout, await claims()]).toEqual([75, '', []]);
    expect(behind.stderr).toContain('the clock was behind when this began');
  });

  test('--retry refuses a store that does not know the job, and a slot that it cannot check', async ({ rig }) => {
    const { run, agent } = await setUp(rig);
    expect(await run(['--retry', SLOT, '--', 'echo'])).toEqual({
      status: 2,
      stdout: '',
      stderr: oneLine(/no claims in the default store/),
    });
    expect(await run(['--', '/etc/passwd/x'])).toMatchObject({
      status: 126,
      stderr: oneLine(/could not start \(ENOTDIR\)/),
    });
    const retry = (slot) =>
      rig.cli(['run', '--job', 'settle', '--agent', agent.url, '--retry', slot, '--', '/bin/echo']);
    expect(await retry('2026-01-01T03:00+01:00')).toEqual({
      status: 2,
      stdout: '',
      stderr: oneLine(/that slot has no claim/),
    });
    expect(await retry(SLOT)).toMatchObject({ status: 0, stdout: '\n' });
  });

  test('follows a Sentinel failover away from a master that has frozen', async ({ rig }) => {
    const { master, sentinel } = await startSentinel(rig);
    const { start, agent } = await setUp(rig, ['--redis', `redis+sentinel://127.0.0.1:${sentinel.port}/main`]);
    agent.safe = false;
    const waiting = start(['--', 'echo']);
    await until(() => waiting.stderr.includes('waiting'));
    master.process.signal('SIGSTOP');
    agent.safe = true;
    expect([await waiting.exited, waiting.stdout]).toEqual([0, '\n']);
  });

  test('wraps a real crontab line, with cd, && and a redirect', async ({ rig }) => {
    const { agent } = await setUp(rig);
    mkdirSync(join(rig.folder, 'app'));
    const run = (job) => `${process.execPath} ${CLI} run --job ${job} --schedule '${SCHEDULE}' --agent ${agent.url}`;
    const lines = {
      'app/whole.log': `${run('a')} --shell 'cd ~/app && echo export >>whole.log && echo upload >>whole.log 2>&1'`,
      'chained.log': `${run('b')} --skipped-exit 99 -- echo export >>chained.log && echo upload >>chained.log`,
    };
    for (const [log, line] of Object.entries(lines)) {
      for (const _host of [1, 2])
        await runProcess('/bin/sh', ['-c', line], { cwd: rig.folder, env: { HOME: rig.folder } });
      expect(readFileSync(join(rig.folder, log), 'utf8')).toBe('export\nupload\n');
    }
  });

  test('waits for a safe clock, gives up with 75, or only reports', async ({ rig }) => {
    const { run, start, agent, claims, metrics } = await setUp(rig, ['--textfile-dir', rig.folder]);
    agent.safe = false;
    expect(await run(['--max-defer', '0s', '--', 'echo'])).toEqual({
      status: 75,
      stdout: '',
      stderr: oneLine(/gave up: the clock is not safe .*a step is coming/),
    });
    expect(await run(['--report-only', '--', 'echo', 'ran'])).toEqual({
      status: 0,
      stdout: 'ran\n',
      stderr: oneLine(/report only: would have waited/),
    });
    expect([await claims(), metrics()]).toMatchObject([
      [],
      { [outcome('gave_up')]: 1, 'clockwarden_job_would_refuse_total{job_name="settle"}': 1 },
    ]);

    const waiting = start(['--', 'echo', 'ran']);
    await until(() => waiting.stderr.includes('waiting'));
    agent.safe = true;
    expect([await waiting.exited, waiting.stdout]).toEqual([0, 'ran\n']);
    expect(await run(['--report-only', '--', 'echo', 'ran'])).toMatchObject({
      stdout: 'ran\n',
      stderr: oneLine(/would have skipped/),
    });
    agent.safe = false;
    expect(await run(['--', 'echo'])).toEqual({ status: 0, stdout: '', stderr: oneLine(/already claimed/) });
  });

  test('a start that is early waits for its slot, even with no --max-defer', async ({ rig }) => {
    const [{ run }, clock] = [await setUp(rig), rig.fakeClock()];
    clock.step(Date.parse(SLOT) - 4000 - Date.now());
    const { stdout } = await run(['--max-defer', '0s', '--', 'date', '+%s'], clock);
    expect(stdout * 1e3).toBeGreaterThanOrEqual(Date.parse(SLOT));
  });

  test("a host that has jumped a day ahead does not take tomorrow's slot", async ({ rig }) => {
    const [{ start, agent, claims }, clock] = [await setUp(rig), rig.fakeClock()];
    clock.step(86_400_000);
    agent.safe = false;
    const ahead = start(['--schedule', 'hourly', '--max-defer', '3s', '--', 'echo'], clock.env);
    await until(() => ahead.stderr.includes('waiting'));
    clock.step(-86_400_000);
    agent.safe = true;
    expect([await ahead.exited, ahead.stdout, await claims()]).toEqual([75, '', []]);
  });

  test("on a lost lease the command's whole group is stopped, even if it ignores SIGTERM", async ({ rig }) => {
    const server = await startRedis(rig);
    const link = await startLink(rig, server);
    const { start, metrics } = await setUp(rig, ['--redis', link.url, '--textfile-dir', rig.folder]);
    const running = start([
      '--gate',
      'heavy',
      '--gate-ttl',
      '3s',
      '--shell',
      '(trap "" TERM; sleep 600) & trap "exit 0" TERM; echo $$ $!; wait',
    ]);
    const pids = await pidsOf(running);
    link.cut();
    await until(() => !pids.some(isRunning));
    link.cut(false);
    expect([await running.exited, running.stderr]).toEqual([
      1,
      expect.stringContaining('the lease on heavy was lost, so the command was stopped'),
    ]);
    expect(metrics()[outcome('lease_lost')]).toBe(1);
  });

  test('takes the Redis URL from a file or the environment, and shows no password', async ({ rig }) => {
    const { port } = await startRedis(rig, { lines: ['requirepass hunter2/@', 'appendonly yes'] });
    const { run } = await setUp(rig);
    const url = (password, at = port) => `redis://:${password}@127.0.0.1:${at}/2`;
    expect(
      await run(['--redis-file', rig.file('url', `\ufeff${url('hunter2%2F%40')}\r\n`), '--', 'echo']),
    ).toMatchObject({ status: 0, stdout: '\n' });
    expect((await run(['--', 'echo'], { env: { CLOCKWARDEN_REDIS: url('hunter2/@') } })).stderr).toContain(
      'already claimed',
    );
    const failures = [
      [['--redis', url('hunter2/@').replace(/2$/, '99')], 2, /DB index is out of range/],
      [['--redis', url('hunter2x')], 2, /WRONGPASS/],
      [['--redis', url('hunter2', await freeTcpPort())], 75, /Redis is unavailable: .*ECONNREFUSED/],
      [['--redis', url('hunter2', 'port')], 2, /cannot be read; write it as/],
      [[`--rediss=${url('hunter2')}`], 2, /unknown option/],
    ];
    for (const [flags, status, message] of failures) {
      const result = await run([...flags, '--max-defer', '0s', '--', 'echo']);
      expect(result).toEqual({ status, stdout: '', stderr: oneLine(message) });
      expect(result.stderr).not.toContain('hunter2');
    }
  });

  test('works on Sentinel and on Cluster, and "locks" lists its gate there', async ({ rig }) => {
    const [{ sentinel }, nodes] = await Promise.all([startSentinel(rig), startCluster(rig)]);
    for (const url of [
      `redis+sentinel://127.0.0.1:${sentinel.port}/main`,
      `redis+cluster://127.0.0.1:${nodes[0].port}`,
    ]) {
      const list = `${process.execPath} ${CLI} locks --redis ${url}`;
      const { stdout } = await (await setUp(rig)).run(['--redis', url, '--gate', 'heavy', '--shell', list]);
      expect(stdout).toMatch(/^LOCK +HOLDER +HOLDS +TIME LEFT\nheavy +\S+:\d+ +1 +\S+ s\n$/);
    }
    expect(await rig.cli(['locks', '--redis', nodes[0].url])).toMatchObject({
      status: 2,
      stderr: oneLine(/redis\+cluster/),
    });
  });

  test.for([
    [[], /give the command after --/],
    [['--shell', 'a', '--', 'b'], /not both/],
    [['--schedule', '0 0 30 2 *', '--', 'touch', 'ran'], /names no time that has come/],
    [['--schedule', 'daily', '--tz', 'Berlin', '--', 'touch', 'ran'], /is no time zone/],
    [['--retry', '2026-01-01T03:00', '--', 'touch', 'ran'], /write it as "run --list" does/],
    [['--retry', '2026-01-01T03:01Z', '--', 'touch', 'ran'], /not a time of --schedule/],
    [['--skipped-exit', '256', '--', 'touch', 'ran'], /0 to 255/],
    [['--state-dir', '/dev/null/x', '--', 'touch', 'ran'], /check --state-dir/],
    [['--state-dir', 'x', '--redis', 'redis://127.0.0.1:1', '--', 'touch', 'ran'], /not both/],
    [['--textfile-dir', 'none', '--', 'touch', 'ran'], /cannot write there/],
  ])('refuses %j', async ([args, message], { rig }) => {
    expect(await (await setUp(rig)).run(args)).toEqual({ status: 2, stdout: '', stderr: oneLine(message) });
    expect(existsSync(join(rig.folder, 'ran'))).toBe(false);
  });
});

test('"locks" scans past other keys, and text from Redis stays text', async ({ rig }) => {
  const { admin, url } = await startRedis(rig, { lines: ['rename-command KEYS ""'] });
  const batch = admin
    .pipeline()
    .set('string', 1)
    .hset('user:1', 'age', 30)
    .hset('session', 'a', 1, 'b', 2)
    .expire('session', 600);
  for (let order = 0; order < 2500; order++)
    batch.hset(`lock:order:${order}`, 'owner\x1b[2J', 2).expire(`lock:order:${order}`, 600);
  await batch.exec();
  expect(JSON.parse((await rig.cli(['locks', '--redis', url, '--json'])).stdout).locks).toHaveLength(2500);
  expect((await rig.cli(['locks', '--redis', url, '--match', '*:7'])).stdout).toMatch(
    /\nlock:order:7 +owner \[2J +2 +\S+ min\n$/,
  );
  expect(await rig.cli(['locks', '--redis', `redis://127.0.0.1:${await freeTcpPort()}`])).toMatchObject({
    status: 2,
    stderr: oneLine(/ECONNREFUSED/),
  });
});
