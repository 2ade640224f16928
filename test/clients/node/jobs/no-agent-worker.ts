// A replica with no agent.
import { Jobs, postgresStore } from 'clockwarden';
import { Pool } from 'pg';
import { report, settings } from '../faults/worker-side.ts';

const pool = new Pool({ connectionString: settings.url });
const onError = ({ message }) => report('error', { message });
new Jobs({ store: postgresStore(pool) }).schedule({ job: 'settle', every: '1s', onError }, async ({ slot }) => {
  const { rows } = await pool.query('SELECT clock_timestamp() AS now');
  report('ran', { slotMs: +slot, lateMs: rows[0].now - slot });
});
