import type { Cause } from '../../../base/health.ts';
import type { LogLine, Meaning } from '../../verdict/observation.ts';
import { SENDERS, type SenderName } from './senders.ts';

type Reader = (captures: readonly string[]) => Meaning;
type Message = readonly [form: string, pattern: RegExp, read: Reader, cause?: Cause];

const toMs = (text: string | undefined, unitMs: number): number => Math.round(Number(text) * unitMs * 1e3) / 1e3;
const step =
  (unitMs = 1000, proof = true): Reader =>
  ([size]) => ({ kind: 'step', sizeMs: toMs(size, unitMs), proof });
const correction: Reader = ([size]) => ({ kind: 'correction', sizeMs: toMs(size, 1000) });
const hint =
  (direction: -1 | 0 | 1): Reader =>
  () => ({ kind: 'step_hint', direction });
const gaveUp: Reader = ([size]) => ({ kind: 'daemon_gave_up', sizeMs: size ? toMs(size, 1000) : null });
const notice =
  (kind: 'source_lost' | 'source_selected' | 'daemon_started' | 'clocksource'): Reader =>
  () => ({ kind });
/** Not proof: the sentinel has seen this step, and one made up from the line would start a hold-down on every host. */
const leap =
  (sizeMs: number): Reader =>
  () => ({ kind: 'step', sizeMs, proof: false });

/** Sizes are positive when the clock moves forward, unless a row turns them round. `<N>` stands for a number. */
const pattern = (source: string): RegExp =>
  new RegExp(source.replaceAll('<N>', String.raw`([+-]?\d{1,19}(?:\.\d{1,19})?)`));

