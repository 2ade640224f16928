import { messagePatterns, readMessage } from '../../../agent/evidence/journal/messages.ts';
import { claimedSender, SENDERS, type SenderName } from '../../../agent/evidence/journal/senders.ts';
import { type LogFact, logFact } from '../log-fact.ts';
import { PROGRAM_MESSAGES } from './messages/programs.ts';
import { mentionsTime } from './time-words.ts';
import { readUnknown } from './unknown-messages.ts';

/** What chronyd puts before a message on standard error, and in a debug build. */
const CHRONYD_PREFIX = /^(?:\d{4}-\d\d-\d\dT[\d:]{8}Z )?(?:\w+\.c:\d+:\(\w+\) )?/;
/** With three decimals, what a cut took from the number no longer matters. */
const CUT_AFTER_NUMBER = /^(System clock (?:was stepped|wrong) by -?\d+\.\d{3,})(?!\d)(?! seconds \((?:st|i))/;
const AUDIT_RECORD = /\btype=(?:1332|TIME_INJOFFSET) (?:msg=)?audit\([^)]*\) ?: /;
/** These name no cause, so they change the clock by an amount that may be nil. */
const ONLY_SET = ['resolved:change', 'systemd:changed'];

/** Other names of those programs: their packages, their relays, and the unit of PID 1. */
const ALIASES: ReadonlyMap<string, string> = new Map([
  ['chrony', 'chronyd'],
  ['ntpsec', 'ntpd'],
  ['audispd', 'audit'],
  ['audisp-syslog', 'audit'],
  ['init.scope', 'systemd'],
]);
/** What ntpdate and ntpd put before a message on a terminal, and so in the log of a script that runs them. */
const NTP_PREFIX = /^\d\d? \w{3} [\d:]{8} (ntpdate|ntpd)\[\d+\]: /;

const ALL_PROGRAMS = [...new Set([...Object.keys(SENDERS), ...Object.keys(PROGRAM_MESSAGES)])];
/** One test in place of a hundred, for text that names no sender and is seldom about time. */
const [STARTS_MESSAGE, HOLDS_MESSAGE] = (() => {
  const more = Object.values(PROGRAM_MESSAGES).flatMap((rows) => rows.map(([pattern]) => pattern));
  const sources = [...messagePatterns(), ...more].map(({ source }) => source);
  const anchored = sources.filter((source) => source.startsWith('^'));
  return [anchored, sources.filter((source) => !anchored.includes(source))].map((some) => new RegExp(some.join('|')));
})();
const isSender = (name: string): name is SenderName => Object.hasOwn(SENDERS, name);

/** The name of the program that a tag such as "/usr/sbin/chronyd" stands for, if we read its messages. */
export function programOf(tag: string): string | null {
  const name = tag.slice(tag.lastIndexOf('/') + 1);
  const known = claimedSender(name) ?? ALIASES.get(name) ?? (Object.hasOwn(PROGRAM_MESSAGES, name) ? name : null);
  if (known || !name.endsWith('.service')) return known;
  // From `journalctl -o with-unit`.
  if (/^systemd-(?:suspend|hibernate|hybrid-sleep)/.test(name)) return 'systemd-sleep';
  return Object.entries(SENDERS).find(([, sender]) => 'units' in sender && sender.units.test(name))?.[0] ?? null;
}

function fromAgentTable(sender: SenderName, text: string, detail: string): LogFact | null {
  const reading = readMessage(sender, text);
  // Our own table says more of a daemon that gives up.
  if (!reading || reading.meaning.kind === 'daemon_gave_up') return null;
  const { form, cause, meaning } = reading;
  if (meaning.kind === 'step_hint') {
    return logFact(ONLY_SET.includes(form) ? 'clock_set' : 'step', form, detail, {
      cause,
      direction: meaning.direction,
    });
  }
  const sizeMs = 'sizeMs' in meaning ? meaning.sizeMs : null;
  return logFact(meaning.kind === 'correction' ? 'slew' : meaning.kind, form, detail, { cause, sizeMs });
}

function fromProgram(program: string, text: string, detail: string): LogFact | null {
  if (isSender(program)) {
    const mended = CUT_AFTER_NUMBER.exec(text)?.[1];
    const known = fromAgentTable(program, mended ? `${mended} seconds` : text.replace(/\(st.*/, '(step)'), detail);
    if (known) return known;
  }
  for (const [index, [pattern, read]] of (PROGRAM_MESSAGES[program] ?? []).entries()) {
    const captures = pattern.exec(text)?.slice(1);
    if (!captures) continue;
    const reading = typeof read === 'function' ? read(captures) : read;
    return logFact(reading.kind, `${program}:${index}`, detail, reading);
  }
  return null;
}

/** What a message that says nothing known may yet mean. */
export const readDoubt = (tag: string | null, message: string): LogFact | null =>
  readUnknown(message, tag === null ? null : programOf(tag), tag);

/** What a message says. With no tag, its words must show who wrote it. */
export function readFact(tag: string | null, message: string): LogFact | null {
  const detail = tag ? `${tag}: ${message}` : message;
  const program = tag === null ? null : programOf(tag);
  const audit = tag === null || program === 'kernel' || program === 'audit' ? AUDIT_RECORD.exec(message) : null;
  if (audit) {
    const fact = fromProgram('audit', `TIME_INJOFFSET ${message.slice(audit.index)}`, detail);
    // Without auditd, the journal has each record twice: from the kernel's log, and from the audit socket.
    return fact && program === 'kernel' ? { ...fact, form: 'kernel:audit' } : fact;
  }
  const text = message.replace(CHRONYD_PREFIX, '').replace('’', "'");
  if (program) return fromProgram(program, text, detail);
  const [prefix = '', relayed] = NTP_PREFIX.exec(text) ?? [];
  if (relayed) return fromProgram(relayed, text.slice(prefix.length), detail);
  // A container's log bears the container's name, and chronyd's own prefix.
  if (tag !== null) return text === message ? null : fromProgram('chronyd', text, detail);
  if (!STARTS_MESSAGE?.test(text) && !(mentionsTime(text) && HOLDS_MESSAGE?.test(text))) return null;
  for (const candidate of ALL_PROGRAMS) {
    const found = fromProgram(candidate, text, detail);
    if (found) return found;
  }
  return null;
}
