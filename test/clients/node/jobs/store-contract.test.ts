// What every store must do. jobs.test.ts runs claims on the same stores.
import { describe, expect } from 'vitest';
import { newOwner } from '../../../../clients/node/jobs/owner.ts';
import { update } from '../../../../clients/node/jobs/store.ts';
import { memoryStore } from '../../../../clients/node/testing.ts';
import { STORES as REAL_STORES, sqlDatabase } from '../../../rig/stores.ts';
import { test } from '../../../rig/test.ts';

const STORES = { ...REAL_STORES, MySQL: (rig) => sqlDatabase(rig, 'MySQL'), memory: () => ({ store: memoryStore() }) };

describe.concurrent.for(Object.keys(STORES))('the store in %s', (kind) => {
  test('begins empty, and takes a write only on its last revision', async ({ rig }) => {
    const { store } = await STORES[kind](rig);
    const document = store.ledgerOf('settle');
    expect([await store.jobNames(), await document.read()]).toEqual([[], { revision: 0, text: null }]);
    await document.propose(0, 'first');
    await document.propose(1, 'second');
    expect([await document.propose(0, 'stale'), await document.propose(1, 'stale')]).toEqual([false, false]);
    expect(await document.read()).toEqual({ revision: 2, text: 'second' });
  });

  test('loses no write of rivals that all come to it first', async ({ rig }) => {
    const { store } = await STORES[kind](rig);
    const names = [...'abcdefghijklmnopqrst'];
    const append = (name) =>
      update(store.ledgerOf('settle'), ({ text }) => (text?.includes(name) ? null : (text ?? '') + name));
    await Promise.all(names.map(append));
    expect([...(await store.ledgerOf('settle').read()).text].sort()).toEqual(names);
  });

  test('tells each of many writes that go out together whether it was taken', async ({ rig }) => {
    const { store } = await STORES[kind](rig);
    const names = Array.from({ length: 120 }, (_, index) => `job${index % 110}`);
    for (const name of new Set(names)) await store.ledgerOf(name).propose(0, 'first');
    const taken = await Promise.all(names.map((name, index) => store.ledgerOf(name).propose(1, String(index))));
    const texts = await Promise.all(names.map(async (name) => (await store.ledgerOf(name).read()).text));
    expect(texts.map((text) => names[text])).toEqual(names);
    // A folder is never sure.
    expect(taken).toEqual(texts.map((text, index) => kind !== 'folder' && text === String(index)));
  });

  test('keeps names apart, and any text whole', async ({ rig }) => {
    const { store } = await STORES[kind](rig);
    const names = [
      'settle',
      'Settle',
      'settle ',
      'séttle',
      '決済🕒',
      "'; --",
      '\\?',
      '$1',
      '*',
      '../x',
      'é'.repeat(32),
    ];
    const textOf = (name) => `${name}"'\\?🕒`.repeat(name === '*' ? 20_000 : 1);
    for (const name of names) await store.ledgerOf(name).propose(0, textOf(name));
    for (const name of names) expect(await store.ledgerOf(name).read()).toEqual({ revision: 1, text: textOf(name) });
    expect((await store.jobNames()).sort()).toEqual(names.sort());
  });

  test('shows an owner as alive from its claim, through its heartbeats, until it leaves', async ({ rig }) => {
    const document = (await STORES[kind](rig)).store.ledgerOf('settle');
    const owner = { ...newOwner(), pidSpace: 'another host' };
    async function isAlive() {
      const life = await document.lifeOf(owner);
      return typeof life === 'boolean' ? life : life.storeMs - (life.heartbeatMs ?? 0) < 30_000;
    }
    expect(await isAlive()).toBe(false);
    const signOfLife = await document.stayAlive(owner);
    expect(await isAlive()).toBe(true);
    await Promise.all([1, 2].map(() => signOfLife.heartbeat?.()));
    expect(await isAlive()).toBe(true);
    await signOfLife.end();
    expect(await isAlive()).toBe(false);
  });
});
