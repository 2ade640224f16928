import { formatDuration, formatOffset } from '../../../../base/text/duration.ts';
import { MAX_ERROR_MS } from '../../codes.ts';
import { FORMS } from '../../log-fact.ts';
import { HARMLESS, type Messages, notice, type PartialFact, ROUTINE } from './row.ts';

/** phc2sys stays "locked" however far off it is. Its offset is in nanoseconds, and positive when ahead. */
function locked([nanoseconds]: readonly string[]): PartialFact {
  const offsetMs = Number(nanoseconds) / 1e6;
  return Math.abs(offsetMs) > MAX_ERROR_MS
    ? notice('clock_wrong', `phc2sys found the clock ${formatOffset(offsetMs)}`)
    : ROUTINE;
}

export const LINUXPTP_MESSAGES: Messages = {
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
};
