import { type Messages, notice, stopped } from './row.ts';

export const SYSTEMD_MESSAGES: Messages = {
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
  'systemd-sleep': [
    [/^(?:Entering sleep state|Performing sleep operation|Suspending system)/, { kind: 'sleep' }],
    [/^System (?:returned from sleep|resumed)/, { kind: 'resume' }],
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
