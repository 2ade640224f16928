import { type Instant, plus } from '../../base/clocks.ts';
import type { ReportedSource, Sample } from './daemon-report.ts';
import type { SourceHistory, VerdictState } from './state.ts';

/** A daemon may give ages in whole seconds. */
const AGE_GRAIN_MS = 1000;
/** It counts them on its corrected timescale, from which a slewed monotonic clock can differ by a tenth. */
const AGE_RATE_DOUBT = 0.12;

export const NO_SAMPLES = { measuredMs: null, age: null, arrivedAfter: null, late: false, last: null, previous: null };

/**
 * Tells when each source has a new sample, and how early that can have been taken. Ages alone cannot: a step that
 * the daemon has not noticed shifts them all.
 */
export function followSources(
  state: VerdictState,
  sources: readonly ReportedSource[],
  askedAt: Instant,
): SourceHistory[] {
  const lastPoll = state.lastReport;
  const known = new Map(lastPoll?.sources.map((history) => [history.name, history]));
  const jumped = lastPoll !== null && state.lastJumpAt !== null && state.lastJumpAt >= lastPoll.askedAt;

  return sources.map((source) => {
    const { name, sample } = source;
    const history = known.get(name);
    const ignored = source.state === 'unreach' && (history?.ignored ?? true);
    if (!sample) return { ...NO_SAMPLES, name, ignored };
    const { adjustedMs, errorMs, ageMs } = sample;
    const measuredMs = sample.id ?? sample.measuredMs;
    const age = ageMs === null ? null : { ms: ageMs, at: askedAt };

    if (history?.last && history.measuredMs === measuredMs && (jumped || !ageWasReset(history, sample, askedAt))) {
      const last = { ...history.last, adjustedMs, errorMs };
      return { ...history, ignored, last, age: jumped || !age ? age : (history.age ?? age) };
    }
    const arrivedAfter = history && lastPoll ? lastPoll.askedAt : earliestByAge(state, sample, askedAt);
    const cameLate = ageMs === null || ageMs > (askedAt - arrivedAfter) * (1 + AGE_RATE_DOUBT) + AGE_GRAIN_MS;
    // A late sample was made of readings taken since the one before it.
    const madeAfter = (cameLate || history?.late) && history?.arrivedAfter ? history.arrivedAfter : arrivedAfter;
    const takenAfter = Math.min(madeAfter, arrivedAfter - (source.sampleSpanMs ?? 0)) as Instant;
    const late = !!history?.late || (cameLate && !jumped && !!history);
    const last = { adjustedMs, errorMs, takenAfter };
    return { name, ignored, measuredMs, age, arrivedAfter, late, last, previous: history?.last ?? null };
  });
}

/** With an offset of hours, successive samples round to the same figure, and only the age shows a new one. */
function ageWasReset({ age }: SourceHistory, { ageMs }: Sample, askedAt: Instant): boolean {
  if (age === null || ageMs === null) return false;
  return ageMs - age.ms < (askedAt - age.at) * (1 - AGE_RATE_DOUBT) - AGE_GRAIN_MS - 250;
}

function earliestByAge(state: VerdictState, { ageMs }: Sample, askedAt: Instant): Instant {
  if (ageMs === null) return 0 as Instant;
  const rolledBackMs = state.unmeasured.reduce((sum, move) => sum + Math.max(0, -move.sizeMs) + move.doubtMs, 0);
  return plus(askedAt, -(ageMs * (1 + AGE_RATE_DOUBT) + AGE_GRAIN_MS + rolledBackMs));
}
