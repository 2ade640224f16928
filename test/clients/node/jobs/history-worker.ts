// One replica, at the default settings. Each job writes its effect to the database that has its claims.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Jobs, postgresStore } from 'clockwarden';
import { Pool } from 'pg';
import { report, settings } from '../faults/worker-side.ts';

const pool = new Pool({ connectionString: settings.url, application_name: 'replica' }).on('error', () => {});
const jobs = new Jobs({
  store: postgresStore(pool),
  clock: { check: () => ({ safe: !existsSync(settings.unsafeIf) }) },
});

for (const options of settings.jobs) {
  jobs.schedule({ ...options, onError() {} }, async ({ slot, attempt, connection = pool }) => {
    await connection.query('INSERT INTO effects VALUES ($1, $2)', [options.job, slot.toISOString()]);
    report('ran', { job: options.job, slot });
    // So that faults also fall between the effect and the result.
    await sleep(150);
    if (attempt < options.attempts) throw new Error('not yet');
  });
}
