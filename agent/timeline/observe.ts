// The timeline takes the same observations as the verdict. A mistake here can give a wrong cause, never a wrong 200.
import { formatDuration, formatOffset } from '../../base/text/duration.ts';
import { followsSources, type ReportSeen } from '../verdict/daemon-report.ts';
import { usesKernel } from '../verdict/evidence.ts';
import type { Observation } from '../verdict/observation.ts';
import { FAST_SLEW_PPM, slewRatePpm } from '../verdict/rate.ts';
import type { LastReport } from '../verdict/state.ts';
import { noteAdmittedStep } from './daemon-steps.ts';
import { addEvent, type Draft } from './draft.ts';
import { observeClockSet, observeJump } from './jumps.ts';
import { observeLogLine } from './log-lines.ts';
import { recordSlew, slewBegins } from './slews.ts';
import { giveUpOnCauses } from './step-records.ts';
import { expireStepReports } from './step-reports.ts';

/** `before` is the daemon's last report, as the verdict had it before this observation. */
export function record(draft: Draft, observation: Observation, before: LastReport | null): void {
  const { found, state } = draft.verdict;
  switch (observation.type) {
    case 'tick':
      expireStepReports(draft);
      giveUpOnCauses(draft);
      break;
    case 'jump':
      observeJump(draft, observation);
      break;
    case 'clock_set':
      observeClockSet(draft);
      break;
    case 'log':
      observeLogLine(draft, observation);
      break;
    case 'report':
      // Only a report that the verdict has taken.
      if (state.lastReport !== before) observeReport(draft, observation);
      // It takes none while it times a pause, and by then the daemon may have forgotten its step.
      if (before?.daemon === observation.daemon.id && (state.lastJumpAt ?? 0) <= observation.askedAt)
        noteAdmittedStep(draft, before, observation);
      break;
    case 'kernel':
      if (usesKernel(draft.verdict)) noteFastSlew(draft);
      break;
    case 'rtc':
      if (found) {
        const { sizeMs } = found;
        const detail = `the hardware clock ran on for ${formatDuration(sizeMs)} while the system's clocks stood still`;
        addEvent(draft, { kind: 'pause', sizeMs, cause: 'unknown', evidence: [{ witness: 'rtc', detail }] });
      }
      break;
  }
}

function observeReport(draft: Draft, seen: ReportSeen): void {
  const [{ id, name, cause }, { status, offsetMs }] = [seen.daemon, seen.report];
  if (!followsSources(status) || !slewBegins(draft, offsetMs, draft.policy.stepThresholdMs)) return;
  recordSlew(draft, {
    sizeMs: Math.round(-offsetMs * 10) / 10,
    cause: draft.verdict.state.leap?.slewingMs ? 'leap_second' : cause,
    evidence: { witness: id, detail: `${name} has the clock ${formatOffset(offsetMs)}, and left that to slew` },
    at: draft.now.at,
  });
}

function noteFastSlew(draft: Draft): void {
  const slewPpm = slewRatePpm(draft.verdict) ?? 0;
  if (!slewBegins(draft, slewPpm, FAST_SLEW_PPM)) return;
  const detail = `the clock runs ${(Math.abs(slewPpm) / 1e4).toFixed(1)}% ${slewPpm < 0 ? 'slow' : 'fast'}`;
  recordSlew(draft, { sizeMs: null, cause: 'unknown', evidence: { witness: 'kernel', detail }, at: draft.now.at });
}
