import { LONGEST_HOLD_DOWN_MS, SMALLEST_STEP_MS } from '../../../base/sentinel.ts';
import { checkKeys, choiceOption, numberOption } from '../options.ts';
import type { Recorder } from '../recorder.ts';
import type { GuardRules } from './judgement.ts';

export interface ClockGuardOptions {
  /** http://HOST:PORT, https://HOST:PORT or unix:PATH. By default $CLOCKWARDEN_URL, else the agent's own default. */
  readonly url?: string | undefined;
  readonly token?: string | undefined;
  /** The PEM certificate that signed the agent's. */
  readonly ca?: string | Uint8Array | undefined;
  /** Your own limit on the error bound, in place of the agent's. */
  readonly maxErrorMs?: number | undefined;
  /** 'proceed' is for idempotent work. */
  readonly whenUnknown?: 'refuse' | 'proceed' | undefined;
  /** Refuses nothing, and counts what it would have refused. */
  readonly reportOnly?: boolean | undefined;
  /** How long a safe answer outlasts a silent agent. 30 s by default. */
  readonly graceMs?: number | undefined;
  /** The hold-down after a step that this process sees, once its replay is over. 30 s by default. */
  readonly settleMs?: number | undefined;
  readonly stepThresholdMs?: number | undefined;
  /** Polls this often, in place of following the agent's stream. */
  readonly pollMs?: number | undefined;
  readonly timeoutMs?: number | undefined;
  readonly metrics?: Recorder | undefined;
}

const OPTIONS = [
  'url',
  'token',
  'ca',
  'maxErrorMs',
  'whenUnknown',
  'reportOnly',
  'graceMs',
  'settleMs',
  'stepThresholdMs',
  'pollMs',
  'timeoutMs',
  'metrics',
];

export interface Settings extends GuardRules {
  readonly pollMs: number;
  readonly onlyPolls: boolean;
  readonly timeoutMs: number;
}

export function settingsOf(options: ClockGuardOptions): Settings {
  checkKeys('ClockGuard', options, OPTIONS);
  const pollMs = numberOption('pollMs', options.pollMs ?? 500, 10, 60_000);
  const timeoutMs = numberOption('timeoutMs', options.timeoutMs ?? 1000, 10, 60_000);
  return {
    pollMs,
    onlyPolls: options.pollMs !== undefined,
    timeoutMs,
    // A slow answer, the pause, and then another slow one.
    lateAfterMs: pollMs + 2 * timeoutMs,
    stepThresholdMs: numberOption('stepThresholdMs', options.stepThresholdMs ?? 100, SMALLEST_STEP_MS),
    settleMs: numberOption('settleMs', options.settleMs ?? 30_000, 0, LONGEST_HOLD_DOWN_MS),
    graceMs: numberOption('graceMs', options.graceMs ?? 30_000, 0),
    whenUnknown: choiceOption('whenUnknown', options.whenUnknown ?? 'refuse', ['refuse', 'proceed']),
    reportOnly: choiceOption('reportOnly', options.reportOnly ?? false, [true, false]),
  };
}
