import { once } from 'node:events';
import { createServer } from 'node:http';
import { type Address, formatAddress } from '../../base/address.ts';
import { errorCode, UsageError } from '../../base/errors.ts';
import { type Family, renderer, type Series, seconds, single } from '../../base/metric-family.ts';
import { STORE_RISK_METRIC } from '../../clients/node/store-risks.ts';
import { type JobStatus, PROBLEMS } from './status.ts';
import type { Survey } from './survey.ts';

/** Null if the store could not be read. */
type Reading = Survey | null;

const byJob = (
  name: string,
  help: string,
  labels: string[],
  read: (status: JobStatus) => Series[],
): Family<Reading> => ({
  name,
  help,
  labels: ['job_name', ...labels],
  read: (survey) =>
    (survey?.jobs ?? []).flatMap((status) =>
      read(status).map(([value, ...more]): Series => [value, status.job, ...more]),
    ),
});
const timestamp = (slot: string | null): Series[] => [[slot === null ? null : seconds(Date.parse(slot))]];

export const JOBS_FAMILIES: readonly Family<Reading>[] = [
  single('clockwarden_jobs_store_up', '1 if the store could be read.', (survey) => Number(survey !== null)),
  single('clockwarden_jobs_read_timestamp_seconds', 'When that was last tried.', () => seconds(Date.now())),
  byJob(
    'clockwarden_job_problem_slots',
    'Slots that are missed, failed, abandoned or overdue.',
    ['problem'],
    (status) =>
      status.error
        ? []
        : PROBLEMS.map((problem) => [
            status[problem].length + (problem === 'missed' ? (status.dropped ?? 0) : 0),
            problem,
          ]),
  ),
  byJob('clockwarden_job_unreadable', "1 if the job's claims are damaged, or of a newer format.", [], ({ error }) => [
    [Number(error !== null)],
  ]),
  byJob('clockwarden_job_last_success_timestamp_seconds', 'The newest slot that has succeeded.', [], (status) =>
    timestamp(status.lastSuccess),
  ),
  byJob('clockwarden_job_next_slot_timestamp_seconds', 'The next slot.', [], (status) => timestamp(status.nextSlot)),
  { ...STORE_RISK_METRIC, labels: ['risk'], read: (survey) => (survey?.risks ?? []).map((risk) => [1, risk]) },
];

export const renderJobs = (reading: Reading): Promise<string> => renderer(JOBS_FAMILIES)(reading);

/** Reads the store at each scrape. Scrapes that come together share one reading. Resolves to its address. */
export async function serveMetrics(address: Address, read: () => Promise<Reading>): Promise<string> {
  let rendering: Promise<string> | undefined;
  const server = createServer(async (request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') return void response.writeHead(404).end('Only /metrics is here.\n');
    rendering ??= read().then(renderJobs);
    const text = await rendering;
    rendering = undefined;
    response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(text);
  });
  server.maxConnections = 64;
  await once(server.listen(address), 'listening').catch((error: unknown) => {
    throw new UsageError(`cannot listen on ${formatAddress(address)} (${errorCode(error)}); choose another --listen`);
  });
  const bound = server.address();
  return formatAddress(
    address.kind === 'tcp' && typeof bound === 'object' ? { ...address, port: bound?.port ?? 0 } : address,
  );
}
