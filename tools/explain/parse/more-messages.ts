// Messages that the live agent has no use for, since it watches the clock itself. The rest are in journal/messages.ts.
import { formatDuration, formatOffset } from '../../../base/text/duration.ts';
import { type Code, MAX_ERROR_MS } from '../codes.ts';
import { FORMS, type LogFact } from '../log-fact.ts';

export type PartialFact = Pick<LogFact, 'kind'> & Partial<LogFact>;
export type Row = readonly [pattern: RegExp, read: PartialFact | ((captures: readonly string[]) => PartialFact)];

export const notice = (code: Code, meaning: string): PartialFact => ({ kind: 'notice', notice: { code, meaning } });
const ROUTINE: PartialFact = { kind: 'routine' };
const HARMLESS: PartialFact = { kind: 'harmless' };
const stopped = (code: Code, what: string): PartialFact => ({
  ...notice(code, `${what}, and no start follows`),
  form: FORMS.stopped,
});
/** These give the correction, whose sign is the opposite of the offset's. */
const offsetOf = (seconds = ''): string => formatOffset(Number(seconds) * -1e3);
const toMs = (seconds = ''): number => Math.round(Number(seconds) * 1e6) / 1e3;
const refused =
  (outcome: string) =>
  ([seconds]: readonly string[]) =>
    notice('correction_refused', `the clock was ${offsetOf(seconds)}, and ${outcome}`);
const stepFailed = (cause: LogFact['cause']): PartialFact => ({
  ...notice('correction_refused', `${cause} tried to step the clock, and could not`),
  form: FORMS.stepFailed,
  cause,
});
const cutStep =
  (cause: LogFact['cause']) =>
  ([sign]: readonly string[]): PartialFact => ({ kind: 'step', cause, direction: sign ? (sign === '-' ? -1 : 1) : 0 });

export const onlyMeasured = ([seconds]: readonly string[]): PartialFact =>
  Math.abs(Number(seconds)) * 1e3 > MAX_ERROR_MS
    ? notice('clock_wrong', `a query found the clock ${offsetOf(seconds)}, and changed nothing`)
    : ROUTINE;

/** phc2sys stays "locked" however far off it is. Its offset is in nanoseconds, and positive when ahead. */
function locked([nanoseconds]: readonly string[]): PartialFact {
  const offsetMs = Number(nanoseconds) / 1e6;
  return Math.abs(offsetMs) > MAX_ERROR_MS
    ? notice('clock_wrong', `phc2sys found the clock ${formatOffset(offsetMs)}`)
    : ROUTINE;
}

