import { readApplicationError } from './application-errors.ts';
import { readChronycLine } from './chronyc.ts';
import { readConfigLine } from './config-line.ts';
import { type Item, type LogItem, NO_MOMENT, NOISE } from './item.ts';
import { readJson } from './json-record.ts';
import { LABEL, readStampedLine, readUnstampedLine } from './log-line.ts';
import { readStamp } from './stamp.ts';
import { readTrackingRow } from './tracking-log.ts';
import { mayBeAboutClock, readUnknown } from './unknown-messages.ts';

/** No message that we read is nearly as long. */
const LONGEST_TEXT = 4096;

const REBOOT = /^-- (?:Reboot|Boot ([\da-f]{32})) --$/;
const PROMPTS = [
  /^(?:\(\S+\) )?\[?[\w.-]+@(?<host>[\w.-]+)(?:[: ][^$#%]{0,200})? ?[$#%](?: (?<command>.*))?$/,
  /^(?:[$%❯➜]|chronyc>|PS [^>]{1,200}>)(?: (?<command>.*))?$/,
  /^(?:# ?)?(?<command>(?:sudo )?(?:chronyc|journalctl|ntpdate|timedatectl|dmesg|clockwarden)(?: [^:]*)?)$/,
  // Ansible's line before each host's output, and the one that `tail` puts before each file.
  /^(?<host>[\w.-]+) \| (?:CHANGED|SUCCESS|FAILED) \| rc=\d+ >>$/,
  /^==> .* <==$/,
];
/** Comments, fences and journalctl's remarks. A row of `sources` that could not be read is none of these. */
const REMARK =
  /^(?:[[\]]?$|[!;%]|#(?![*+?x~,-] ?\S+ \d|,)|```|~~~|-- .* --$|<\/?(?:pre|code)>|\{(?:code|noformat).*\}$)/;

/** Programs put their stamps after a level, in JSON, or between bars. */
const STAMP_ANYWHERE = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?/;
const STAMP_FIELD = new RegExp(
  `(?<=^.{0,60}|"(?:time|ts|@?timestamp)":")(?<!(?:from|current time|to) )${STAMP_ANYWHERE.source}`,
);
/** A level or a Java class, where syslog has the host. */
const NO_HOST = /^(?:[A-Z]|TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|SEVERE|FATAL|CRITICAL|[a-z\d.]+\.[A-Z][a-z]\w+)$/;

/** What a cleaned line holds, or null if it is not understood. */
export function readLine(whole: string): readonly Item[] | null {
  const isJson = /^\[? ?\{ ?"/.test(whole);
  const text = whole.slice(0, LONGEST_TEXT);
  const items = isJson ? readJson(whole.replace(/,$/, '')) : readText(text);
  const [first] = items ?? [];
  const isSilent = items?.every((one) => one.type === 'noise' || (!isJson && one.type === 'log' && !one.fact)) ?? true;
  const isRemark = !isJson && first?.type === 'noise';
  if (!isSilent || isRemark) return items;
  const fact = mayBeAboutClock(text) ? readApplicationError(readStamp(text)?.rest ?? text) : null;
  // Any other line that is not understood may be a piece of a wrapped one.
  const doubt = !fact && isJson && items ? readUnknown(text) : null;
  if (!fact && !doubt) return items;
  const own: LogItem = first?.type === 'log' ? first : { type: 'log', witness: 'log', ...NO_MOMENT, fact };
  const wall = own.wall ?? readStamp(STAMP_FIELD.exec(text)?.[0] ?? '')?.wall ?? null;
  return [{ ...own, host: NO_HOST.test(own.host ?? '') ? null : own.host, wall, fact, doubt: () => doubt }];
}

function readText(text: string): readonly Item[] | null {
  const stamped = readTrackingRow(text) ?? readStampedLine(text.replace(/^#{1,6} /, ''));
  if (stamped) return stamped;
  const reboot = REBOOT.exec(text);
  if (reboot) return [{ type: 'reboot', bootId: reboot[1] ?? null }];
  for (const prompt of PROMPTS) {
    const match = prompt.exec(text);
    if (match) return [{ type: 'prompt', host: match.groups?.host ?? null, command: match.groups?.command ?? '' }];
  }
  const reported = readChronycLine(text) ?? readLabelledReport(text);
  return reported ?? (REMARK.test(text) ? NOISE : (readUnstampedLine(text) ?? readConfigLine(text)));
}

function readLabelledReport(text: string): readonly Item[] | null {
  const [label = '', host] = LABEL.exec(text) ?? [];
  const items = host ? readChronycLine(text.slice(label.length)) : null;
  // In "Error: 506 Cannot talk to daemon", the label is no host.
  return host && items && !/^(?:error|std\w+|msg)$/i.test(host) ? [{ type: 'host_label', host }, ...items] : items;
}
