// Lengths of time, as logs write them and as we do.
import parseDuration from 'parse-duration';
import { formatDuration } from '../../base/text/duration.ts';

/** From Go's "1m0.15s", HikariCP's "1h49m4s668ms" or systemd's "-1min 4.2s". NaN if it is none. */
export const spanMs = (text = ''): number => Number((parseDuration(text) ?? Number.NaN).toFixed(3));

/** To the millisecond, where the short form has lost that. */
export function exactly(ms: number): string {
  const seconds = Number(Math.abs(ms / 1e3).toFixed(3));
  return seconds < 1 || formatDuration(ms) === `${seconds.toFixed(3).replace(/00$/, '')} s` ? '' : ` (${seconds} s)`;
}

export function hoursAndMinutes(ms: number): string {
  const seconds = Math.round(ms / 1e3);
  if (seconds < 120 || seconds > 48 * 3600) return formatDuration(ms);
  const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)} h ` : '';
  return `${hours}${Math.floor(seconds / 60) % 60} min ${seconds % 60} s`;
}
