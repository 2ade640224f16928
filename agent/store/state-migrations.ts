// Each migration reads only what it changes. The current schema checks the result, and drops what is left over.
import * as v from 'valibot';
import { finite } from './parse-json.ts';

const maybe = <Entries extends v.ObjectEntries>(entries: Entries) => v.nullable(v.looseObject(entries));

const fromVersion1 = v.pipe(
  v.looseObject({
    verdict: v.looseObject({
      steps: v.array(v.looseObject({})),
      claims: v.array(v.looseObject({})),
      lastSlew: maybe({}),
      measurement: maybe({}),
      chrony: maybe({}),
    }),
  }),
  v.transform(({ verdict, ...file }) => {
    const { nextEventId, trustedWallMs, steps, claims, lastSlew, measurement, chrony } = verdict;
    const moves = {
      ...verdict,
      steps: steps.map((step) => ({ ...step, reporters: step.voices })),
      waitingReports: claims.map((claim) => ({ ...claim, reporter: claim.voice })),
      lastSlew: lastSlew && { ...lastSlew, reporters: lastSlew.witnesses },
    };
    const bound = {
      ...verdict,
      measurements: measurement ? [measurement] : [],
      lastReport: chrony && {
        ...chrony,
        daemon: 'chrony',
        updateTimeMs: chrony.refTimeMs,
        errorGrowthPpm: chrony.dispersionPpm,
      },
    };
    return { ...file, version: 2, nextEventId, trustedWallMs, boot: verdict, moves, bound };
  }),
);

const maybeFinite = v.nullish(finite, null);
const Version2 = v.looseObject({
  nextEventId: finite,
  trustedWallMs: maybeFinite,
  anchor: v.looseObject({ wallMinusMonotonicMs: finite, suspendedMs: finite }),
  boot: v.looseObject({ seenAt: finite, isDateAccepted: v.optional(v.boolean(), false) }),
  moves: v.looseObject({
    movedSinceSafeMs: maybeFinite,
    daemonStepsMs: v.optional(finite, 0),
    rtcLead: v.nullish(v.object({ at: finite, mostMs: finite, slewedMs: maybeFinite })),
  }),
  bound: v.object({
    measurements: v.array(
      v.object({
        ...{ evidence: v.string(), updatedAt: finite, readAtMonotonicMs: finite, offsetMs: maybeFinite },
        ...{ errorMs: finite, isErrorUnknown: v.optional(v.boolean(), false), steadyPpm: finite, slewPpm: maybeFinite },
        slewed: v.nullable(v.object({ at: finite, totalMs: finite })),
      }),
    ),
    wasCurrent: v.boolean(),
    worstBoundMs: finite,
    pending: v.nullable(v.object({ offsetMs: finite, baseMs: finite })),
    unmeasured: v.array(v.object({ sizeMs: finite, doubtMs: finite })),
    dissent: v.nullish(v.looseObject({ offsetMs: finite, errorMs: finite })),
    lastReport: maybe({ offsetMs: finite }),
  }),
});

/** Version 2 kept a bound, and the moves since. They become an interval that gives the same offset and the same bound. */
function toIntervals({ boot, moves, bound, ...file }: v.InferOutput<typeof Version2>) {
  const { measurements, pending, unmeasured, dissent, lastReport } = bound;
  const [measured] = measurements;
  // The only raw reading that it kept.
  const { at, totalMs: slewedMs } = measured?.slewed ?? { at: boot.seenAt, totalMs: null };
  const rawMs = at - (slewedMs ?? 0);
  const wallMinusRawMs = file.anchor.wallMinusMonotonicMs - file.anchor.suspendedMs + (slewedMs ?? 0);
  const pin = (offsetMs: number, errorMs: number) => {
    return {
      rawMs,
      lowMs: wallMinusRawMs - offsetMs - errorMs,
      highMs: wallMinusRawMs - offsetMs + errorMs,
      gainMs: 0,
    };
  };
  const sum = (name: 'sizeMs' | 'doubtMs') => (measured ? unmeasured.reduce((ms, move) => ms + move[name], 0) : 0);
  const offsetMs = (pending ? pending.baseMs + pending.offsetMs : (measured?.offsetMs ?? 0)) + sum('sizeMs');
  const skewPpm = measured?.evidence === 'witness' ? 100 : 15;
  const foundMs = Math.max(
    Math.abs(measured?.offsetMs ?? 0),
    pending ? Math.abs(pending.baseMs) + Math.abs(pending.offsetMs) : 0,
  );
  const agedMs = measured ? measured.errorMs + ((boot.seenAt - measured.updatedAt) * skewPpm) / 1e6 : 0;
  const boundMs = Math.max(bound.worstBoundMs, foundMs + agedMs) + Math.abs(sum('sizeMs')) + sum('doubtMs');
  // Its bound has aged since that reading, and the interval will age again.
  const errorMs = Math.max(0, boundMs - Math.abs(offsetMs) - ((boot.seenAt - at) * skewPpm) / 1e6);
  const { movedSinceSafeMs: movedMs, daemonStepsMs, rtcLead } = moves;
  const kernel = measurements.find(({ evidence }) => evidence === 'kernel');
  const rtcSlewedMs = slewedMs === null ? 0 : (rtcLead?.slewedMs ?? slewedMs);
  const verdict = {
    ...{ ...boot, ...moves, trustedWallMs: file.trustedWallMs, slewedMs, wasCurrent: bound.wasCurrent },
    agreed: measured || boundMs > 0 ? pin(offsetMs, errorMs) : null,
    ...{ evidence: measured?.evidence ?? 'none', updatedAt: measured?.updatedAt ?? null },
    rate: measured ? { ppm: slewedMs === null ? 0 : measured.steadyPpm, skewPpm } : null,
    ...{ challenger: null, unsettled: null, rateAnchor: null, sources: [], jumpedMs: 0 },
    lastReport: lastReport && {
      ...{ ...lastReport, slewPpm: measured?.slewPpm ?? null },
      mark: { rawMs, wallMinusRawMs, offsetMs: lastReport.offsetMs, jumpedMs: 0 },
    },
    resampling: { isInDoubt: true, lastAt: null, wasAnswered: false, fruitless: 0 },
    rtc: rtcLead
      ? {
          ...{ readAt: rtcLead.at, rawMs: rtcLead.at - rtcSlewedMs, aheadMs: rtcLead.mostMs + rtcSlewedMs },
          ...{ steppedMs: 0, movedAt: null, gainedMs: null },
        }
      : null,
    lastSafe: movedMs === null ? null : pin(Math.abs(movedMs) < Math.abs(daemonStepsMs) ? movedMs : daemonStepsMs, 0),
    ...{ isJumpSuspect: true, hasAskedWitnesses: true, outsideMs: sum('sizeMs') },
    dissent: dissent ? { ...dissent, interval: pin(dissent.offsetMs, dissent.errorMs) } : null,
    kernelUpdate: kernel
      ? { ...kernel, at: kernel.updatedAt, monotonicMs: kernel.readAtMonotonicMs, maxErrorMs: kernel.errorMs }
      : null,
  };
  return { ...file, version: 3, verdict, timeline: { ...boot, ...moves, nextEventId: file.nextEventId } };
}

/** By the version that each reads. Each writes the next. */
export const MIGRATIONS: Readonly<Record<number, v.GenericSchema<unknown, { version: number }>>> = {
  1: fromVersion1,
  2: v.pipe(Version2, v.transform(toIntervals)),
};
