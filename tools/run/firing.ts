// Whether what started `run` seems to keep the schedule that `run` was given.
import { formatDuration } from '../../base/text/duration.ts';
import type { Claim } from '../../clients/node/jobs/types.ts';
import { LONGEST_ALLOWANCE_MS } from '../../clients/node/schedule/schedule.ts';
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

/** For a start that is skipped: why it may have been meant as a run of its own. */
export function misfit({ slotMs, isNamed, startMs }: RunSettings, claim: Claim | null): string | null {
  // Hosts that start together, however late, are one firing.
  const firedMs = Math.max(slotMs, claim ? Date.parse(claim.startedAt) : slotMs);
  if (isNamed || startMs - firedMs <= LONGEST_ALLOWANCE_MS) return null;
  return `this start is ${formatDuration(startMs - slotMs)} after that slot; if it is a new run, make --schedule and --tz match what starts it`;
}
