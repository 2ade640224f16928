// What --json prints. Names are only ever added here.

import type { SourceState } from '../../agent/verdict/daemon-report.ts';
import { printable } from '../../base/text/printable.ts';
import type { Explanation } from './explanation.ts';
import type { FoundEvent } from './judge/events.ts';
import { placeOf } from './log-fact.ts';
import { isOfKernel, type PastedReport, summaryOf } from './reports/assembler.ts';
import { toNanoseconds } from './statuses/tracking.ts';
import { isoWall } from './wall.ts';

/** chrony's "?" does not mean unreachable, whatever the metrics call it. */
const STATE_NAMES: Readonly<Record<SourceState, string>> = {
  sync: 'selected',
  candidate: 'combined',
  outlier: 'not_combined',
  falseticker: 'falseticker',
  jittery: 'too_variable',
  unreach: 'unselectable',
};

function eventJson(event: FoundEvent, index: number) {
  const { kind, sizeMs, direction, cause, host, bootId, monotonicMs, doubts } = event;
  return {
    id: index + 1,
    kind,
    sizeMs,
    direction: direction === 0 ? null : direction < 0 ? 'backward' : 'forward',
    cause,
    host,
    wallBefore: isoWall(event.before),
    wallAfter: isoWall(event.after),
    monotonicMs: monotonicMs === null ? null : Math.round(monotonicMs),
    bootId,
    evidence: event.evidence.map((one) => ({ witness: one.witness, detail: one.detail, place: placeOf(one) })),
    doubts,
  };
}

export interface SourceSummary {
  readonly host: string | null;
  readonly name: string;
  readonly state: string | null;
  readonly stratum: number | null;
  readonly reach: number | null;
  readonly offsetMs: number | null;
  readonly errorMs: number | null;
}

export function sourcesOf(report: PastedReport, all: readonly PastedReport[]): SourceSummary[] {
  const { host } = report;
  if (report.type === 'sources') {
    return report.rows.map(({ name, state, stratum, reach, sample, markLost }) => {
      const [offsetMs, errorMs] = sample
        ? [toNanoseconds(sample.adjustedMs), toNanoseconds(sample.errorMs)]
        : [null, null];
      return { host, name, state: markLost ? null : STATE_NAMES[state], stratum, reach, offsetMs, errorMs };
    });
  }
  if (report.type === 'status') {
    return report.status.sources.map(({ name, state, stratum = null, reach, sample }) => {
      const heard = reach === 0 ? null : sample;
      const [offsetMs, errorMs] = heard
        ? [toNanoseconds(heard.measuredMs), toNanoseconds(heard.errorMs)]
        : [null, null];
      return { host, name, state: STATE_NAMES[state], stratum, reach, offsetMs, errorMs };
    });
  }
  if (report.type !== 'sourcestats' || all.some((other) => other.type === 'sources' && other.host === host)) return [];
  return report.rows.map(({ name, samples, offsetMs }) => {
    const unknown = { state: null, stratum: null, reach: null, errorMs: null };
    return { host, name, ...unknown, offsetMs: samples > 0 ? toNanoseconds(offsetMs) : null };
  });
}

export function toJson({ outcome, conclusion, findings, events, reports, lines, unreadLines }: Explanation): string {
  const ofDaemons = reports.filter((report) => !isOfKernel(report));
  const tracking = [...reports, ...ofDaemons].map(summaryOf).findLast(Boolean) ?? null;
  const answer = {
    outcome,
    conclusion: `${conclusion.join('. ')}.`,
    findings,
    events: events.map(eventJson),
    tracking,
    sources: reports.flatMap((report) => sourcesOf(report, reports)),
    lines,
    unreadLines,
  };
  // JSON lets C1 controls and direction overrides through, and `jq -r` would print the rest.
  return JSON.stringify(answer, (_, value) => (typeof value === 'string' ? printable(value, 2000) : value));
}
