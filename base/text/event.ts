import type { ClockEvent } from '../health.ts';
import { formatDuration, formatStep } from './duration.ts';

/** An event in a few words. */
export function describeEvent({ kind, sizeMs, cause, evidence }: ClockEvent): string {
  const by = cause === 'unknown' ? '' : ` by ${cause}`;
  if (kind === 'step' || kind === 'slew') {
    const verb = kind === 'step' ? 'was stepped' : 'is being slewed';
    return `the clock ${verb}${sizeMs === null ? '' : ` ${formatStep(sizeMs)}`}${by}`;
  }
  if (kind === 'resume') return `the host resumed from ${formatDuration(sizeMs ?? 0)} of suspend`;
  if (kind === 'pause') return `the machine was paused for ${formatDuration(sizeMs ?? 0)}`;
  if (kind === 'clock_set') return 'the clock was set, with no net change';
  return evidence[0]?.detail ?? kind;
}
