import { cutStep, HARMLESS, type Messages, notice, onlyMeasured, refused, stepFailed, stopped } from './row.ts';

export const CHRONYD_MESSAGES: Messages = {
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
};