/** By sender, or by identifier for programs that the agent does not listen to. */
export const MORE_MESSAGES: Readonly<Record<string, readonly Row[]>> = {
  chronyd: [
    [/^System clock wrong by (-?\d{1,19}\.\d+) seconds \(ignored\)/, onlyMeasured],
    [/^Adjustment of (-?\d{1,19}\.\d+) seconds exceeds .*\(exiting/, refused('chronyd exited without correcting it')],
    [/^Adjustment of (-?\d{1,19}\.\d+) seconds (?:exceeds|is invalid)/, refused('chronyd did not correct it')],
    [/^Could not step system clock/, stepFailed('chronyd')],
    [/^System clock interference detected/, notice('competing_daemon', 'another program is adjusting the clock')],
    [/^Adjusting system clock for leap second/, notice('leap_second', 'chronyd slewed a leap second')],
    [/^Ignoring leap second/, notice('leap_second', 'chronyd ignored a leap second')],
    [/^RTC wrong by /, notice('not_a_step', 'this is about the hardware clock, not the system clock')],
    [/^Detected falseticker /, notice('falseticker', 'a source disagreed with the others')],
    [/^(?:Jitter|Root distance) of \S+ exceeds max/, notice('source_unusable', 'a source was too unsteady to use')],
    [/^Disabled control of system clock/, notice('not_controlling', 'chronyd only measures, and corrects nothing')],
    [/^New makestep /, notice('may_have_stepped', 'chronyd was allowed to step the clock again')],
    [/^chronyd exiting/, stopped('daemon_stopped', 'chronyd stopped')],
    [
      /^Fatal error : (?!Another chronyd)(?:adjtimex|Not superuser|.*(?: at line \d|chrony))/,
      stopped('daemon_failed', 'chronyd could not start'),
    ],
    [/^Source \S+ replaced with |^System clock TAI offset set/, HARMLESS],
    [/^System clock status (?:set|reset)/, notice('leap_second', 'chronyd told the kernel of a leap second')],
    [/^Leap second list \S+ needs update/, notice('leap_file_expired', 'the list of leap seconds has expired')],
    [/^No suitable source for synchronisation/, { kind: 'source_lost', cause: 'chronyd' }],
    [/^System clock was s\w*(?: by ([-\d]))?/, cutStep('chronyd')],
    [/^System clock w/, notice('line_cut', 'a line about a correction is cut short, or its number is garbled')],
  ],
  timesyncd: [
    [/^Server (?:has too large root distance|is not synchronized)\. Disc/, { kind: 'source_lost', cause: 'timesyncd' }],
  ],
  systemd: [
    [
      /^(?:(?:chronyd?|ntpd?|ntpsec|ntpd-rs|systemd-timesyncd)\.service: Failed with result|Failed to start .*(?:NTP client|Network Time S))/,
      stopped('daemon_failed', 'the time daemon failed'),
    ],
  ],
  timedated: [[/^Changed time zone to /, notice('not_a_step', 'the time zone changed, which moves only local stamps')]],
  ntpd: [
    [
      /\bspike_detect ([+-]?\d{1,19}\.\d+) s/,
      ([seconds]) => notice('correction_pending', `ntpd saw the clock ${offsetOf(seconds)}, and steps if that lasts`),
    ],
    [
      /(?:\bpanic_stop|^CLOCK: Panic: offset too big:) ([+-]?\d{1,19}(?:\.\d+)?)/,
      refused('ntpd exited without correcting it'),
    ],
    [/^time correction of (-?\d{1,19}) seconds exceeds sanity limit/, refused('ntpd exited without correcting it')],
    [
      /^Clock offset exceeds panic threshold/,
      notice(
        'correction_refused',
        'ntpd gave up: the clock is wrong by more than its limit, 1,000 s by default, and nothing corrects it',
      ),
    ],
    [
      /kernel reports TIME_ERROR/,
      {
        ...notice(
          'kernel_unsynchronised',
          'the kernel called the clock unsynchronised, and no synchronisation follows',
        ),
        form: FORMS.stopped,
      },
    ],
    [/^(?:ERR: )?ntpd exiting on signal/, stopped('daemon_stopped', 'ntpd stopped')],
    [/leapsecond file .{1,300}: expired /, notice('leap_file_expired', 'the list of leap seconds has expired')],
    [/^(?:CLOCK: )?step[-_]systime: (?:Operation not permitted|Invalid argument)/, stepFailed('ntpd')],
    [/ 0c clock_step(?: ([-+]))?/, cutStep('ntpd')],
    // OpenNTPD's and BusyBox's.
    [
      /^(?:set local clock|setting time) to .{1,60} \(offset ([+-]?\d{1,19}\.\d+)s\)/,
      ([seconds]) => ({ kind: 'step', cause: 'ntpd', sizeMs: toMs(seconds) }),
    ],
    [
      /^adjusting local clock by (-?\d{1,19}\.\d+)s/,
      ([seconds]) => ({ kind: 'slew', cause: 'ntpd', sizeMs: toMs(seconds) }),
    ],
    [/^synchronized to LOCAL\(/, notice('local_reference', 'ntpd followed its own clock')],
    [/ 05 clock_sync\b|^synchronized to \S+ stratum|^clock is now synced/, { kind: 'source_selected', cause: 'ntpd' }],
    [/^no servers (?:reachable|found)|^clock is now unsynced/, { kind: 'source_lost', cause: 'ntpd' }],
  ],
  ntpdate: [
    [/^step time server(?: \S+ offset ([-+\d]))?/, cutStep('ntpdate')],
    // From ntpdig and sntp, whether or not they go on to correct it.
    [
      /^\([+-]\d{4}\) ([+-]\d{1,19}\.\d+) \+\/- /,
      ([seconds]) =>
        Math.abs(toMs(seconds)) > MAX_ERROR_MS
          ? notice('clock_wrong', `a query found the clock ${offsetOf(seconds)}`)
          : ROUTINE,
    ],
  ],
  'ntpd-rs': [[/Unusually large clock step suggested/, notice('correction_refused', 'ntpd-rs refused a large step')]],
  phc2sys: [
    [/CLOCK_REALTIME \w+ offset +(-?\d{1,19}) s[23] /, locked],
    [
      /CLOCK_REALTIME rms +\d+ max +(\d{1,19}) freq/,
      ([most]) =>
        Number(most) > MAX_ERROR_MS * 1e6
          ? notice('clock_wrong', `phc2sys found the clock up to ${formatDuration(Number(most) / 1e6)} wrong`)
          : ROUTINE,
    ],
    [
      /CLOCK_REALTIME \w+ offset +(-?\d{1,19}) s0 /,
      (offset) => (locked(offset) === ROUTINE ? HARMLESS : locked(offset)),
    ],
    [
      /(?:^|\]:? )(?!CLOCK_REALTIME)([\w/.]{1,32}) (?:sys|phc) offset +-?\d+ s\d /,
      ([device]) => ({
        ...notice('not_a_step', `phc2sys steers the clock of ${device}, not the system clock`),
        form: FORMS.steersCard,
      }),
    ],
  ],
  ptp4l: [[/clockcheck: clock jumped /, notice('may_have_stepped', "a clock jumped, most likely the network card's")]],
  'systemd-sleep': [
    [/^(?:Entering sleep state|Performing sleep operation|Suspending system)/, { kind: 'sleep' }],
    [/^System (?:returned from sleep|resumed)/, { kind: 'resume' }],
  ],
  kernel: [
    [/^PM: (?:suspend|hibernation:? ?\w*) entry/, { kind: 'sleep' }],
    [/^PM: (?:suspend|hibernation:? ?\w*) exit/, { kind: 'resume' }],
    [/^tsc: Marking TSC unstable|^Clocksource \S+ unstable \(/, { kind: 'clocksource' }],
  ],
  ntpq: [
    [/^ntpq: read: Connection refused/, stopped('daemon_failed', 'ntpd does not answer ntpq')],
    [/^No association ID'?s returned/, notice('sources_lost', 'ntpd has no sources')],
  ],
  timedatectl: [
    [
      /^(?:System clock|NTP) synchronized: no$/,
      notice(
        'not_synchronised',
        'the kernel calls the clock unsynchronised, as it also does when chrony lacks rtcsync',
      ),
    ],
  ],
};
