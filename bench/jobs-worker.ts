// One replica of `bench/jobs.ts`. Each job does nothing, and says when it ended.
import { createRequire } from 'node:module';
import { Jobs, postgresStore } from 'clockwarden';
import { Pool } from 'pg';
import { report, settings } from '../test/clients/node/faults/worker-side.ts';

const { side, url, count, dueMs, concurrency, isFirst } = settings;
const names = Array.from({ length: count }, (_, index) => `job${index}`);
const ends = [];
setInterval(() => ends.length > 0 && report('ended', { ends: ends.splice(0) }), 200);

if (side === 'clockwarden') {
  const store = postgresStore(new Pool({ connectionString: url }));
  const jobs = new Jobs({ store, concurrency, clock: { check: () => ({ safe: true }) } });
  const cron = `${new Date(dueMs).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
  for (const job of names) jobs.schedule({ job, cron, tz: 'UTC' }, () => ends.push([job, Date.now()]));
} else {
  const { PgBoss } = createRequire(settings.peerFolder)('pg-boss');
  const boss = await new PgBoss(url).start();
  if (isFirst) {
    await boss.createQueue('jobs');
    await boss.insert(
      'jobs',
      names.map((name) => ({ data: { name }, startAfter: new Date(dueMs) })),
    );
  }
  const best = { batchSize: count, pollingIntervalSeconds: 0.5, burstWhenBatchFull: true, localConcurrency: 5 };
  await boss.work('jobs', best, async (batch) => ends.push(...batch.map(({ data }) => [data.name, Date.now()])));
}
report('ready');
