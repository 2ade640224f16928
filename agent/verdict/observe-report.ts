import { formatOffset } from '../../base/text/duration.ts';
import { consensusOf, votersOf } from './consensus.ts';
import {
  type Daemon,
  type DaemonReport,
  followsSources,
  type ReportedSource,
  type ReportSeen,
  selectionOf,
  sinceUpdateMs,
} from './daemon-report.ts';
import { noteAdmittedStep } from './daemon-steps.ts';
import type { Draft } from './draft.ts';
import { putInForce } from './evidence.ts';
import { followLeapSlew, noteLeapStatus } from './leap.ts';
import { measurableMoves } from './measurable-moves.ts';
import { measure } from './measurement.ts';
import { weighJump } from './plausibility.ts';
import { recordSlew, slewBegins } from './slews.ts';
import { followSources } from './source-history.ts';
import type { LastReport } from './state.ts';
import { addUnmeasured, markMeasuredThrough } from './unmeasured.ts';

export function observeReport(draft: Draft, seen: ReportSeen): void {
  const { state, policy, now } = draft;
  const { daemon, report, askedAt } = seen;
  state.links = { ...state.links, [daemon.id]: { status: 'answering', report } };
  if (policy.daemons.find(({ id }) => state.links[id]?.status !== 'failing') !== daemon) return;
  if (state.lastReport?.daemon !== daemon.id) state.lastReport = null;

  const { status, offsetMs, errorGrowthPpm, update } = report;
  const before = state.lastReport;
  const updated = !before || Math.abs(update.timeMs - before.updateTimeMs) > 0.5;
  const ageMs = sinceUpdateMs(report, now.wallMs);
  // An update that lies in the future tells of a rollback from before the agent was watching.
  if (!before && followsSources(status) && state.unmeasured.length === 0 && -ageMs >= policy.stepThresholdMs) {
    addUnmeasured(state, { eventId: null, at: now.at, sizeMs: ageMs - update.blurMs, doubtMs: 0 });
  }
  const sources = report.sources ?? updatesAsSource(report, ageMs);
  const kept: LastReport = {
    ...{ daemon: daemon.id, askedAt, status, offsetMs, errorGrowthPpm, updateTimeMs: update.timeMs },
    selection: selectionOf(sources),
    sources: followSources(state, sources, askedAt),
  };

  noteLeapStatus(draft, report.leap);
  if (before) noteAdmittedStep(draft, before, seen, updated);
  if (followsSources(status)) {
    followLeapSlew(draft, offsetMs);
    noteSlew(draft, daemon, offsetMs);
  }
  if (status === 'synchronised') putInForce(state, measure(draft, seen, updated));
  weighSources(draft, daemon, kept, sources, updated && before !== null);

  state.lastReport = kept;
  if (status === 'synchronised' && kept.selection === 'selected') {
    state.wasCurrent = true;
    state.worstBoundMs = 0;
  }
}

/** Where the sources are not listed, each clock update stands for a sample, and silence for an unreachable source. */
export function updatesAsSource({ status, update }: DaemonReport, ageMs: number): ReportedSource[] {
  if (!followsSources(status)) return [];
  const reach = ageMs < 8 * Math.max(64_000, update.intervalMs) ? 0xff : 0;
  const sample = { ageMs: null, adjustedMs: 0, measuredMs: update.foundMs, errorMs: 0 };
  return [{ name: update.source, state: 'sync', reach, sample }];
}

function noteSlew(draft: Draft, { id, name, cause }: Daemon, offsetMs: number): void {
  if (!slewBegins(draft, offsetMs, draft.policy.stepThresholdMs)) return;
  recordSlew(draft, {
    sizeMs: Math.round(-offsetMs * 10) / 10,
    cause: draft.state.leap?.slewingMs ? 'leap_second' : cause,
    evidence: { witness: id, detail: `${name} has the clock ${formatOffset(offsetMs)}, and left that to slew` },
    at: draft.now.at,
  });
}

/** Finds the newest unmeasured move that the sources have a decided view since, and takes that view. */
function weighSources(
  draft: Draft,
  daemon: Daemon,
  kept: LastReport,
  sources: readonly ReportedSource[],
  updated: boolean,
): void {
  const { state, policy } = draft;
  const voters = votersOf(sources, kept.sources, kept.status, kept.updateTimeMs === 0);
  const moves = measurableMoves(draft, daemon);
  const cutoffs = moves.length > 0 ? moves.map((move) => move.at) : [state.samplesValidAfter];

  for (const cutoff of cutoffs.toReversed()) {
    const consensus = consensusOf(voters, cutoff);
    if (consensus.kind === 'undecided') continue;
    if (consensus.kind === 'offset') {
      state.pending = { offsetMs: consensus.offsetMs, baseMs: kept.offsetMs, seenAt: kept.askedAt };
    } else if (state.pending && (updated || consensus.vote.takenAfter >= state.pending.seenAt)) {
      state.pending = null;
    }
    if (cutoff !== null) markMeasuredThrough(state, cutoff);
    const confirmations = consensus.kind === 'confirmed' ? consensus.confirmations : 0;
    weighJump(state, policy, kept.offsetMs + (state.pending?.offsetMs ?? 0), confirmations);
    return;
  }
}
