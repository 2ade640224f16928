// A BullMQ worker that takes no new job while the clock is unsafe.
import { Worker } from 'bullmq';
import { ClockGuard } from 'clockwarden';
import { Redis } from 'ioredis';

const clock = await ClockGuard.connect({ settleMs: Number(process.env.LONGEST_LEASE_MS ?? 30_000) });
const connection = new Redis(process.env.REDIS_URL ?? 'redis://127.0.0.1:6379', { maxRetriesPerRequest: null });

const worker = new Worker(
  'orders',
  async (job) => {
    // A fetch that was already out when the worker paused can still bring a job.
    await clock.untilSafe();
    console.log(`processed ${job.name}`);
  },
  { connection, autorun: false },
);

await clock.untilSafe();
void worker.run();

clock.on('change', async ({ safe }) => {
  if (safe === !worker.isPaused()) return;
  // Jobs that are running go on, and their locks are still renewed.
  if (safe) await worker.resume();
  else await worker.pause(true);
  console.log(safe ? 'resumed' : 'paused');
});
console.log('started');
