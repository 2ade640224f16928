import { describe, expect, vi } from 'vitest';
import { ClockGuard, Jobs } from '../../../../clients/node/index.ts';
import { memoryStore, TestGuard } from '../../../../clients/node/testing.ts';
import { freeTcpPort } from '../../../rig/ports.ts';
import { STORES, sqlDatabase } from '../../../rig/stores.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';
import { setUp } from '../../../tools/run/set-up.ts';
import { workerOf } from '../faults/workers.ts';

const settle = { job: 'settle', slot: Date.parse('2026-03-10T03:00:00Z') };
const work = () => {};
const isoOf = (ms) => new Date(ms).toISOString();

describe.concurrent('with no agent', () => {
  test('a host that is 30 s ahead or rolled back starts nothing early, and nothing twice', async ({ rig }) => {
    const [{ url }, start] = [
      await sqlDatabase(rig, 'PostgreSQL'),
      workerOf(rig, 'test/clients/node/jobs/no-agent-worker.ts'),
    ];
    const [ahead, stepped] = [rig.fakeClock(), rig.fakeClock()];
    ahead.step(30_000);
    const workers = [ahead, stepped].map(({ env }) => start({ url }, env));
    const hasSaid = (worker, text) => worker.reports('error').some(({ message }) => message.includes(text));
    await until(() => hasSaid(workers[0], 'ahead, and the limit is 1.0 s') && workers[1].reports('ran').length >= 2);
    stepped.step(-30_000);
    await until(() => hasSaid(workers[1], 'behind, and the limit'));
    const ranBefore = workers[1].reports('ran').length;
    workers.push(start({ url }));
    await until(() => workers[2].reports('ran').length >= 2);

    const runs = workers.flatMap((worker) => worker.reports('ran'));
    expect(workers.slice(0, 2).map((worker) => worker.reports('ran').length)).toEqual([0, ranBefore]);
    expect([runs.filter(({ lateMs }) => lateMs < 0), new Set(runs.map(({ slotMs }) => slotMs)).size]).toEqual([
      ...[[], runs.length],
    ]);
  });

  test.for(['Redis', 'PgBouncer', 'MariaDB'])('the library and run ask %s for the time', async (kind, { rig }) => {
    const { where, flags } = await STORES[kind](rig);
    expect(await new Jobs(where).once({ ...settle, waitMs: 60_000 }, work)).toMatchObject({ outcome: 'ran' });
    const { run, at, agent } = await setUp(rig, [...flags, '--clock', 'store']);
    const early = await run(['--max-defer', '3s', 'echo', 'paid'], { env: at(isoOf(Date.now() + 30_000)) });
    expect(early).toMatchObject({ status: 75, stdout: '', stderr: expect.stringMatching(/is \d\d\.\d s ahead/) });
    expect([await run(['echo', 'paid']), agent.asked]).toMatchObject([{ status: 0, stdout: 'paid\n' }, 0]);
  });

  test('a store that is down is no verdict on the clock, and one that is mended is seen at once', async () => {
    let timeMs = () => Promise.reject(new Error('down'));
    const store = { ...memoryStore(), timeMs: () => timeMs() };
    const jobs = new Jobs({ store, maxErrorMs: 10_000 });
    expect(await jobs.once(settle, work)).toMatchObject({ outcome: 'deferred', reason: 'store_unavailable' });
    timeMs = async () => Date.now() + 20_000;
    expect(await jobs.once(settle, work)).toMatchObject({ verdict: { reasons: [{ code: 'witness_disagrees' }] } });
    timeMs = async () => Date.now() + 5000;
    expect(await jobs.once(settle, work)).toMatchObject({ outcome: 'ran' });
  });

  test('a folder cannot stand in for the agent', async ({ rig }) => {
    expect(() => new Jobs({ stateDir: rig.stateDir })).toThrow(/a folder has no clock/);
    expect(() => new Jobs({ store: memoryStore(), clock: null })).toThrow(/clock must be a ClockGuard/);
    expect(() => new Jobs({ store: memoryStore(), clock: new TestGuard(), maxErrorMs: 5 })).toThrow(/to the guard/);
    const refused = await (await setUp(rig)).run(['--clock', 'store', 'true']);
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('--clock store needs --store') });
  });
});

test('a step is held down for, though the store has stepped with this host', async ({ rig }) => {
  vi.useFakeTimers({ toFake: ['Date', 'hrtime'] });
  rig.defer(() => vi.useRealTimers());
  const jobs = new Jobs({ store: memoryStore() });
  const next = { ...settle, slot: settle.slot + 1000 };
  await jobs.once(settle, work);
  vi.setSystemTime(Date.now() - 30_000);
  expect(await jobs.once(next, work)).toMatchObject({ verdict: { reasons: [{ code: 'step_backward' }] } });
  vi.advanceTimersByTime(59_000);
  expect(await jobs.once(next, work)).toMatchObject({ verdict: { state: 'settling' } });
  vi.advanceTimersByTime(1001);
  expect(await jobs.once(next, work)).toMatchObject({ outcome: 'ran' });
});

test('a schedule that has slept for long is held down from the step', async ({ rig }) => {
  vi.useFakeTimers({ toFake: ['Date', 'hrtime', 'setTimeout', 'clearTimeout'], now: settle.slot });
  rig.defer(() => vi.useRealTimers());
  const [slots, onError] = [[], () => {}];
  const { stop } = new Jobs({ store: memoryStore() }).schedule({ job: 'a', every: '1d', onError }, ({ slot }) =>
    slots.push(slot),
  );
  rig.defer(stop);
  await vi.advanceTimersByTimeAsync(120_000);
  vi.setSystemTime(Date.now() + 86_400_000);
  await vi.advanceTimersByTimeAsync(28_000);
  expect(slots).toEqual([]);
  await vi.advanceTimersByTimeAsync(4000);
  expect(slots).toEqual([new Date('2026-03-11T00:00Z')]);
});

test('a slow answer is not taken for a host that is ahead', async ({ rig }) => {
  vi.useFakeTimers({ toFake: ['Date', 'hrtime'] });
  rig.defer(() => vi.useRealTimers());
  let slowAnswers = 3;
  const timeMs = async () => [Date.now(), slowAnswers-- > 0 && vi.advanceTimersByTime(1200)][0];
  const jobs = new Jobs({ store: { ...memoryStore(), timeMs } });
  expect(await jobs.once(settle, work)).toMatchObject({ reason: 'store_unavailable' });
  expect(await jobs.once(settle, work)).toMatchObject({ outcome: 'ran' });
});

test('what expects an agent and finds none names both ways out, and does not fall back', async ({ rig }) => {
  const url = `http://127.0.0.1:${await freeTcpPort()}`;
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const clock = await ClockGuard.connect({ url });
  rig.defer(() => [clock.close(), warn.mockRestore()]);
  new Jobs({ store: memoryStore(), clock: new TestGuard() });
  const jobs = new Jobs({ store: memoryStore(), clock });
  expect(warn.mock.calls).toEqual([
    [expect.stringMatching(/install the agent.*leave out the option clock/), 'ClockwardenWarning'],
  ]);
  expect(await jobs.once(settle, work)).toMatchObject({ reason: 'clock_unsafe' });
  const { status, stderr } = await rig.cli([
    ...['run', '--job', 'a', '--schedule', '@daily', '--agent', url, '--max-defer', '1s', '--', 'true'],
  ]);
  expect([status, stderr.split('\n')[0]]).toEqual([
    75,
    expect.stringMatching(/waiting.*install the agent.*--clock store/),
  ]);
});
