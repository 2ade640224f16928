// A job's metrics, for node_exporter's textfile collector. The file is also where its counters are kept between runs.
import { accessSync, chmodSync, constants, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, UsageError } from '../../base/errors.ts';
import { asFileName } from '../../clients/node/jobs/file-store.ts';
import { JOB_OUTCOMES, JOB_RUN_METRICS, type JobOutcomes } from '../../clients/node/recorder.ts';
import { STORE_RISK_METRIC, STORE_RISKS, type StoreRisk } from '../../clients/node/store-risks.ts';
import { checkOwnFile } from '../own-file.ts';

export const JOB_METRICS = {
  outcomes_total: 'How calls to run a job ended.',
  last_outcome: '1 for how the last call ended, and for abandoned if it found such a claim.',
  would_refuse_total: 'Runs that only --report-only let through.',
  ...JOB_RUN_METRICS,
  last_exit_status: 'Its exit status.',
} as const;
type Metric = keyof typeof JOB_METRICS;

export interface MetricsUpdate {
  readonly outcomes?: JobOutcomes;
  readonly wouldRefuse?: boolean;
  /** Undefined until the store has been asked. */
  readonly risks?: readonly StoreRisk[] | undefined;
  readonly run?: { readonly startedAtMs: number; readonly durationMs: number; readonly status: number };
}

/** With no update it gives the counters at 0, so that their first increase can be seen. */
export function renderTextfile(
  job: string,
  earlierText: string,
  { outcomes, wouldRefuse, run, risks }: MetricsUpdate = {},
): string {
  const earlierLines = [...earlierText.matchAll(/^(clockwarden_.*) (\d+(?:\.\d+)?)$/gm)];
  const earlier = new Map(earlierLines.map(([, series, value]) => [series, Number(value)]));
  const line = (name: string, labels: string, next: (old?: number) => number | undefined) => {
    const series = `${name}{job_name="${job.replace(/["\\]/g, '\\$&')}"${labels}}`;
    const value = next(earlier.get(series));
    return value === undefined ? '' : `${series} ${value}\n`;
  };
  const head = (metric: Metric) => {
    const name = `clockwarden_job_${metric}`;
    return `# HELP ${name} ${JOB_METRICS[metric]}\n# TYPE ${name} ${metric.endsWith('_total') ? 'counter' : 'gauge'}\n`;
  };
  const single = (metric: Metric, next: (old?: number) => number | undefined) =>
    head(metric) + line(`clockwarden_job_${metric}`, '', next);
  const byOutcome = (metric: Metric, next: (old: number, count: number) => number) =>
    head(metric) +
    JOB_OUTCOMES.map((outcome) =>
      line(`clockwarden_job_${metric}`, `,outcome="${outcome}"`, (old = 0) => next(old, outcomes?.[outcome] ?? 0)),
    ).join('');
  const { name, help } = STORE_RISK_METRIC;
  const riskLines = Object.keys(STORE_RISKS).map((risk) =>
    line(name, `,risk="${risk}"`, (old) => (risks ? Number(risks.some((each) => each === risk)) : old)),
  );
  return [
    byOutcome('outcomes_total', (old, count) => old + count),
    byOutcome('last_outcome', (old, count) => (outcomes ? Math.min(1, count) : old)),
    single('would_refuse_total', (old = 0) => old + Number(!!wouldRefuse)),
    single('last_start_timestamp_seconds', (old) => (run ? run.startedAtMs / 1e3 : old)),
    single('last_duration_seconds', (old) => (run ? Math.round(run.durationMs) / 1e3 : old)),
    single('last_exit_status', (old) => run?.status ?? old),
    `# HELP ${name} ${help}\n# TYPE ${name} gauge\n${riskLines.join('')}`,
  ].join('');
}

export function writeTextfile(folder: string, job: string, update?: MetricsUpdate): void {
  const path = join(folder, `clockwarden-${asFileName(job)}.prom`);
  replaceTextfile(path, renderTextfile(job, existsSync(path) ? readFileSync(path, 'utf8') : '', update));
}

export function replaceTextfile(path: string, text: string): void {
  checkOwnFile(path, '# HELP clockwarden_');
  const temporary = `${path}.${process.pid}`;
  writeFileSync(temporary, text);
  // node_exporter runs as another user, whatever the job's umask is.
  chmodSync(temporary, 0o644);
  renameSync(temporary, path);
}

export function checkWritable(folder: string): void {
  try {
    accessSync(`${folder}/.`, constants.W_OK);
  } catch (error) {
    throw new UsageError(`cannot write there (${errorCode(error)}); name node_exporter's textfile folder`);
  }
}
