import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { CollectorStatus } from '../../../agent/collector-status.ts';
import { EventLog, MAX_EVENTS } from '../../../agent/store/event-log.ts';
import { formatSnapshot, parseSnapshot } from '../../../agent/store/snapshot.ts';
import { StateFolder } from '../../../agent/store/state-folder.ts';
import { check, checkParser, damaged, expectFinite } from '../../rig/fuzz.ts';
import { ROOT } from '../../rig/root.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { healthyHost } from '../verdict/simulated-host.ts';

const host = healthyHost();
host.step(-30_000);
const [STEP] = host.events();
const event = (id, kind = 'step') => ({ ...STEP, id, kind });
const snapshot = () => ({ ...host.snapshot(), timeline: { ...host.snapshot().timeline, nextEventId: 1e6 } });

async function open(rig) {
  mkdirSync(rig.stateDir, { recursive: true });
  const [status, warnings] = [new CollectorStatus('store'), []];
  const store = new StateFolder(rig.stateDir, status, (warning) => warnings.push(warning));
  const saved = await store.load();
  const add = (...events) => {
    for (const one of events) store.events.record(one);
    return store.save(snapshot);
  };
  return { store, status, warnings, saved, add, ids: () => store.events.all.map(({ id }) => id) };
}

test('state and events come back as they were saved, with the last revision of each event', async ({ rig }) => {
  const first = await open(rig);
  await first.add(event(1), event(2));
  await first.add({ ...event(1), cause: 'chronyd' });
  await first.add();
  const { saved, store, warnings } = await open(rig);
  const { runId, jumps, links, kernel, running, ...kept } = snapshot().verdict;
  expect(saved).toEqual(JSON.parse(JSON.stringify({ ...snapshot(), version: 3, verdict: kept, unwrittenEvents: [] })));
  expect(store.events.all).toEqual([{ ...event(1), cause: 'chronyd' }, event(2)]);
  expect(warnings).toEqual([]);
});

test('an append that a crash cut short loses nothing, and is no damage', async ({ rig }) => {
  const first = await open(rig);
  await first.add(event(1));
  await first.add(event(2));
  const path = join(rig.stateDir, 'events.jsonl');
  writeFileSync(path, readFileSync(path).subarray(0, -40));
  const second = await open(rig);
  await second.add(event(3));
  await second.add();
  expect([(await open(rig)).ids(), second.warnings]).toEqual([[1, 2, 3], []]);
});

test.for([
  ['state.json', () => '', /not the JSON that was written/],
  ['state.json', (text) => text.slice(0, 200), /not the JSON that was written/],
  ['state.json', (text) => text.replace('"version":3', '"version":9'), /format version 9/],
  ['state.json', (text) => text.replace('"agreed"', '"agree"'), /field verdict.agreed/],
  ['events.jsonl', (text) => text.replace('\n', '\n\0\0\0\n'), /at line 2/],
  ['events.jsonl', (text) => text.replace('"version":1', '"version":2'), /format version 2/],
])('a damaged %s is set aside as it is, and the events are kept (%#)', async ([name, spoil, why], { rig }) => {
  const first = await open(rig);
  await first.add(event(1), event(2));
  await first.add();
  const spoilt = spoil(readFileSync(join(rig.stateDir, name), 'utf8'));
  writeFileSync(join(rig.stateDir, name), spoilt);

  const second = await open(rig);
  await second.add(event(3));
  const aside = readdirSync(rig.stateDir).filter((file) => file.startsWith(`${name}.damaged-`));
  expect(aside.map((file) => readFileSync(join(rig.stateDir, file), 'utf8'))).toEqual([spoilt]);
  expect([second.warnings, second.store.damage]).toEqual(Array(2).fill([expect.stringMatching(why)]));
  expect((await open(rig)).ids()).toEqual([1, 2, 3]);
});

test('a write that fails is reported, and made up for by the next', async ({ rig }) => {
  const { add, status } = await open(rig);
  await add(event(1));
  mkdirSync(join(rig.stateDir, 'state.json.tmp'));
  await add(event(2));
  expect([status.up, status.fault.message]).toEqual([false, expect.stringContaining('EISDIR')]);
  rmSync(join(rig.stateDir, 'state.json.tmp'), { recursive: true });
  await add();
  await add();
  expect([status.up, (await open(rig)).ids()]).toEqual([true, [1, 2]]);
});

