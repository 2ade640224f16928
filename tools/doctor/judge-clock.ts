// What one answer of chronyd says of the clock, and what chronyd will do about it.
import type { ChronyConfig } from '../../agent/evidence/chrony/config/find.ts';
import { last, makestep, numberAt } from '../../agent/evidence/chrony/config/values.ts';
import type { DaemonReport } from '../../agent/verdict/daemon-report.ts';
import { DEFAULT_MAX_ERROR_MS, DEFAULT_STEP_THRESHOLD_MS } from '../../agent/verdict/state.ts';
import { formatDuration, formatOffset, formatStep } from '../../base/text/duration.ts';
import type { Assessment } from '../single-report.ts';
import { type DoctorFinding, finding, warningIf } from './catalogue.ts';

const DEFAULT_SLEW_PPM = 83_333.333;
const LINUX_SLEW_PPM = 100_000;

export function judgeClock(report: DaemonReport, assessment: Assessment, config: ChronyConfig | null): DoctorFinding[] {
  const pendingMs = assessment.pendingMs ?? 0;
  const isOnlyPending = Math.abs(pendingMs) > DEFAULT_MAX_ERROR_MS && Math.abs(report.offsetMs) <= DEFAULT_MAX_ERROR_MS;
  return [
    ...judgeStatus(report),
    ...(Math.abs(pendingMs) >= DEFAULT_STEP_THRESHOLD_MS ? [pendingCorrection(pendingMs, config)] : []),
    ...(isOnlyPending ? [] : judgeBound(report, assessment, config)),
  ];
}

function judgeStatus({ status }: DaemonReport): DoctorFinding[] {
  if (status === 'synchronised') return [];
  if (status === 'local') {
    const message =
      'chronyd now follows its own clock ("local"): it reports an error of 0, and the true one is not known';
    return [finding('local_reference', 'warning', message, 'give chronyd a source that answers')];
  }
  if (status === 'no_frequency') {
    const message = "chronyd has not yet estimated the clock's frequency, so it gives no error bound";
    return [finding('not_synchronised', 'warning', message, 'wait a few minutes; a drift file spares that wait')];
  }
  const fix = 'if chronyd has just started, wait a minute; otherwise see why with "chronyc sources -v"';
  return [
    finding('not_synchronised', 'warning', "chronyd is not synchronised, so the clock's error is not known", fix),
  ];
}

function judgeBound(report: DaemonReport, assessment: Assessment, config: ChronyConfig | null): DoctorFinding[] {
  const { synchronised, offsetMs, pendingMs, rolledBackMs } = assessment;
  const errorBoundMs = synchronised ? assessment.errorBoundMs : null;
  if ((errorBoundMs ?? Math.abs(offsetMs ?? 0)) <= DEFAULT_MAX_ERROR_MS) return [];
  const exceeded = (message: string, fix: string) => [finding('error_bound_exceeded', 'warning', message, fix)];
  const owedMs = Math.abs(report.offsetMs);

  if (rolledBackMs > Math.max(owedMs, DEFAULT_STEP_THRESHOLD_MS)) {
    const message = `the clock was set back by ${formatDuration(rolledBackMs)} or more since chronyd's last update`;
    return exceeded(message, 'find what set it, with "clockwarden explain"; chronyd will measure it in its next polls');
  }
  if (errorBoundMs !== null && owedMs < report.errorMs) {
    const message = `the clock may be wrong by up to ${formatDuration(errorBoundMs)}, and programs are refused past 1 s`;
    return exceeded(message, 'restore the sources, or use nearer and steadier ones; see "chronyc sourcestats"');
  }
  // "chronyc makestep" applies chronyd's own estimate, which the sources have just contradicted.
  if (Math.abs(pendingMs ?? 0) > DEFAULT_MAX_ERROR_MS) {
    return exceeded(
      `chronyd takes the clock to be ${formatOffset(report.offsetMs)}, but the last samples put it ${formatOffset(offsetMs ?? 0)}`,
      `wait for the next polls, and do not run "chronyc makestep", which would step the clock ${formatStep(-report.offsetMs)}`,
    );
  }
  const restart = describeRestart(report.offsetMs, config);
  return exceeded(
    `the clock is ${formatOffset(report.offsetMs)}, which ${describeSlew(report.offsetMs, config)}; ${restart}`,
    'wait; or stop the programs that depend on the time, run "chronyc makestep", and wait out any time that repeats',
  );
}

function pendingCorrection(offsetMs: number, config: ChronyConfig | null): DoctorFinding {
  return finding(
    'correction_pending',
    warningIf(Math.abs(offsetMs) > DEFAULT_MAX_ERROR_MS),
    `the last samples call for moving the clock ${formatStep(-offsetMs)}, which chronyd has not accepted yet; ${describeOutcome(offsetMs, config)}`,
    'hold back work that depends on the time, and check against another host whether the sources or this clock moved',
  );
}

function describeOutcome(offsetMs: number, config: ChronyConfig | null): string {
  const limit = config && last(config, 'maxchange');
  if (limit && numberAt(limit, 1) >= 0 && Math.abs(offsetMs) > numberAt(limit, 0) * 1e3) {
    return `${limit.place} makes it refuse an offset of that size, so the clock may stay wrong`;
  }
  const rule = config && makestep(config);
  const slew = `it ${describeSlew(offsetMs, config)}`;
  if (!rule || rule.limit === 0 || Math.abs(offsetMs) <= rule.thresholdMs) return slew;
  if (rule.limit < 0) return `${rule.place} then lets it step the clock`;
  return config.restarted
    ? slew
    : `${slew}, or is stepped in the first ${rule.limit} updates after a start (${rule.place})`;
}

function describeSlew(offsetMs: number, config: ChronyConfig | null): string {
  const directive = config && last(config, 'maxslewrate');
  const ppm = directive ? Math.min(numberAt(directive, 0), LINUX_SLEW_PPM) : DEFAULT_SLEW_PPM;
  const rate = directive ? `${ppm} ppm (${directive.place})` : "chronyd's default rate";
  return `takes ${ppm > 0 ? `at least ${formatDuration((offsetMs / ppm) * 1e6)}` : 'for ever'} to slew at ${rate}`;
}

function describeRestart(offsetMs: number, config: ChronyConfig | null): string {
  const step = `step it ${formatStep(-offsetMs)}`;
  if (!config) return `a restart of chronyd may ${step}`;
  const rule = makestep(config);
  const initial = config.restarted ? undefined : last(config, 'initstepslew');
  const armed = rule && (rule.limit < 0 || (rule.limit > 0 && !config.restarted));
  const place =
    (armed && Math.abs(offsetMs) > rule.thresholdMs && rule.place) ||
    (initial && Math.abs(offsetMs) >= numberAt(initial, 0) * 1e3 && initial.place);
  return place ? `a restart of chronyd would ${step} (${place})` : 'a restart of chronyd would not step it';
}
