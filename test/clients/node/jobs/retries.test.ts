// A run that is taken for dead, and what a retry may do beside it.
import { describe, expect, vi } from 'vitest';
import { instant } from '../../../../base/instant.ts';
import { Jobs } from '../../../../clients/node/index.ts';
import { startHeartbeat } from '../../../../clients/node/jobs/heartbeat.ts';
import { ioRedis, startLink, startRedis } from '../../../rig/redis.ts';
import { changeUrl, connectSql, startMariaDb, startPostgres } from '../../../rig/sql.ts';
import { stubClock } from '../../../rig/stubs.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';

const hurried = vi.hoisted(() => new Set());
vi.mock('../../../../clients/node/jobs/heartbeat-watch.ts', async (original) => {
  const watch = await original();
  const aheadMs = new Map();
  function judged(entry, life, at) {
    if (!hurried.has(entry.owner.id)) return watch.judged(entry, life, at);
    return Array.from({ length: 21 }, () => {
      aheadMs.set(entry.owner.id, (aheadMs.get(entry.owner.id) ?? 0) + 3000);
      return watch.judged(entry, life, at + aheadMs.get(entry.owner.id));
    }).at(-1);
  }
  return { ...watch, judged };
});

const SLOT = Date.parse('2026-01-01T03:00:00Z');
const never = () => expect.unreachable();
const options = { job: 'settle', slot: SLOT };
const retry = { ...options, retry: true };

const inSql = (start) => async (rig, clock) => {
  const server = await start(rig, { clock });
  const url = await server.newDatabase();
  return [server, ({ port }) => ({ store: connectSql(rig, changeUrl(url, { port })).store })];
};
const SERVERS = {
  Redis: async (rig, clock) => [await startRedis(rig, { clock }), ({ url }) => ({ redis: ioRedis(rig, url) })],
  PostgreSQL: inSql(startPostgres),
  MariaDB: inSql(startMariaDb),
};

/** A first run that goes on until the test ends it, behind a link that the test can cut. */
async function setUp(rig, kind) {
  const [serverClock, clock] = [rig.fakeClock(), stubClock()];
  const [server, where] = await SERVERS[kind](rig, serverClock);
  const link = await startLink(rig, server);
  const [holder, jobs] = [link, server].map((place) => new Jobs({ ...where(place), clock, timeoutMs: 30_000 }));
  const first = {};
  first.result = holder.once(options, (run) => new Promise((end) => Object.assign(first, { run, end })));
  await until(() => first.run);
  async function loseContact() {
    link.cut();
    // A heartbeat that was on its way may land after a step.
    await until(async () => serverClock.step(62_000) ?? (await jobs.claims('settle'))[0].state === 'abandoned');
  }
  /** From now on, each look at the first run counts as a minute of watching. */
  const hurryWatch = () => void hurried.add(first.run.owner);
  return { jobs, clock, serverClock, link, first, loseContact, hurryWatch };
}

