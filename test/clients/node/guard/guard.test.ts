import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Registry } from 'prom-client';
import { describe, expect } from 'vitest';
import { bootId } from '../../../../base/boot-id.ts';
import { ClockGuard, ClockUnsafeError } from '../../../../clients/node/index.ts';
import { prometheusMetrics } from '../../../../clients/node/metrics.ts';
import { get } from '../../../rig/agent.ts';
import { guardedListener } from '../../../rig/guarded-listener.ts';
import { serve } from '../../../rig/monitoring.ts';
import { ROOT } from '../../../rig/root.ts';
import { stubAgent } from '../../../rig/stubs.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';
import { drive } from '../../../spec/driver.ts';
import { guardContract } from '../../../spec/guard-contract.ts';
import { responseOf } from '../../../spec/guard-scenarios.ts';

async function connect(rig, options) {
  const guard = await ClockGuard.connect({ pollMs: 20, timeoutMs: 20_000, ...options });
  rig.defer(() => guard.close());
  return guard;
}

const start = (rig, env) => drive(rig.start(process.execPath, [`${import.meta.dirname}/driver.mjs`], { env }));
guardContract('Node', start);

describe.concurrent('ClockGuard', () => {
  test('asks the real agent over TCP or a Unix socket, by its own limit', async ({ rig }) => {
    const { agent } = await rig.host({ offsetMs: 5000, flags: ['--listen', `unix:${rig.folder}/agent.sock`] });
    const { epoch } = await agent.untilState('untrusted');
    for (const url of [...agent.urls, `${agent.url}/healthz`]) {
      expect((await connect(rig, { url })).check()).toMatchObject({ safe: false, state: 'untrusted', epoch });
      expect((await connect(rig, { url, maxErrorMs: 60_000 })).check()).toMatchObject({ safe: true });
    }
  });

  test('monotonicNow counts a suspend, and no step', async ({ rig }) => {
    const guard = start(rig, {});
    await guard.ask('simulate', Date.now());
    const beforeMs = await guard.ask('monotonic');
    await guard.move(1000, 1000 + 60_000 - 30_000, 60_000);
    expect((await guard.ask('monotonic')) - beforeMs).toBeCloseTo(61_000, -1);
  });

  test('uses TLS and the token', async ({ rig }) => {
    const { url, cert } = await guardedListener(rig);
    const verdictWith = async (options) => (await connect(rig, { url, ...options })).check();
    expect(await verdictWith({ ca: readFileSync(cert), token: 's3cret\n' })).toMatchObject({ safe: true });
    expect(await verdictWith({ ca: readFileSync(cert) })).toMatchObject({
      safe: false,
      reasons: [{ message: 'the agent refused the token' }],
    });
    expect(await verdictWith({ token: 's3cret' })).toMatchObject({
      safe: false,
      reasons: [{ message: expect.stringContaining('CERT') }],
    });
  });

  test("does not believe another host's agent, which still answers whoever names no host", async ({ rig }) => {
    for (const [agentsBootId, verdict] of [
      [bootId(), { safe: true }],
      ['another', { safe: false, reasons: [{ message: expect.stringContaining('on another host') }] }],
    ]) {
      const { url, cert } = await guardedListener(rig, agentsBootId);
      const ca = readFileSync(cert);
      expect((await connect(rig, { url, ca, token: 's3cret', pollMs: undefined })).check()).toMatchObject(verdict);
      expect((await get(url, '/healthz', { ca, headers: { authorization: 'Bearer s3cret' } })).status).toBe(200);
    }
  });

  test('tells of changes, and untilSafe ends by safety, time or signal', async ({ rig }) => {
    const agent = await stubAgent(rig);
    const guard = await connect(rig, { url: agent.url });
    const changes = [];
    guard.on('change', ({ state }) => changes.push(state));
    agent.safe = false;
    await once(guard, 'change');
    await expect(guard.untilSafe({ timeoutMs: 30 })).rejects.toThrow(ClockUnsafeError);
    await expect(guard.untilSafe({ signal: AbortSignal.timeout(30) })).rejects.toMatchObject({ name: 'TimeoutError' });
    const waiting = guard.untilSafe();
    agent.safe = true;
    expect(await waiting).toMatchObject({ safe: true });
    expect(changes).toEqual(['untrusted', 'ok']);
  });

  test('in report-only mode counts what it would have refused', async ({ rig }) => {
    const registry = new Registry();
    const guard = await connect(rig, {
      url: `unix:${rig.folder}/none`,
      reportOnly: true,
      metrics: prometheusMetrics(registry),
    });
    expect([guard.check().safe, (await guard.untilSafe()).wouldRefuse, guard.refusals]).toEqual([true, true, 2]);
    expect(await registry.metrics()).toContain('clockwarden_guard_refusals_total{state="unknown",enforced="false"} 2');
  });

  test('refuses a real step at the very next check, and keeps no process alive, even in mid-request', async ({
    rig,
  }) => {
    let requests = 0;
    const address = await serve(
      rig,
      (_request, response) => ++requests === 1 && response.end(responseOf({ state: 'ok' }).body),
    );
    const script = `
      const guard = await (await import('clockwarden')).ClockGuard.connect({ url: '${address}', pollMs: 10, timeoutMs: 60000 });
      console.log(guard.check().state);
      for await (const _ of process.stdin) console.log(guard.check().reasons[0].code);`;
    const clock = rig.fakeClock();
    const child = rig.start(process.execPath, ['--input-type=module', '-e', script], { cwd: ROOT, env: clock.env });
    await until(() => child.stdout && requests === 2);
    clock.step(-30_000);
    child.child.stdin.end('\n');
    await until(() => child.child.exitCode !== null, undefined, { timeoutMs: 50_000 });
    expect([await child.exited, child.stdout, requests]).toEqual([0, 'ok\nstep_backward\n', 2]);
  });
});

test.for([
  [{ url: 'ftp://127.0.0.1' }, /url must be http/],
  [{ url: 'http://me:hunter2@127.0.0.1:1' }, /^(?!.*hunter2).*url must be/],
  [{ maxErrorMs: '100' }, /maxErrorMs must be a number/],
  [{ graceMs: Number.NaN }, /graceMs .* not NaN/],
  [{ whenUnknown: 'ignore' }, /whenUnknown must be "refuse" or "proceed"/],
  [{ reportOnly: 'false' }, /reportOnly must be true or false/],
  [{ token: 'two words' }, /token must be/],
  [{ maxError: 5 }, /no option maxError; it has .*maxErrorMs/],
])('the option %j throws at once', ([options, message]) => {
  expect(() => ClockGuard.connect(options)).toThrow(message);
});
