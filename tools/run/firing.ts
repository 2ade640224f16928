// Whether what started `run` seems to keep the schedule that `run` was given.
import { formatDuration } from '../../base/text/duration.ts';
import type { Claim } from '../../clients/node/jobs/types.ts';
import { givenSchedule } from '../../clients/node/schedule/given.ts';
import { LONGEST_ALLOWANCE_MS, slotOf } from '../../clients/node/schedule/schedule.ts';
import { zoneNamed } from '../../clients/node/schedule/zone.ts';
import type { RunSettings } from './settings.ts';

/** cronie reads its schedules in CRON_TZ. Debian's cron ignores it, yet passes it on. So only the operator knows. */
export function zoneDoubt({ schedule, isNamed, startMs }: RunSettings): string | null {
  const name = process.env.CRON_TZ;
  if (!name || isNamed || schedule?.zone) return null;
  try {
    if (zoneNamed(name)(startMs) === zoneNamed(null)(startMs)) return null;
  } catch {
    // An unknown zone is as doubtful.
  }
  return `CRON_TZ is set, but --schedule is read in the host's zone; give --tz ${name} if your cron obeys CRON_TZ (cronie does, Debian's does not), or else --tz with the host's zone`;
}

/** For a start that is skipped, and fits no slot. It passes as merely late only if its slot has run. */
export function misfit(settings: RunSettings, claim: Claim | null): { hint: string; mayLoseRun: boolean } | null {
  const { schedule, slotMs, isNamed, startMs } = settings;
  // Hosts that start together, however late, are one firing.
  const firedMs = Math.max(slotMs, claim ? Date.parse(claim.startedAt) : slotMs);
  if (!schedule || isNamed || startMs - firedMs <= LONGEST_ALLOWANCE_MS) return null;
  const late = `this start is ${formatDuration(startMs - slotMs)} after that slot`;
  // A pod may have cleared its environment, and other schedulers use the same parser as Kubernetes.
  const inCronJob = givenSchedule(schedule.text, schedule.zone, 'kubernetes');
  if (slotOf(inCronJob, startMs) > slotMs)
    return {
      hint: `${late}, but a CronJob has a later one; to run on its days, write "${inCronJob.text}"`,
      mayLoseRun: true,
    };
  // Whoever is running the slot will report how it ends.
  const hasRun = claim?.state === 'succeeded' || claim?.state === 'running';
  const hint = `${late}; if it is a new run, make --schedule and --tz match what starts it`;
  return { hint, mayLoseRun: !hasRun || zoneDoubt(settings) !== null };
}
