// croner fires a slot again after a rollback, and once on each host. The claim makes that one run.
import { ClockGuard, Jobs } from 'clockwarden';
import { Cron } from 'croner';
import { Redis } from 'ioredis';

const PERIOD_MS = 2000;

const clock = await ClockGuard.connect({ settleMs: Number(process.env.LONGEST_LEASE_MS ?? 30_000) });
const jobs = new Jobs({ redis: new Redis(process.env.REDIS_URL ?? 'redis://127.0.0.1:6379'), clock });

new Cron('*/2 * * * * *', async () => {
  // The instant that this firing stands for. Date.now() itself would differ on each host.
  const slot = Math.round(Date.now() / PERIOD_MS) * PERIOD_MS;
  const result = await jobs.once({ job: 'settle', slot, waitMs: 60_000 }, () => console.log(`settling ${slot}`));
  if (result.outcome !== 'ran') console.log(`${result.outcome} ${slot}`);
});