describe.concurrent.for(Object.keys(SERVERS))('in %s', (kind) => {
  test('the success of a run that a retry has replaced is kept', async ({ rig }) => {
    const { jobs, link, first, loseContact, hurryWatch } = await setUp(rig, kind);
    expect(first.run.signal.aborted).toBe(false);
    await loseContact();
    let second = null;
    const fail = (run) => {
      second = run;
      throw new Error('boom');
    };
    hurryWatch();
    await expect(jobs.once(retry, fail)).rejects.toThrow('boom');
    expect([second.slotToken - first.run.slotToken, second.owner === first.run.owner]).toEqual([1, false]);
    link.cut(false);
    first.end('paid');
    expect(await first.result).toEqual({ outcome: 'ran', value: 'paid', token: 1, recorded: true, superseded: true });
    expect(await jobs.claims('settle')).toMatchObject([
      { state: 'failed', attempt: 2, earlierAttempts: [{ state: 'succeeded', attempt: 1 }] },
    ]);
    expect(await jobs.once(retry, never)).toMatchObject({ claim: { state: 'succeeded', attempt: 1 } });
  });

  test("after a step back on the store's host, a run that is cut off is reported, and holds up no slot", async ({
    rig,
  }) => {
    const { jobs, serverClock, link, hurryWatch } = await setUp(rig, kind);
    link.cut();
    await until(async () => serverClock.step(-3600_000) ?? (await jobs.claims('settle'))[0].state === 'abandoned');
    const work = vi.fn();
    rig.defer(jobs.schedule({ job: 'settle', cron: '* * * * * *', tz: 'UTC', onError() {} }, work).stop);
    hurryWatch();
    await until(() => work.mock.calls.length);
    expect((await jobs.claims('settle'))[0]).toMatchObject({ state: 'abandoned' });
  });

  test("a step on the store's host lets neither a retry nor the next slot overlap a run", async ({ rig }) => {
    const { jobs, serverClock, first } = await setUp(rig, kind);
    const work = vi.fn();
    const next = jobs.schedule({ job: 'settle', cron: '* * * * * *', tz: 'UTC', onError() {} }, work);
    rig.defer(next.stop);
    serverClock.step(3600_000);
    expect(await jobs.once(retry, never)).toMatchObject({ claim: { state: 'running' } });
    expect(work).not.toHaveBeenCalled();
    first.end();
    await until(() => work.mock.calls.length);
    expect(await first.result).toEqual({ outcome: 'ran', token: 1, recorded: true });
  });
});

test.concurrent('a retry that watches a heartbeat does not run if the clock has gone bad, or its signal has aborted', async ({
  rig,
}) => {
  const { jobs, clock, loseContact } = await setUp(rig, 'Redis');
  await loseContact();
  const waiting = jobs.once(retry, never);
  clock.safe = false;
  expect(await waiting).toMatchObject({ outcome: 'deferred', reason: 'clock_unsafe' });
  clock.safe = true;
  await expect(jobs.once({ ...retry, signal: AbortSignal.timeout(200) }, never)).rejects.toMatchObject({
    name: 'TimeoutError',
  });
  expect(await jobs.claims('settle')).toMatchObject([{ state: 'abandoned', attempt: 1 }]);
});

test.concurrent('a claim that lands as the clock goes bad, or as the signal aborts, is taken back', async ({ rig }) => {
  const [link, clock, stopping] = [await startLink(rig, await startRedis(rig)), stubClock(), new AbortController()];
  const jobs = new Jobs({ redis: ioRedis(rig, link.url), clock, timeoutMs: 30_000 });
  await expect(jobs.once(options, () => Promise.reject(new Error('boom')))).rejects.toThrow('boom');
  const before = await jobs.claims('settle');
  link.onRequest = (bytes) => bytes.includes('"running"') && Object.assign(clock, { safe: false });
  expect(await jobs.once(retry, never)).toMatchObject({ reason: 'clock_unsafe' });
  clock.safe = true;
  link.onRequest = (bytes) => bytes.includes('"running"') && stopping.abort();
  await expect(jobs.once({ ...retry, signal: stopping.signal }, never)).rejects.toMatchObject({ name: 'AbortError' });
  await until(async () => expect(await jobs.claims('settle')).toEqual(before) ?? true);
});

test('after a pause of the process, the signal has aborted before any timer runs', () => {
  const heartbeat = startHeartbeat('settle', { async heartbeat() {}, async end() {} });
  const signal = heartbeat.signalFrom(instant());
  expect(signal.aborted).toBe(false);
  const [seconds, nanoseconds] = process.hrtime();
  const paused = vi.spyOn(process, 'hrtime').mockReturnValue([seconds + 49, nanoseconds]);
  try {
    expect(() => signal.throwIfAborted()).toThrow(/could not be renewed/);
  } finally {
    paused.mockRestore();
    heartbeat.stop();
  }
});

test('a heartbeat that is on its way is answered before the owner leaves', async () => {
  const [answers, end] = [[], vi.fn()];
  const heartbeat = startHeartbeat('settle', { heartbeat: () => new Promise((answer) => answers.push(answer)), end });
  await until(() => answers.length);
  const stopping = heartbeat.stop();
  await new Promise(setImmediate);
  expect(end).not.toHaveBeenCalled();
  for (const answer of answers) answer();
  await stopping;
  expect(end).toHaveBeenCalledOnce();
});
