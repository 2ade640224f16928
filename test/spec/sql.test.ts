// The fixture has a row of each kind.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { Jobs, Locks } from '../../clients/node/index.ts';
import { DDL } from '../../clients/node/sql/dialect.ts';
import { ROOT } from '../rig/root.ts';
import { sqlDatabase } from '../rig/stores.ts';
import { stubClock } from '../rig/stubs.ts';
import { test } from '../rig/test.ts';

const ROWS = JSON.parse(readFileSync(join(ROOT, 'spec/fixtures/v1/sql/rows.json'), 'utf8'));
const SPEC = readFileSync(join(ROOT, 'spec/jobs-and-locks.md'), 'utf8');
const fixture = (kind, name) => JSON.parse(ROWS.find((row) => row.kind === kind && row.name === name).document);

test('the spec has the tables that are made', () => {
  for (const ddl of Object.values(DDL)) expect(SPEC).toContain(ddl);
});

describe.concurrent.for([
  ['PostgreSQL', DDL.postgres, '$1, $2, $3, $4'],
  ['MariaDB', DDL.mysql, '?, ?, ?, ?'],
])('version 1 in %s', ([kind, ddl, placeholders]) => {
  async function restored(rig) {
    const { pool, store } = await sqlDatabase(rig, kind);
    await pool.query(ddl);
    for (const row of ROWS) await pool.query(`INSERT INTO clockwarden_v1 VALUES (${placeholders})`, Object.values(row));
    const read = async (...key) => JSON.parse((await store.table.read(key)).text);
    return { read, options: { store, clock: stubClock(), timeoutMs: 30_000 } };
  }

  test('of a ledger goes on with its tokens, and is written back whole', async ({ rig }) => {
    const { read, options } = await restored(rig);
    const once = (slot) => new Jobs(options).once({ job: 'paused', slot: new Date(slot), retry: true }, () => {});
    expect(await once('2026-03-16T02:00Z')).toMatchObject({ claim: { state: 'succeeded', attempt: 1 } });
    expect(await once('2026-03-18T02:00Z')).toMatchObject({ outcome: 'ran', token: 4 });
    const before = fixture('job', 'paused');
    const entries = [before.entries[0], { ...before.entries[1], state: expect.any(String) }, expect.anything()];
    expect(await read('job', 'paused')).toEqual({ ...before, lastToken: 4, entries });
  });

  test("of a lock goes on with its tokens, and another host's watch does not shorten ours", async ({ rig }) => {
    const { read, options } = await restored(rig);
    const locks = new Locks(options);
    expect(await locks.using('lock:order:42', {}, () => {})).toMatchObject({ token: 2 });
    expect(await read('lock', 'lock:order:42')).toEqual({
      ...fixture('lock', 'lock:order:42'),
      token: 2,
      takenAtMs: expect.any(Number),
    });
    expect(await locks.acquire('disk')).toMatchObject({ reason: 'held' });
    expect(await locks.using('disk', { waitMs: 60_000 }, () => {})).toMatchObject({ token: 2 });
    expect(await read('watch', 'disk')).toMatchObject(fixture('watch', 'disk'));
  });
});
