import { type Instant, latest, plus } from '../../base/clocks.ts';
import { SMALLEST_STEP_MS } from '../../base/sentinel.ts';
import { learnSteadyPpm, slewedBetweenMs } from './bound.ts';
import { type DaemonReport, type ReportSeen, sinceUpdateMs } from './daemon-report.ts';
import { FASTEST_SLEW } from './daemon-steps.ts';
import type { Draft } from './draft.ts';
import { lastMeasurementBy } from './evidence.ts';
import type { KernelView, LastReport, Measurement } from './state.ts';

/** The probe is read each second. An older count cannot stand for the moment of an update. */
const FRESH_COUNT_MS = 2500;

/** The measurement in the report of a synchronised daemon. `updated`: it has updated the clock since its last. */
export function measure({ state, now }: Draft, { daemon, report, askedAt }: ReportSeen, updated: boolean): Measurement {
  const { lastReport: before, kernel } = state;
  const last = lastMeasurementBy(state, daemon.id);
  const continuing = before?.status === 'synchronised' && last !== undefined;
  // The age comes from the wall clock, which is the thing in doubt. Our own polls limit what it can report.
  let updatedAt = plus(askedAt, -Math.max(0, sinceUpdateMs(report, now.wallMs)));
  if (continuing && !updated) updatedAt = last.updatedAt;
  else if (before) updatedAt = latest(updatedAt, plus(before.askedAt, -report.update.blurMs));

  const steadyPpm = report.steadyPpm ?? (updated || !last ? learnSteadyPpm(state, now.at) : last.steadyPpm);
  const mark = (continuing && !updated && last.atUpdate) || markUpdate(kernel, askedAt, report);
  const atUpdate = mark && { ...mark, owedMs: Math.max(mark.owedMs, Math.abs(report.offsetMs)) };
  // Slewing beyond what the daemon owed is another program's, and the report knows nothing of it.
  const slewedMs = atUpdate && kernel ? slewedBetweenMs(atUpdate.slewed, kernel.slewed, steadyPpm) : 0;
  const foreignMs = Math.abs(slewedMs) - (atUpdate?.owedMs ?? 0);
  // An offset that is not tracked does not grow when the clock is slewed the wrong way.
  const astrayMs = daemon.tracksOffset ? 0 : Math.abs(report.offsetMs + slewedMs) - Math.abs(report.offsetMs);
  return {
    evidence: daemon.id,
    readAt: askedAt,
    readAtMonotonicMs: now.monotonicMs,
    updatedAt,
    offsetMs: report.offsetMs,
    errorMs: report.errorMs + Math.max(0, foreignMs, astrayMs),
    isErrorUnknown: false,
    steadyPpm,
    slewPpm: continuing && daemon.tracksOffset ? slewBetween(before, report, askedAt, updated) : null,
    slewed: kernel?.slewed ?? null,
    atUpdate,
  };
}

function markUpdate(kernel: KernelView | null, askedAt: Instant, { offsetMs, update }: DaemonReport) {
  if (!kernel || askedAt - kernel.slewed.at > FRESH_COUNT_MS) return null;
  // Between the count and the report, some of the old correction or the new has been slewed already.
  const slewableMs = Math.max(0, askedAt - kernel.slewed.at) * FASTEST_SLEW;
  const slewingMs = (Math.abs(kernel.ratePpm ?? 0) / 1e6) * FRESH_COUNT_MS + Math.abs(update.foundMs);
  return { slewed: kernel.slewed, owedMs: Math.abs(offsetMs) + Math.min(slewableMs, slewingMs) };
}

function slewBetween(before: LastReport, report: DaemonReport, askedAt: Instant, updated: boolean): number | null {
  if (Math.abs(report.offsetMs) < SMALLEST_STEP_MS) return 0;
  const elapsedMs = askedAt - before.askedAt;
  const movedMs = report.offsetMs - before.offsetMs - (updated ? report.update.foundMs : 0);
  // Faster than any slew: a step or a second update came in between.
  if (elapsedMs <= 0 || Math.abs(movedMs) > elapsedMs * FASTEST_SLEW * 1.1) return null;
  return movedMs * report.offsetMs < 0 ? (movedMs / (elapsedMs - movedMs)) * 1e6 : 0;
}
