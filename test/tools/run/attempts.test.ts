import { describe, expect } from 'vitest';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { outcome, SLOT, setUp } from './set-up.ts';

const failsUpTo = (attempt) => [
  '--shell',
  `echo $CLOCKWARDEN_ATTEMPT; test $CLOCKWARDEN_ATTEMPT -gt ${attempt} || exit 3`,
];

describe.concurrent('run --attempts', () => {
  test.for([
    [2, 0, { succeeded: 1, failed: 0 }],
    [3, 3, { succeeded: 0, failed: 1 }],
  ])('with %i failures of 3 exits %i', async ([failures, status, counts], { rig }) => {
    const { run, metrics } = await setUp(rig);
    const result = await run(['--attempts', '3', '--backoff', '100ms', '--textfile-dir', '.', ...failsUpTo(failures)]);
    expect(result).toMatchObject({ status, stdout: '1\n2\n3\n' });
    expect(result.stderr.match(/failed.*/g)).toEqual([
      ...['failed: exit 3; attempt 2 is due in 100 ms', 'failed: exit 3; attempt 3 is due in 200 ms'],
    ]);
    expect(metrics()).toMatchObject({
      ...{ [outcome('retrying')]: 2, [outcome('succeeded')]: counts.succeeded, [outcome('failed')]: counts.failed },
    });
  });

  test('frees its gate for the backoff, and another host makes the attempt if it is stopped', async ({ rig }) => {
    const { run, runAt, start, jobsAt, claims } = await setUp(rig);
    const args = ['--attempts', '2', '--backoff', '1h', '--gate', 'disk', ...failsUpTo(1)];
    const first = start(args);
    await until(() => first.stderr.includes('attempt 2 is due'));
    const other = await run(['--job', 'other', '--gate', 'disk', 'true']);
    expect([other.status, await first.stop()]).toEqual([0, 75]);
    const [{ retryAt }] = await claims();
    expect(await jobsAt(retryAt)).toMatchObject({ status: 0, stdout: expect.stringContaining('1 retrying') });
    expect(await run(args)).toMatchObject({ status: 75, stderr: expect.stringContaining(`next is due at ${retryAt}`) });
    const justBefore = new Date(Date.parse(retryAt) - 2000).toISOString();
    expect(await runAt(justBefore, args)).toMatchObject({ status: 0, stdout: '2\n' });
    expect(await claims()).toMatchObject([{ slot: SLOT, state: 'succeeded', attempt: 2 }]);
  });

  test("the next slot's start first makes an attempt that was left, and does not wait for its backoff", async ({
    rig,
  }) => {
    const { start, at } = await setUp(rig);
    const args = ['--schedule', '@every 6h', '--attempts', '3', '--backoff', '1h', '--shell'];
    const first = start([...args, 'false'], at('2026-03-10T07:00Z'));
    await until(() => first.stderr.includes('attempt 2 is due'));
    await first.stop('SIGKILL');
    const next = start([...args, 'echo $CLOCKWARDEN_SLOT $CLOCKWARDEN_ATTEMPT; false'], at('2026-03-10T12:00Z'));
    await until(() => next.stderr.includes('attempt 2 is due'));
    expect([await next.stop(), next.stdout]).toEqual([75, '2026-03-10T06:00:00.000Z 2\n2026-03-10T12:00:00.000Z 1\n']);
  });

  test('makes none with --report-only, and refuses a backoff with no attempts', async ({ rig }) => {
    const { run } = await setUp(rig);
    expect(await run(['--attempts', '3', '--report-only', ...failsUpTo(3)])).toMatchObject({
      status: 3,
      stdout: '1\n',
    });
    expect(await run(['--backoff', '1s', 'true'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('needs --attempts'),
    });
  });
});

test("the command gets the agent's token under a name of its own, and never a fencing token there", async ({ rig }) => {
  const { run } = await setUp(rig);
  const show = ['--shell', 'echo $CLOCKWARDEN_AGENT_TOKEN/$CLOCKWARDEN_TOKEN'];
  expect((await run(show, { env: { CLOCKWARDEN_TOKEN: 'secret' } })).stdout).toBe('secret/1\n');
  const env = { CLOCKWARDEN_TOKEN: '7', CLOCKWARDEN_JOB: 'outer' };
  expect((await run(['--job', 'inner', ...show], { env })).stdout).toBe('/1\n');
});
