import { once } from 'node:events';
import { get } from 'node:http';
import { connect } from 'node:net';
import { describe, expect } from 'vitest';
import { listen } from '../../../../agent/outputs/http/listener.ts';
import { parseAddress } from '../../../../base/address.ts';
import { test } from '../../../rig/test.ts';
import { until } from '../../../rig/until.ts';
import { healthyHost } from '../../verdict/simulated-host.ts';

async function watch(rig, url) {
  const [response] = await once(
    get(url).on('error', () => {}),
    'response',
  );
  rig.defer(() => response.destroy());
  let text = '';
  response.setEncoding('utf8').on('data', (chunk) => {
    text += chunk;
  });
  const heard = () =>
    [...text.matchAll(/^id: (\d+)\ndata: (.*)\n\n/gm)].map(([, id, data]) => ({ id: Number(id), ...JSON.parse(data) }));
  return {
    response,
    heard,
    untilLast: (fits) =>
      until(
        () => heard().at(-1),
        (last) => last && fits(last),
      ),
  };
}

/** A listener whose verdict the test sets. Nothing ticks, so all that it sends is news. */
async function steered(rig) {
  let [health, tell] = [healthyHost().engine.health(), () => {}];
  const onUpdate = (listener) => {
    tell = listener;
  };
  const { url, close } = await listen(
    parseAddress('127.0.0.1:0'),
    null,
    Promise.resolve({ health: () => health, onUpdate }),
  );
  rig.defer(close);
  const set = (fields, isObserved = true) => {
    health = { ...health, ...fields };
    if (isObserved) tell();
    return new Promise(setImmediate);
  };
  return { url, set };
}

describe.concurrent('/watch', () => {
  test("gives the answer at once, at a step and as a heartbeat, by each reader's own limit", async ({ rig }) => {
    const clock = rig.fakeClock();
    const { agent } = await rig.host({ env: clock.env });
    await agent.untilState('ok');
    const [usual, strict] = [
      await watch(rig, `${agent.url}/watch`),
      await watch(rig, `${agent.url}/watch?maxErrorMs=0.001`),
    ];
    expect(usual.response.headers).toMatchObject({ 'content-type': 'text/event-stream', 'cache-control': 'no-store' });
    // Longer than the 5 s that a connection may stay idle.
    expect(await usual.untilLast(({ id }) => id > 7000)).toMatchObject({ state: 'ok' });
    expect(Object.keys(usual.heard()[0])).toEqual(['id', ...Object.keys((await agent.get('/healthz')).body)]);
    expect(strict.heard()[0]).toMatchObject({ safe: false, state: 'untrusted' });
    clock.step(-30_000);
    expect(await usual.untilLast(({ safe }) => !safe)).toMatchObject({ state: 'settling' });
    expect(await agent.get('/watch?maxError=5')).toMatchObject({ status: 400 });
    expect(await agent.get('/watch', { method: 'HEAD' })).toMatchObject({ status: 200, text: '' });
    expect(await agent.stop()).toBe(0);
  });

  test('sends each kind of news, and nothing for an answer that has only aged', async ({ rig }) => {
    const { url, set } = await steered(rig);
    await set({ errorBoundMs: 5 });
    const { heard, untilLast } = await watch(rig, `${url}/watch`);
    const news = [
      { errorBoundMs: 7 },
      { errorBoundMs: null },
      { epoch: 'b:1' },
      { reasons: [{ code: 'sources_disagree' }] },
      { state: 'override' },
      { safe: false },
    ];
    for (const [index, fields] of news.entries()) {
      await set({ sampleAgeMs: -1 });
      await set({ ...fields, sampleAgeMs: index });
    }
    await untilLast(({ safe }) => !safe);
    // On a machine that stalls, a heartbeat may come between them.
    const sent = heard().filter(
      ({ id, sampleAgeMs }, index, all) => index > 0 && (sampleAgeMs >= 0 || id - all[index - 1].id < 2000),
    );
    expect(sent.map(({ sampleAgeMs }) => sampleAgeMs)).toEqual([...news.keys()]);
  });

  test('tells of the end of a hold-down with no tick', async ({ rig }) => {
    const { url, set } = await steered(rig);
    await set({ safe: false, state: 'settling', retryAfterMs: 50 });
    const { untilLast } = await watch(rig, `${url}/watch`);
    await set({ safe: true, state: 'ok', retryAfterMs: null }, false);
    expect(await untilLast(({ safe }) => safe)).toMatchObject({ state: 'ok' });
  });

  test('drops a reader that has stalled, and keeps one that reads', async ({ rig }) => {
    const { url, set } = await steered(rig);
    const stalled = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
    stalled.write('GET /watch HTTP/1.1\r\nhost: a\r\n\r\n');
    await once(stalled, 'readable');
    const [reader] = await once(get(`${url}/watch`), 'response');
    rig.defer(() => reader.destroy());
    const reasons = [{ code: 'fast_slew', message: 'x'.repeat(8000) }];
    // 40 MB, which is more than the kernel's buffers hold.
    for (let epoch = 0; epoch < 5000; epoch++) await Promise.all([once(reader, 'data'), set({ epoch, reasons })]);
    let bytes = 0;
    stalled.on('data', ({ length }) => {
      bytes += length;
    });
    await until(() => stalled.destroyed);
    expect([bytes < 20e6, reader.destroyed]).toEqual([true, false]);
  });
});
