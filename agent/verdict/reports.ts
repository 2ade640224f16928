// A daemon's report, or its silence.
import { type Instant, latest, plus } from '../../base/clocks.ts';
import { SMALLEST_STEP_MS } from '../../base/sentinel.ts';
import { takeVote } from './agreement.ts';
import { followsSources, type ReportSeen, selectionOf, sinceUpdateMs, sourcesOf } from './daemon-report.ts';
import { followedReport } from './evidence.ts';
import { shift } from './interval.ts';
import { followLeapSlew, noteLeapStatus } from './leap.ts';
import type { Observation } from './observation.ts';
import { carried, DRIFT_PPM, FASTEST_SLEW, toldRate } from './rate.ts';
import { areSourcesLost, awaitsFirstRound, hearsNobody } from './resampling.ts';
import { followSources } from './samples.ts';
import { change, changeIntervals, type Draft, doubt, type LastReport } from './state.ts';

export const hasUpdated = (before: LastReport, { report }: ReportSeen): boolean =>
  Math.abs(report.update.timeMs - before.updateTimeMs) > 0.5;

export function observeReport(draft: Draft, seen: ReportSeen): void {
  const { state, policy, now } = draft;
  const { daemon, report, askedAt } = seen;
  const heardNobody = hearsNobody(followedReport(state));
  state.links = { ...state.links, [daemon.id]: { status: 'answering', report } };
  if (policy.daemons.find(({ id }) => state.links[id]?.status !== 'failing') !== daemon) return;
  if (state.lastReport?.daemon !== daemon.id) change(state, { lastReport: null, sources: [], unsettled: null });

  const [before, { status, offsetMs, update }] = [state.lastReport, report];
  const ageMs = sinceUpdateMs(report, now.wallMs);
  const slewPpm = now.slewedMs === null ? followSlewWithoutProbe(draft, seen) : null;
  state.rate ??= toldRate(draft, report);
  noteLeapStatus(draft, report.leap);
  if (followsSources(status)) followLeapSlew(draft, offsetMs);
  if (status === 'synchronised' && (before?.status !== status || hasUpdated(before, seen))) {
    // The age comes from the wall clock, which is the thing in doubt. Our own polls limit what it can report.
    const earliest = before ? plus(before.askedAt, -update.blurMs) : (-Infinity as Instant);
    state.updatedAt = latest(plus(askedAt, -Math.max(0, ageMs)), earliest);
  }

  const sources = sourcesOf(report, now.wallMs);
  const mark = { rawMs: now.rawMs, wallMinusRawMs: now.wallMinusRawMs, offsetMs, jumpedMs: state.jumpedMs };
  const hasNews = followSources(draft, sources, {
    daemon,
    report,
    mark,
    isRolledBack: ageMs < -policy.stepThresholdMs,
  });
  const selection = areSourcesLost(draft) ? 'unreachable' : selectionOf(sources);
  state.lastReport = { daemon: daemon.id, askedAt, status, selection, updateTimeMs: update.timeMs, slewPpm, mark };
  if (before?.selection === 'selected' && (selection === 'unreachable' || (hearsNobody(report) && !heardNobody)))
    doubt(state);
  if (state.agreed ? hasNews : !awaitsFirstRound(draft)) takeVote(draft, daemon.id, daemon.isFiltered);
}

export function observeSilence({ state, now }: Draft, seen: Extract<Observation, { type: 'no_report' }>): void {
  const { daemon, message, expected } = seen;
  const { lastReport } = state;
  if (lastReport?.daemon === daemon.id) {
    if (followedReport(state)) doubt(state);
    state.isJumpSuspect = true;
    if (state.leap?.slewingMs) state.leap = null;
    // One that dies in mid-slew leaves the kernel slewing, past the true time and on for ever.
    if (now.slewedMs === null && lastReport.slewPpm && state.links[daemon.id]?.status !== 'failing') {
      state.rate = { ppm: 0, skewPpm: DRIFT_PPM + Math.abs(lastReport.slewPpm) };
    }
  }
  state.links = { ...state.links, [daemon.id]: { status: 'failing', message, expected } };
}

/** The monotonic clock, which stands in for the raw one, is slewed too. Only the daemon's reports say by how much. */
function followSlewWithoutProbe(draft: Draft, seen: ReportSeen): number | null {
  const [{ state }, { daemon, report, askedAt }] = [draft, seen];
  const before = state.lastReport;
  state.agreed &&= carried(draft, state.agreed);
  if (report.status === 'synchronised') state.rate = { ppm: 0, skewPpm: DRIFT_PPM };
  // The others will slew by the offset of each update, at a pace that they do not tell.
  if (before && !daemon.tracksOffset && !daemon.isFiltered && hasUpdated(before, seen)) {
    changeIntervals(state, (interval) => shift(interval, 0, Math.abs(report.offsetMs)));
  }
  if (!before || !daemon.tracksOffset || before.mark.jumpedMs !== state.jumpedMs) return null;
  if (!followsSources(before.status) || !followsSources(report.status)) return null;
  const elapsedMs = askedAt - before.askedAt;
  const movedMs = report.offsetMs - before.mark.offsetMs - (hasUpdated(before, seen) ? report.update.foundMs : 0);
  // Faster than any slew: a second update came in between.
  if (elapsedMs <= 0 || Math.abs(movedMs) > elapsedMs * FASTEST_SLEW * 1.1) return null;
  changeIntervals(state, (interval) => shift(interval, -movedMs));
  const isSlewing = Math.abs(report.offsetMs) >= SMALLEST_STEP_MS && movedMs * report.offsetMs < 0;
  return isSlewing ? (movedMs / (elapsedMs - movedMs)) * 1e6 : 0;
}
