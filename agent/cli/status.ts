import type { Health, Liveness } from '../../client/health.ts';
import { instant, pause } from '../../client/waiting.ts';
import { formatDuration, formatOffset, formatStep } from '../text/duration.ts';
import { printable } from '../text/printable.ts';
import { type AskFlags, agentAt, NoAgent } from './ask.ts';
import { readDuration } from './values.ts';

const POLL_MS = 200;
/** Below this, a slew is the usual trimming. */
const NOTABLE_SLEW_PPM = 500;

const MEANINGS: Readonly<Record<Health['state'], string>> = {
  ok: 'the clock is synchronised',
  holdover: 'the clock was good, and is running without its sources',
  settling: 'the clock has jumped',
  untrusted: 'the clock is wrong, or may be',
  unknown: 'nothing shows that the clock is right',
  override: 'set by an operator',
};

export async function runStatus(flags: AskFlags & { readonly wait?: string }): Promise<number> {
  const deadline = instant() + readDuration('--wait', flags.wait ?? '0s', '0s', '365d');
  const agent = agentAt(flags);
  const ask = () =>
    agent.health().catch((error: unknown) => (error instanceof NoAgent ? error : Promise.reject(error)));
  let answer = await ask();
  while ((answer instanceof NoAgent || !answer.safe) && instant() < deadline) {
    await pause(Math.min(POLL_MS, deadline - instant()));
    answer = await ask();
  }

  if (answer instanceof NoAgent) {
    const reasons = [{ code: 'agent_unreachable', message: answer.message }];
    if (flags.json) console.log(JSON.stringify({ safe: false, state: 'unknown', reasons }));
    console.error(`clockwarden: ${printable(answer.message)}`);
    return 1;
  }
  if (flags.json) console.log(JSON.stringify(answer));
  else console.log(describeHealth(answer, (await agent.liveness().catch(() => null))?.problems ?? []));
  return answer.safe ? 0 : 1;
}

export function describeHealth(health: Health, problems: Liveness['problems']): string {
  const { safe, state, reasons, lastStep, pendingStepMs, slewPpm, retryAfterMs, holdoverRemainingMs } = health;
  const by = lastStep?.cause === 'unknown' ? '' : ` by ${lastStep?.cause}`;
  // A reason has said what there is to say of chronyd.
  const lacking = problems.filter(
    ({ collector }) => !collector.startsWith('chrony') || (health.evidence === 'chrony' && collector !== 'chrony'),
  );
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
  const lines = rows.flatMap(([label, text]) => (text ? [`${label.padEnd(10)} ${printable(text, 500)}`] : []));
  return [`${(safe ? 'SAFE' : 'NOT SAFE').padEnd(10)} ${state}: ${MEANINGS[state]}`, ...lines].join('\n');
}

function describeMeasurement({ offsetMs, errorBoundMs, sampleAgeMs, evidence }: Health): string {
  if (errorBoundMs === null) return 'not measured';
  const offset = offsetMs === null ? '' : `${formatOffset(offsetMs)}, `;
  return `${offset}within ${formatDuration(errorBoundMs)} (${evidence}, ${formatDuration(sampleAgeMs ?? 0)} ago)`;
}
