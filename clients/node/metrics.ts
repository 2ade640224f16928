// "clockwarden/metrics": apart from the rest, so that only those who ask for it load prom-client.
import { Counter, Gauge, Histogram, register } from 'prom-client';
import { checkMethod } from './options.ts';
import { JOB_OUTCOMES, JOB_RUN_METRICS, LOCK_OUTCOMES, type Recorder } from './recorder.ts';
import { STORE_RISK_METRIC } from './store-risks.ts';

/** Call it once for a registry, and pass the result as `metrics` to each ClockGuard, Locks and Jobs. */
export function prometheusMetrics(registry: { registerMetric(metric: never): void } = register): Recorder {
  checkMethod('registry', registry, 'registerMetric', 'a prom-client Registry');
  const registers = [registry as typeof register];
  const counter = (name: string, help: string, labelNames: string[], firstLabels: readonly string[] = []) => {
    const metric = new Counter({ name: `clockwarden_${name}_total`, help, labelNames, registers });
    for (const value of firstLabels) metric.labels(value).inc(0);
    return metric;
  };
  const refusals = counter('guard_refusals', 'Checks that found the clock unsafe.', ['state', 'enforced']);
  const attempts = counter('lock_attempts', 'Calls that asked for a lock.', ['outcome'], LOCK_OUTCOMES);
  const renewals = counter('lock_renewals', 'Renewals of leases.', ['outcome'], ['succeeded', 'failed']);
  const losses = counter('lock_losses', 'Leases lost while held.', ['reason'], ['expired', 'taken', 'max_hold']);
  const jobs = counter('job_outcomes', 'How calls to run a job ended.', ['job_name', 'outcome']);
  // A counter that first appears at 1 shows no increase, so the alerts read this too.
  const lastOutcome = new Gauge({
    name: 'clockwarden_job_last_outcome',
    help: '1 for how the last call ended, and for abandoned if it found such a claim.',
    labelNames: ['job_name', 'outcome'],
    registers,
  });
  const byJob = (name: string, help: string) =>
    new Gauge({ name: `clockwarden_job_${name}`, help, labelNames: ['job_name'], registers });
  const lastStart = byJob('last_start_timestamp_seconds', JOB_RUN_METRICS.last_start_timestamp_seconds);
  const lastDuration = byJob('last_duration_seconds', JOB_RUN_METRICS.last_duration_seconds);
  const lastSuccess = byJob('last_success_timestamp_seconds', 'The newest slot that has succeeded.');
  const newestSuccess = new Map<string, number>();
  const risks = new Gauge({ ...STORE_RISK_METRIC, labelNames: ['risk'], registers });
  const held = new Histogram({
    name: 'clockwarden_lock_hold_seconds',
    help: 'The time from taking a lock to releasing it.',
    buckets: [0.01, 0.1, 1, 10, 30, 60, 300, 1800],
    registers,
  });
  return {
    refusal: (state, enforced) => refusals.labels(state, String(enforced)).inc(),
    lockAttempt: (outcome) => attempts.labels(outcome).inc(),
    lockRenewal: (succeeded) => renewals.labels(succeeded ? 'succeeded' : 'failed').inc(),
    lockLoss: (reason) => losses.labels(reason).inc(),
    lockHeld: (seconds) => held.observe(seconds),
    storeRisk: (risk) => risks.labels(risk).set(1),
    jobRun(name, { startedAtMs, durationMs, slotMs }) {
      lastStart.labels(name).set(startedAtMs / 1e3);
      lastDuration.labels(name).set(durationMs / 1e3);
      if (slotMs === null || slotMs < (newestSuccess.get(name) ?? 0)) return;
      newestSuccess.set(name, slotMs);
      lastSuccess.labels(name).set(slotMs / 1e3);
    },
    job(name, outcomes) {
      for (const outcome of JOB_OUTCOMES) {
        jobs.labels(name, outcome).inc(outcomes[outcome] ?? 0);
        lastOutcome.labels(name, outcome).set(outcomes[outcome] ? 1 : 0);
      }
    },
  };
}
