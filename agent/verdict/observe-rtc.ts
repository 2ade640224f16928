// A pause of a virtual machine stops every clock that the sentinel reads. The hardware clock keeps the host's time.
import { formatDuration } from '../../base/text/duration.ts';
import { FASTEST_SLEW } from './daemon-steps.ts';
import { addEvent, type Draft } from './draft.ts';
import type { RtcSeen } from './observation.ts';
import { newEpoch } from './observe-jump.ts';
import { noteMove } from './plausibility.ts';
import type { RtcLead } from './state.ts';
import { addUnmeasured } from './unmeasured.ts';

const GRAIN_MS = 1000;
/** A write can restart the hardware clock's second, and so move it by this much more than was meant. */
const NOISE_MS = 1000;

/** More than any hardware clock drifts. */
const DRIFT = 1000e-6;

export function observeRtc(draft: Draft, { askedAt, rtcMs, zoneMs }: RtcSeen): void {
  const { state, now } = draft;
  const before = state.rtcLead;
  const leastMs = rtcMs - now.at;
  const lead = { at: now.at, mostMs: rtcMs + GRAIN_MS - askedAt, slewedMs: state.kernel?.slewed.totalMs ?? null };
  state.rtcLead = lead;
  if (!before) return;
  const allowedMs = before.mostMs + gainWithoutPauseMs(before, lead);
  // The limit is carried on, so that pauses which are too short to be seen add up.
  if (leastMs - allowedMs < NOISE_MS) state.rtcLead = { ...lead, mostMs: Math.min(lead.mostMs, allowedMs) };
  // A write brings the hardware clock to the system's time. A pause takes it away.
  const isAt = (timeMs: number) => timeMs - now.at > leastMs - NOISE_MS && timeMs - now.at < lead.mostMs + NOISE_MS / 2;
  if (leastMs - allowedMs < NOISE_MS || isAt(now.wallMs) || isAt(now.wallMs + zoneMs)) return;

  const sizeMs = Math.round(lead.mostMs - before.mostMs);
  const detail = `the hardware clock ran on for ${formatDuration(sizeMs)} while the system's clocks stood still`;
  const { id } = addEvent(draft, { kind: 'pause', sizeMs, cause: 'unknown', evidence: [{ witness: 'rtc', detail }] });
  newEpoch(draft);
  addUnmeasured(state, {
    eventId: id,
    at: now.at,
    sizeMs: -sizeMs,
    doubtMs: sizeMs - (leastMs - allowedMs),
    isPause: true,
  });
  noteMove(state, -sizeMs);
  // The operator vouched for the clock as it was then.
  if (state.override?.safe) state.override = null;
}

/** The hardware clock also gains on a timeline that is being slowed. */
function gainWithoutPauseMs(before: RtcLead, { at, slewedMs }: RtcLead): number {
  if (slewedMs === null || before.slewedMs === null) return (at - before.at) * FASTEST_SLEW;
  return (at - before.at) * DRIFT + Math.max(0, before.slewedMs - slewedMs);
}
