// A job's metrics, for node_exporter's textfile collector. The file is also where its counters are kept between runs.
import { chmodSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { asFileName } from '../../client/jobs/file-store.ts';
import { JOB_OUTCOMES, type JobOutcome } from '../../client/recorder.ts';
import { errorCode } from '../errors.ts';

export const JOB_METRICS = {
  outcomes_total: 'How calls to run a job ended.',
  last_outcome: '1 for how the last call ended, and for abandoned if it found such a claim.',
  would_refuse_total: 'Runs that only --report-only let through.',
  last_start_timestamp_seconds: 'When the command last started here.',
  last_duration_seconds: 'How long it ran.',
  last_exit_status: 'Its exit status.',
} as const;
type Metric = keyof typeof JOB_METRICS;

export interface News {
  readonly outcomes?: Partial<Record<JobOutcome, number>>;
  readonly wouldRefuse?: boolean;
  readonly run?: { readonly startedAtMs: number; readonly durationMs: number; readonly status: number };
}

/** With no news it writes the counters at 0, so that their first increase can be seen. */
export function writeTextfile(folder: string, job: string, { outcomes, wouldRefuse, run }: News = {}): void {
  const path = join(folder, `clockwarden-${asFileName(job)}.prom`);
  const earlier = readValues(path);
  const family = (
    metric: Metric,
    labelValues: readonly (JobOutcome | null)[],
    value: (old: number | undefined, outcome: JobOutcome) => number | undefined,
  ) => {
    const name = `clockwarden_job_${metric}`;
    const lines = labelValues.flatMap((outcome) => {
      const series = `${name}{job_name="${job.replace(/["\\]/g, '\\$&')}"${outcome ? `,outcome="${outcome}"` : ''}}`;
      const current = value(earlier.get(series), outcome ?? 'succeeded');
      return current === undefined ? [] : [`${series} ${current}\n`];
    });
    const type = metric.endsWith('_total') ? 'counter' : 'gauge';
    return lines.length > 0 ? `# HELP ${name} ${JOB_METRICS[metric]}\n# TYPE ${name} ${type}\n${lines.join('')}` : '';
  };
  const text = [
    family('outcomes_total', JOB_OUTCOMES, (old = 0, outcome) => old + (outcomes?.[outcome] ?? 0)),
    family('last_outcome', JOB_OUTCOMES, (old = 0, outcome) => (outcomes ? Number(!!outcomes[outcome]) : old)),
    family('would_refuse_total', [null], (old = 0) => old + Number(!!wouldRefuse)),
    family('last_start_timestamp_seconds', [null], (old) => (run ? run.startedAtMs / 1e3 : old)),
    family('last_duration_seconds', [null], (old) => (run ? Math.round(run.durationMs) / 1e3 : old)),
    family('last_exit_status', [null], (old) => run?.status ?? old),
  ];
  const temporary = `${path}.${process.pid}`;
  writeFileSync(temporary, text.join(''));
  // node_exporter runs as another user, whatever the job's umask is.
  chmodSync(temporary, 0o644);
  renameSync(temporary, path);
}

function readValues(path: string): Map<string, number> {
  try {
    const lines = readFileSync(path, 'utf8').matchAll(/^(clockwarden_.*) (\d+(?:\.\d+)?)$/gm);
    return new Map([...lines].map(([, series = '', value]) => [series, Number(value)]));
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return new Map();
    throw error;
  }
}
