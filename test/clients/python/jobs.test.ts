import { describe, expect } from 'vitest';
import { Jobs } from '../../../clients/node/index.ts';
import { ROOT } from '../../rig/root.ts';
import { SQL_KINDS, sqlDatabase } from '../../rig/stores.ts';
import { test } from '../../rig/test.ts';
import { expectPytestToPass } from './pytest.ts';
import { readyPython } from './setup.ts';

const SAFE = { check: () => ({ safe: true }) };

describe.concurrent('Jobs in Python', () => {
  test.for(SQL_KINDS)('passes its own tests on %s', async (kind, { rig }) =>
    expectPytestToPass(rig, 'jobs', { STORE_URL: (await sqlDatabase(rig, kind)).url }),
  );

  test('shares its claims with Node and the command', async ({ rig }) => {
    const { url, where, flags } = await sqlDatabase(rig, 'PostgreSQL');
    const [jobs, job] = [new Jobs({ ...where, clock: SAFE, timeoutMs: 60_000 }), 'é☃'];
    const slots = [1, 2, 3].map((day) => Date.UTC(2026, 2, day));
    await jobs.once({ job, slot: slots[1] }, () => {});
    const racer = rig.start(readyPython(), [`${ROOT}test/clients/python/racer.py`, url, job, ...slots]);
    expect([await racer.exited, racer.stdout]).toEqual([0, `ran ${slots[0]} 2\nran ${slots[2]} 3\n`]);
    expect(await jobs.once({ job, slot: slots[2] }, () => {})).toMatchObject({
      outcome: 'already_claimed',
      claim: { state: 'succeeded', pid: racer.pid, token: 3 },
    });
    expect((await rig.cli(['run', '--job', job, '--list', ...flags])).stdout.match(/succeeded/g)).toHaveLength(3);
  });
});