test('on a disk that takes nothing, a restart keeps the hold-down and the ids, and damage is shown', async ({
  rig,
}) => {
  const [clock, runtime] = [rig.fakeClock(), rig.path('run')];
  const { agent, startAnother } = await rig.host({ env: { ...clock.env, RUNTIME_DIRECTORY: runtime } });
  await agent.stop();
  writeFileSync(join(rig.stateDir, 'state.json'), '{"vers');
  mkdirSync(join(rig.stateDir, 'state.json.tmp'));

  const second = await startAnother();
  expect((await rig.cli(['status', '--agent', second.url])).stdout).toMatch(/state.json was damaged/);
  clock.step(-30_000);
  const [step] = await second.events('step');
  expect(JSON.stringify((await second.get('/livez')).body.problems)).toMatch(/a reboot would lose.*was damaged/);
  second.signal('SIGKILL');
  await second.stop();

  const third = await startAnother();
  expect((await third.health()).state).toBe('settling');
  clock.step(5000);
  expect((await third.events('step')).map(({ id }) => Math.sign(id - step.id))).toEqual([0, 1]);
  rmSync(join(rig.stateDir, 'state.json.tmp'), { recursive: true });
  await until(() => readdirSync(runtime).length === 0);
});

test('a spare copy is never put in a folder that others can write', async ({ rig }) => {
  const runtime = rig.path('run');
  mkdirSync(runtime);
  chmodSync(runtime, 0o777);
  mkdirSync(join(rig.stateDir, 'state.json.tmp'), { recursive: true });
  const agent = await rig.agent([], { env: { RUNTIME_DIRECTORY: runtime } });
  expect((await agent.get('/livez')).body.problems[0].message).toContain('a restart would lose');
  expect(readdirSync(runtime)).toEqual([]);
});

test('events are bounded in memory and on disk, and routine ones and verdicts go before an old step', async ({
  rig,
}) => {
  const { add, ids } = await open(rig);
  await add(event(1));
  for (let batch = 0; batch < 45; batch++) {
    await add(
      ...Array.from({ length: 1000 }, (_, index) =>
        event(2 + batch * 1000 + index, batch % 2 ? 'verdict' : 'source_lost'),
      ),
    );
  }
  expect(ids().length).toBeLessThanOrEqual(MAX_EVENTS);
  expect([ids()[0], ids().at(-1)]).toEqual([1, 45_001]);
  expect(statSync(join(rig.stateDir, 'events.jsonl')).size).toBeLessThan(
    2.1 * MAX_EVENTS * JSON.stringify(STEP).length,
  );
  expect((await open(rig)).ids()).toEqual(expect.arrayContaining(ids().slice(-100)));
});

test('a page is the events after an id or, without one, the newest', () => {
  const log = new EventLog('');
  for (const id of [2, 3, 5, 8]) log.record(event(id));
  const page = (after, limit) => log.page(after, limit).map(({ id }) => id);
  expect([page(0, 2), page(3, 9), page(4, 1), page(8, 9), page(null, 2)]).toEqual([[2, 3], [5, 8], [5], [], [5, 8]]);
});

test('a damaged state file is refused, or has finite numbers', () => {
  const good = Buffer.from(formatSnapshot(snapshot(), [STEP]));
  checkParser(good, (bytes) => parseSnapshot(String(bytes)));
});

test('a damaged events file gives whole events in order, and keeps those on the lines that were not hit', () => {
  const good = readFileSync(join(ROOT, 'test/fixtures/events.jsonl'));
  const goodLines = String(good).split('\n').slice(1, -1);
  check(
    fc.property(damaged(good), (bytes) => {
      const log = new EventLog('unused');
      log.load(String(bytes));
      expectFinite(log.all);
      const ids = log.all.map(({ id }) => id);
      expect(ids).toEqual([...new Set(ids)].sort((a, b) => a - b));
      const unhit = String(bytes)
        .split('\n')
        .slice(1, -1)
        .filter((line) => goodLines.includes(line));
      expect(ids).toEqual(expect.arrayContaining(unhit.map((line) => JSON.parse(line).id)));
    }),
  );
});
