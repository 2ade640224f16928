import { MAX_ERROR_MS } from '../../codes.ts';
import { FORMS } from '../../log-fact.ts';
import { cutStep, type Messages, notice, offsetOf, ROUTINE, refused, stepFailed, stopped, toMs } from './row.ts';

export const NTPD_MESSAGES: Messages = {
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
  ntpq: [
    [/^ntpq: read: Connection refused/, stopped('daemon_failed', 'ntpd does not answer ntpq')],
    [/^No association ID'?s returned/, notice('sources_lost', 'ntpd has no sources')],
  ],
};
