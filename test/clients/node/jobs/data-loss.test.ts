import fc from 'fast-check';
import { Registry } from 'prom-client';
import { describe, expect, vi } from 'vitest';
import { Jobs, Locks } from '../../../../clients/node/index.ts';
import { blockingEntryAt, withLostRestored } from '../../../../clients/node/jobs/ledger.ts';
import { prometheusMetrics } from '../../../../clients/node/metrics.ts';
import { parseMetrics } from '../../../rig/agent.ts';
import { startRedis } from '../../../rig/redis.ts';
import { DURABLE_REDIS } from '../../../rig/stores.ts';
import { stubClock } from '../../../rig/stubs.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';

const SLOT = Date.parse('2026-01-01T03:00:00Z');
const KEY = 'clockwarden:v1:job:settle';
const never = () => expect.unreachable();
const warnings = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});

function clientOf(Client, redis) {
  const registry = new Registry();
  const client = new Client({ redis, clock: stubClock(), metrics: prometheusMetrics(registry), timeoutMs: 30_000 });
  const risks = async () =>
    Object.keys(parseMetrics(await registry.metrics())).flatMap((key) => /risk="(\w+)"/.exec(key)?.[1] ?? []);
  const once = (slot, work = () => {}, more = {}) => client.once({ job: 'settle', slot: SLOT + slot, ...more }, work);
  return { client, risks, once, use: () => (Client === Jobs ? once(0) : client.using('a', {}, () => {})) };
}

describe.for([Jobs, Locks])('%o', (Client) => {
  test.for([
    [
      ['maxmemory 100mb', 'maxmemory-policy volatile-lru', 'rename-command CONFIG ""'],
      ['evicts', 'no_append_only_file'],
    ],
    [['maxmemory-policy allkeys-lru'], ['no_append_only_file']],
    [['maxmemory 100mb', 'appendonly yes'], []],
    [['user default on nopass ~* &* +@all -@dangerous'], []],
  ])('on a Redis with %j reports %j, and warns once in a process', async ([lines, expected], { rig }) => {
    const { use, risks } = clientOf(Client, (await startRedis(rig, { lines })).admin);
    for (const _ of [1, 2, 3]) await use();
    expect(await risks()).toEqual(expected);
    for (const risk of expected) expect(warnings.mock.calls.filter(([, { code }]) => code === risk)).toHaveLength(1);
  });
});

test('a client that has seen a claim does not run its slot again, and puts it back for the others', async ({ rig }) => {
  const { admin } = await startRedis(rig, DURABLE_REDIS);
  const [runner, witness, newcomer] = [1, 2, 3].map(() => clientOf(Jobs, admin));
  for (const slot of [0, 1]) await runner.once(slot);
  await witness.once(1, never);
  expect(await witness.risks()).toEqual([]);
  await admin.flushall();
  expect(await witness.once(0, never)).toMatchObject({ claim: { state: 'succeeded' } });
  expect(await witness.risks()).toEqual(['data_lost']);
  expect(await newcomer.once(1, never)).toMatchObject({ outcome: 'already_claimed' });
  expect(await newcomer.once(2, () => admin.flushall())).toMatchObject({ token: 3, recorded: true });
  expect(await clientOf(Jobs, admin).client.claims('settle')).toMatchObject(Array(3).fill({ state: 'succeeded' }));
});

test('whatever earlier state the store falls back to, a client repeats no success and no token', async ({ rig }) => {
  const { admin } = await startRedis(rig, DURABLE_REDIS);
  const step = fc.record({ slot: fc.nat(4), fails: fc.boolean(), fallBackTo: fc.option(fc.nat(), { freq: 2 }) });
  let losses = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 16 }), async (steps) => {
    await admin.flushall();
    const [{ once }, states, tokens, successes] = [clientOf(Jobs, admin), [{ revision: 0, ledger: '' }], [], []];
    for (const { slot, fails, fallBackTo } of steps) {
      const work = ({ token }) => {
        tokens.push(token);
        if (fails) throw 'boom';
        successes.push(slot);
      };
      await once(slot, work, { retry: true }).catch((error) => expect(error).toBe('boom'));
      states.push(await admin.hgetall(KEY));
      if (fallBackTo !== null) losses += 1 + (await admin.hset(KEY, states[fallBackTo % states.length]));
    }
    expect(tokens).toEqual(tokens.map((_, index) => index + 1));
    expect(successes).toEqual([...new Set(steps.filter(({ fails }) => !fails).map(({ slot }) => slot))]);
  });
  await fc.assert(property, { seed: 13, numRuns: 40 });
  expect(losses).toBeGreaterThan(100);
});

test('calls that overlap are not taken for a loss', async ({ rig }) => {
  const { admin } = await startRedis(rig, DURABLE_REDIS);
  const [jobs, locks] = [clientOf(Jobs, admin), clientOf(Locks, admin)];
  await Promise.all(
    Array.from({ length: 30 }, (_, index) => [
      jobs.once(index % 9),
      locks.client.using(`{a}${index}`, {}, () => {}),
    ]).flat(),
  );
  expect([await jobs.risks(), await locks.risks()]).toEqual([[], []]);
});

test('a token that does not rise shows that a lock may have had two holders', async ({ rig }) => {
  const { admin } = await startRedis(rig, DURABLE_REDIS);
  const { use, risks } = clientOf(Locks, admin);
  await use();
  await admin.flushall();
  expect(await use()).toMatchObject({ token: 1 });
  await until(risks, (found) => found.join() === 'data_lost');
});

test('what is put back after a loss does not make a slot missed that has run since', () => {
  const entry = (slotMs, token) => ({ slotMs, token, state: 'succeeded', durationMs: 1, owner: { id: `${token}` } });
  const seen = { lastToken: 9, claimedThroughMs: 70, entries: [entry(90, 9)], missed: [{ fromMs: 20, toMs: 69 }] };
  // 20 has run and is dropped, and 65 has run.
  const stored = { lastToken: 9, claimedThroughMs: 60, entries: [entry(65, 8)], missed: [{ fromMs: 30, toMs: 60 }] };
  const ledger = withLostRestored(stored, seen);
  const isFree = (slotMs) => blockingEntryAt({ ...ledger, entries: [] }, slotMs, false) === undefined;
  expect([20, 30, 64, 65, 66, 70].filter(isFree)).toEqual([30, 64, 66]);
});