const MESSAGES: Readonly<Record<SenderName, readonly Message[]>> = {
  chronyd: [
    ['stepped', pattern('^System clock was stepped by <N> seconds'), step()],
    ['stepped_once', pattern(String.raw`^System clock wrong by <N> seconds \(step\)`), step()],
    ['wrong_by', pattern('^System clock wrong by <N> seconds(?:, adjustment started)?$'), correction],
    [
      'initial_offset',
      pattern(String.raw`^System's initial offset : <N> seconds (fast|slow) of true \((step|slew)\)`),
      ([size, side, how]) => {
        const sizeMs = toMs(size, side === 'fast' ? -1000 : 1000);
        return how === 'step' ? { kind: 'step', sizeMs, proof: true } : { kind: 'correction', sizeMs };
      },
    ],
    ['manual', pattern('^Making a slew of <N>'), ([size]) => ({ kind: 'correction', sizeMs: toMs(size, -1000) })],
    ['leap', /^System clock was stepped for leap second/, hint(0), 'leap_second'],
    ['restored', /^System time (?:set from RTC|restored from driftfile)/, hint(0)],
    // chronyd is only the witness of these two.
    ['jump_forward', /^Forward time jump detected/, hint(1), 'unknown'],
    ['jump_backward', /^Backward time jump detected/, hint(-1), 'unknown'],
    ['gave_up', pattern(String.raw`^Adjustment of <N> seconds exceeds the allowed maximum.*\(exiting\)`), gaveUp],
    ['lost', /^Can't synchronise: /, notice('source_lost')],
    ['selected', /^Selected source /, notice('source_selected')],
    ['started', /^chronyd version \S+ starting/, notice('daemon_started')],
  ],
  timesyncd: [
    ['jump', pattern(String.raw`adjust \(jump\): <N> sec`), step()],
    ['initial', /^Initial clock synchronization to /, hint(0)],
    // Forward, whatever the first of these says.
    ['restored', /^System clock time (?:unset or jumped backwards|advanced to)/, hint(1)],
    ['lost', /^Timed out waiting for reply from /, notice('source_lost')],
    ['selected', /^(?:Synchronized to|Initial synchronization to|Contacted) time server /, notice('source_selected')],
  ],
  timedated: [['set', /^Changed local time to /, hint(0)]],
  ntpd: [
    ['clock_step', pattern(' clock_step <N> s'), step()],
    ['stepped', pattern('^CLOCK: time stepped by <N>'), step()],
    ['set', pattern('^(?:CLOCK: |ntpd: )?time (?:set|reset) <N> ?s'), step()],
    ['slew', pattern('^(?:CLOCK: |ntpd: )?time slew <N> ?s'), correction],
    ['changed', /^CLOCK: time changed from /, hint(0)],
    ['panic', pattern('^CLOCK: Panic: offset too big: <N>'), gaveUp],
    ['panic_stop', pattern(' panic_stop <N> s'), gaveUp],
    ['lost', / no_sys_peer\b/, notice('source_lost')],
    ['selected', / sys_peer\b/, notice('source_selected')],
    ['started', /^(?:INIT: )?ntpd \S+ .*Starting/, notice('daemon_started')],
  ],
  ntpdate: [
    // With -q it prints the same words, and does nothing.
    ['step', pattern(String.raw`step time server \S+ offset <N> sec`), step(1000, false)],
    ['adjust', pattern(String.raw`adjust time server \S+ offset <N> sec`), correction],
    ['stepped', pattern('^CLOCK: time stepped by <N>'), step()],
    ['changed', /^CLOCK: time changed from /, hint(0)],
    ['lost', /no server suitable for synchronization found/, notice('source_lost')],
  ],
  'ntpd-rs': [
    ['jumped', pattern('Jumped offset by <N> ?ms'), step(1)],
    ['meddling', /Detected clock meddling/, hint(0), 'unknown'],
    ['gave_up', /Unusually large clock step suggested/, gaveUp],
    ['lost', /No consensus on current time/, notice('source_lost')],
  ],
  phc2sys: [
    // In nanoseconds, and positive when the clock is ahead. Whether "s1" steps depends on its thresholds.
    ['s1', pattern(String.raw`CLOCK_REALTIME \w+ offset +<N> s1 `), step(-1e-6, false)],
    ['jump_forward', /clockcheck: clock jumped forward/, hint(1), 'unknown'],
    ['jump_backward', /clockcheck: clock jumped backward/, hint(-1), 'unknown'],
  ],
  ptp4l: [],
  journald: [['rotating', /(?:^Time|: Realtime clock) jumped backwards.*, rotating/, hint(-1)]],
  resolved: [['change', /^Clock change detected/, hint(0)]],
  systemd: [
    ['changed', /^Time has been changed/, hint(0)],
    ['advanced', /^System time (?:before build time|advanced to)/, hint(1)],
    ['reset', /^System time was further ahead than/, hint(-1)],
  ],
  kernel: [
    ['leap_insert', /^Clock: inserting leap second/, leap(-1000), 'leap_second'],
    ['leap_delete', /^Clock: deleting leap second/, leap(1000), 'leap_second'],
    // The "tsc:" and "Switched to" lines that follow are the same event.
    ['unstable', /^clocksource: .*Marking clocksource \S+ (?:as )?unstable/, notice('clocksource')],
  ],
  audit: [
    [
      'offset',
      pattern('^TIME_INJOFFSET .*?sec=<N> nsec=<N>'),
      // The kernel also injects the length of a suspend this way.
      ([seconds, nanoseconds]) => ({
        kind: 'step',
        sizeMs: toMs(seconds, 1000) + toMs(nanoseconds, 1e-6),
        proof: false,
      }),
    ],
  ],
};

/** These may be of a network card's clock. They can name who made a step that was seen, and say nothing by themselves. */
const BESIDE_SENTINEL: Partial<typeof MESSAGES> = {
  ptp4l: [['s1', pattern('master offset +<N> s1 '), step(-1e-6, false)]],
};

export const messagePatterns = (): RegExp[] => Object.values(MESSAGES).flatMap((rows) => rows.map(([, one]) => one));

/** chronyd puts this before each line when it logs to standard error. */
const OWN_TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ /;

/** What a message says about the clock, if anything. */
export function readMessage(
  sender: SenderName,
  message: string,
  isLive = false,
): Pick<LogLine, 'form' | 'cause' | 'meaning'> | null {
  const text = message.replace(OWN_TIMESTAMP, '').trim();
  const rows = (isLive && BESIDE_SENTINEL[sender]) || MESSAGES[sender];
  for (const [form, matcher, read, cause = SENDERS[sender].cause] of rows) {
    const captures = matcher.exec(text)?.slice(1);
    if (captures) return { form: `${sender}:${form}`, cause, meaning: read(captures) };
  }
  return null;
}
