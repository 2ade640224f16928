// The verdict in words, for the terminal and for the page.
import { DAEMON_IDS, type Health, type Liveness, type TimeSource } from '../health.ts';
import { formatDuration, formatOffset, formatStep } from './duration.ts';

/** Below this, a slew is the usual trimming. */
const NOTABLE_SLEW_PPM = 500;

export const MEANINGS: Readonly<Record<Health['state'], string>> = {
  ok: 'the clock is synchronised',
  holdover: 'the clock was good, and is running without its sources',
  settling: 'the clock has jumped',
  untrusted: 'the clock is wrong, or may be',
  unknown: 'nothing shows that the clock is right',
  override: 'set by an operator',
};

/** A reason says what there is to say of a daemon, and a host without chronyd has no config to read. */
export const isWorthANote = (collector: string, { evidence }: Health): boolean =>
  collector === 'chrony_config' ? evidence === 'chrony' : !DAEMON_IDS.some((id) => id === collector);

export const sourceLabel = ({ address, name }: TimeSource): string => (name ? `${name} (${address})` : address);

export function healthDetails(health: Health, problems: Liveness['problems']): [label: string, text: string][] {
  const { reasons, lastStep, pendingStepMs, slewPpm, retryAfterMs, holdoverRemainingMs } = health;
  const by = lastStep?.cause === 'unknown' ? '' : ` by ${lastStep?.cause}`;
  const lacking = problems.filter(({ collector }) => isWorthANote(collector, health));
  const rows: (readonly [label: string, text: string | false | null])[] = [
    ...reasons.map(({ message }) => ['Why', message] as const),
    ['Clock', describeMeasurement(health)],
    ['Coming', pendingStepMs !== null && `a correction ${formatStep(pendingStepMs)}`],
    [
      'Slew',
      slewPpm !== null &&
        Math.abs(slewPpm) >= NOTABLE_SLEW_PPM &&
        `${(Math.abs(slewPpm) / 1e4).toFixed(2)}% ${slewPpm < 0 ? 'slow' : 'fast'}`,
    ],
    ['Last step', lastStep && `${formatStep(lastStep.sizeMs)}${by}, ${formatDuration(lastStep.ageMs)} ago`],
    ['Wait', retryAfterMs !== null && `at least ${formatDuration(retryAfterMs)} more`],
    ['Holdover', holdoverRemainingMs !== null && `${formatDuration(holdoverRemainingMs)} left`],
    ...lacking.map(({ message }) => ['Note', message] as const),
  ];
  return rows.flatMap(([label, text]) => (text ? [[label, text]] : []));
}

function describeMeasurement({ offsetMs, errorBoundMs, sampleAgeMs, evidence }: Health): string {
  if (errorBoundMs === null) return sampleAgeMs === null ? 'not measured' : `no known bound (${evidence})`;
  const offset = offsetMs === null ? '' : `${formatOffset(offsetMs)}, `;
  return `${offset}within ${formatDuration(errorBoundMs)} (${evidence}, ${formatDuration(sampleAgeMs ?? 0)} ago)`;
}
