import { MENTIONS_TIME } from '../parse/claim.ts';
import { readStamp } from '../parse/stamp.ts';
import type { Wall } from '../wall.ts';

/** A line of syslog: its stamp up to the minute, the seconds, the zone and the host. A tag follows, but no JSON. */
const SYSLOG_LINE =
  /^((?:[^\s>|]{3,6} [ \d]\d |\d{4}-\d\d-\d\dT)\d\d:\d\d):([0-5]\d(?:\.\d+)?)(Z|[+-]\d\d:?\d\d|) ([\w.-]{1,255}) [^\s:]+: (?!\{"level")/;

/**
 * Nearly all of a large log is about other things, and only its stamps matter.
 * This takes those lines for the price of two matches, and parses a date once a minute.
 */
export function dullLineSkimmer(onStamp: (host: string, wall: Wall) => void): (line: string) => boolean {
  let [minute, zone] = ['', ''];
  let start: Wall | null = null;
  return (line) => {
    const match = SYSLOG_LINE.exec(line);
    if (!match || MENTIONS_TIME.test(line)) return false;
    if (match[1] !== minute || match[3] !== zone) {
      [minute, zone] = [match[1] ?? '', match[3] ?? ''];
      start = readStamp(`${minute.replace('  ', ' ')}:00${zone}`)?.wall ?? null;
    }
    if (!start) return false;
    const ms = start.ms + Number(match[2]) * 1e3;
    onStamp(match[4] ?? '', { ms, zoneMinutes: start.zoneMinutes, hasYear: start.hasYear });
    return true;
  };
}
