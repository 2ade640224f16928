import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseAddress } from '../base/address.ts';
import { errorMessage, UsageError } from '../base/errors.ts';
import { printable } from '../base/text/printable.ts';
import { formatTable } from '../base/text/table.ts';
import { DDL } from '../clients/node/sql/dialect.ts';
import { STORE_RISKS } from '../clients/node/store-risks.ts';
import { readDuration, readFlag } from '../tools/flag-values.ts';
import { renderJobs, serveMetrics } from '../tools/jobs/metrics.ts';
import { hasProblem, type JobStatus, MOST_MISSED, PROBLEMS } from '../tools/jobs/status.ts';
import { retire, type Survey, survey } from '../tools/jobs/survey.ts';
import { checkName } from '../tools/run/settings.ts';
import { checkWritable, replaceTextfile } from '../tools/run/textfile.ts';
import { locationOf, type StoreFlags } from '../tools/store/location.ts';
import { openStore } from '../tools/store/open.ts';

interface JobsFlags extends StoreFlags {
  readonly job?: string;
  readonly grace: string;
  readonly since: string;
  readonly json?: boolean;
  readonly textfileDir?: string;
  readonly listen?: string;
  readonly retire?: boolean;
  readonly ddl?: keyof typeof DDL;
}

const SHOWN_SLOTS = 3;
const warn = (message: string) => console.error(printable(`clockwarden: ${message}`, 1000));

export async function runJobs(flags: JobsFlags): Promise<number> {
  if (flags.ddl) {
    console.log(`${DDL[flags.ddl]};`);
    return 0;
  }
  const { job, textfileDir } = flags;
  if (job !== undefined) checkName('--job', job);
  else if (flags.retire) throw new UsageError('--retire needs --job');
  if (textfileDir !== undefined) readFlag('--textfile-dir', textfileDir, checkWritable);
  const address = flags.listen === undefined ? null : readFlag('--listen', flags.listen, parseAddress);
  const graceMs = readDuration('--grace', flags.grace, '0s', '366d');
  const settings = { job, graceMs, lookBackMs: graceMs + readDuration('--since', flags.since, '0s', '3660d') };
  const location = locationOf(flags);
  if (flags.stateDir && !existsSync(flags.stateDir))
    throw new UsageError(`--state-dir: ${flags.stateDir} is no folder`);
  const open = await openStore(location);
  // No job's own file has a dot here.
  const write = async (reading: Survey | null) =>
    textfileDir && replaceTextfile(join(textfileDir, 'clockwarden.jobs.prom'), await renderJobs(reading));
  try {
    if (address) {
      const read = () => survey(open, settings).catch((error: unknown) => warn(errorMessage(error)) ?? null);
      console.log(`Serving /metrics on ${await serveMetrics(address, read)}`);
      await Promise.race(['SIGTERM', 'SIGINT'].map((signal) => once(process, signal)));
      return 0;
    }
    if (job !== undefined && flags.retire) await retire(open, job);
    const found = await survey(open, settings).catch((error: unknown) => write(null).then(() => Promise.reject(error)));
    await write(found);
    if (flags.json) console.log(JSON.stringify(found));
    else if (textfileDir === undefined) console.log(formatSurvey(found));
    return Number(found.jobs.some(hasProblem));
  } finally {
    await open.close();
  }
}

function stateOf(status: JobStatus): string {
  const counts = PROBLEMS.filter((problem) => status[problem].length > 0).map(
    (problem) => `${status[problem].length}${status[problem].length === MOST_MISSED ? '+' : ''} ${problem}`,
  );
  if (status.dropped) counts.push(`${status.dropped} dropped`);
  if (status.retrying.length > 0) counts.push(`${status.retrying.length} retrying`);
  return status.error ? 'unreadable' : counts.join(', ') || (status.running.length > 0 ? 'running' : 'ok');
}

function detailsOf(status: JobStatus): string[] {
  const lines = PROBLEMS.filter((problem) => status[problem].length > 0).map((problem) => {
    const more = status[problem].length > SHOWN_SLOTS ? ' and earlier ones (see --json)' : '';
    return `${problem} ${status[problem].slice(-SHOWN_SLOTS).join(', ')}${more}`;
  });
  if (status.dropped) lines.push(`${status.dropped} or more older slots did not succeed, and are no longer kept`);
  return (status.error ? [status.error] : lines).map((line) => printable(`${status.job}: ${line}`));
}

function formatSurvey({ jobs, risks }: Survey): string {
  const rows = jobs.map((status) => [
    ...[status.job, status.schedule ?? '-', status.zone ?? '-'],
    ...[status.lastSuccess ?? '-', status.nextSlot ?? '-', stateOf(status)],
  ]);
  const table = formatTable([['JOB', 'SCHEDULE', 'ZONE', 'LAST SUCCESS', 'NEXT SLOT', 'STATE'], ...rows]);
  const notes = [...jobs.flatMap(detailsOf), ...risks.map((risk) => STORE_RISKS[risk])];
  return [jobs.length > 0 ? table : 'This store has no jobs.', ...(notes.length > 0 ? ['', ...notes] : [])].join('\n');
}
