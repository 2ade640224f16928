import { UsageError } from '../../base/errors.ts';
import { type Attempts, DEFAULT_BACKOFF_MS, MOST_ATTEMPTS } from '../../clients/node/jobs/attempts.ts';
import { isJobName, JOB_NAMES } from '../../clients/node/jobs/name.ts';
import { givenSchedule } from '../../clients/node/schedule/given.ts';
import { type Schedule, slotOf } from '../../clients/node/schedule/schedule.ts';
import type { AskFlags } from '../agent-client.ts';
import { readDuration, readFlag } from '../flag-values.ts';
import type { StoreFlags } from '../store/location.ts';
import { checkWritable } from './textfile.ts';

export interface RunFlags extends AskFlags, StoreFlags {
  readonly job: string;
  readonly schedule?: string;
  readonly tz?: string;
  readonly catchUp?: string;
  readonly slot?: string;
  readonly clock: 'agent' | 'store';
  readonly attempts?: string;
  readonly backoff?: string;
  readonly gate?: string;
  readonly gateTtl: string;
  readonly maxDefer?: string;
  readonly maxError?: string;
  readonly reportOnly?: boolean;
  readonly shell?: string;
  readonly skippedExit: string;
  readonly retry?: string;
  readonly list?: boolean;
  readonly textfileDir?: string;
}

/** The flags of `run`, checked and read. */
export interface RunSettings {
  readonly command: readonly string[];
  readonly startMs: number;
  readonly schedule: Schedule | null;
  readonly slotMs: number;
  /** By --slot or --retry. */
  readonly isNamed: boolean;
  /** The slot that this start belongs to, or a later one that is named. */
  readonly dueSlotMs: number;
  readonly catchUpMs: number | undefined;
  readonly attempts: Attempts | undefined;
  readonly nextSlotMs: number;
  readonly maxDeferMs: number;
  readonly gateTtlMs: number;
  readonly skippedExit: number;
  readonly maxErrorMs: number | undefined;
}

const LONGEST_DEFAULT_DEFER_MS = 15 * 60_000;
const INSTANT = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d{1,3})?)?(Z|[+-]\d\d:\d\d)$/;

export function checkName(flag: string, name: string): void {
  if (!isJobName(name)) throw new UsageError(`${flag} takes ${JOB_NAMES}`);
}

export function readRunSettings(words: readonly string[], flags: RunFlags, startMs: number): RunSettings {
  const command = flags.shell === undefined ? words : ['/bin/sh', '-c', flags.shell];
  if (!(flags.shell ?? words[0]) || (flags.shell !== undefined && words.length > 0)) {
    throw new UsageError("give the command after --, or as --shell 'LINE', and not both");
  }
  if (flags.gate !== undefined) checkName('--gate', flags.gate);
  if (flags.textfileDir !== undefined && !flags.reportOnly)
    readFlag('--textfile-dir', flags.textfileDir, checkWritable);
  if (!/^\d{1,3}$/.test(flags.skippedExit) || Number(flags.skippedExit) > 255)
    throw new UsageError('--skipped-exit takes a number from 0 to 255');

  // The kubelet sets this in every container.
  const starter = process.env.KUBERNETES_SERVICE_HOST ? 'kubernetes' : 'cron';
  const schedule =
    flags.schedule === undefined
      ? null
      : readFlag('--schedule', flags.schedule, (text) => givenSchedule(text, flags.tz ?? null, starter));
  const [namingFlag, named] = flags.retry === undefined ? ['--slot', flags.slot] : ['--retry', flags.retry];
  let slotMs: number;
  if (named !== undefined) slotMs = readFlag(namingFlag, named, (text) => readSlot(text, schedule));
  else if (schedule) slotMs = slotOf(schedule, startMs);
  else throw new UsageError('give --schedule, the same as in the crontab line or the timer');
  if (!Number.isFinite(slotMs)) throw new UsageError('--schedule names no time that has come; check it, and the clock');

  const nextSlotMs = schedule?.next(slotMs) ?? Infinity;
  return {
    command,
    startMs,
    schedule,
    slotMs,
    isNamed: named !== undefined,
    dueSlotMs: named === undefined ? slotMs : Math.max(slotMs, schedule?.previous(startMs) ?? slotMs),
    catchUpMs: flags.catchUp === undefined ? undefined : readDuration('--catch-up', flags.catchUp, '0s', '366d'),
    attempts: readAttempts(flags),
    nextSlotMs,
    maxDeferMs:
      flags.maxDefer === undefined
        ? Math.min(LONGEST_DEFAULT_DEFER_MS, nextSlotMs - slotMs)
        : readDuration('--max-defer', flags.maxDefer, '0s', '7d'),
    gateTtlMs: readDuration('--gate-ttl', flags.gateTtl, '500ms', '1h'),
    skippedExit: Number(flags.skippedExit),
    maxErrorMs: flags.maxError === undefined ? undefined : readDuration('--max-error', flags.maxError, '0.001ms', '1d'),
  };
}

function readAttempts({ attempts, backoff, reportOnly }: RunFlags): Attempts | undefined {
  if (attempts === undefined && backoff !== undefined) throw new UsageError('--backoff needs --attempts');
  const most = Number(attempts ?? 1);
  if (!/^\d+$/.test(attempts ?? '1') || most < 1 || most > MOST_ATTEMPTS)
    throw new UsageError(`--attempts takes a number from 1 to ${MOST_ATTEMPTS}`);
  const backoffMs = backoff === undefined ? DEFAULT_BACKOFF_MS : readDuration('--backoff', backoff, '0s', '1d');
  // A trial changes nothing in how often the command runs.
  return most > 1 && !reportOnly ? { most, backoffMs } : undefined;
}

/** A mistyped slot has no claim, so it would be run as a new one. */
function readSlot(text: string, schedule: Schedule | null): number {
  const slotMs = INSTANT.test(text) ? Date.parse(text) : Number.NaN;
  // Date.parse takes 30 February for a day in March.
  const day = text.slice(0, 10);
  if (Number.isNaN(slotMs) || !new Date(day).toISOString().startsWith(day))
    throw new UsageError('write it as "run --list" does, such as 2026-12-25T03:00:00Z');
  if (schedule && schedule.previous(slotMs) !== slotMs)
    throw new UsageError('that is not a time of --schedule; see "run --list"');
  return slotMs;
}
