import type { Cause } from '../../../base/health.ts';

/** A program whose messages we read. */
export interface Sender {
  /** What it calls itself. Anyone can claim these, so they only narrow the search. */
  readonly identifiers: readonly string[];
  /** The system units that it runs in. */
  readonly units?: RegExp;
  /** Its process names, believed of root alone. */
  readonly commands?: readonly string[];
  readonly cause: Cause;
}

export const SENDERS = {
  chronyd: {
    identifiers: ['chronyd'],
    units: /^(chronyd?(-restricted|@.+)?|timemaster)\.service$/,
    commands: ['chronyd'],
    cause: 'chronyd',
  },
  timesyncd: { identifiers: ['systemd-timesyncd'], units: /^systemd-timesyncd\.service$/, cause: 'timesyncd' },
  timedated: { identifiers: ['systemd-timedated'], units: /^systemd-timedated\.service$/, cause: 'timedated' },
  ntpd: { identifiers: ['ntpd'], units: /^(ntpd?|ntpsec)\.service$/, commands: ['ntpd'], cause: 'ntpd' },
  ntpdate: {
    identifiers: ['ntpdate', 'ntpdig', 'sntp'],
    units: /^(ntpdate|ntpsec-ntpdate|sntp)\.service$/,
    commands: ['ntpdate', 'ntpdig', 'sntp'],
    cause: 'ntpdate',
  },
  'ntpd-rs': { identifiers: ['ntp-daemon'], units: /^ntpd-rs\.service$/, commands: ['ntp-daemon'], cause: 'ntpd-rs' },
  phc2sys: {
    identifiers: ['phc2sys'],
    units: /^(phc2sys(@.+)?|timemaster)\.service$/,
    commands: ['phc2sys'],
    cause: 'phc2sys',
  },
  ptp4l: { identifiers: ['ptp4l'], units: /^ptp4l(@.+)?\.service$/, commands: ['ptp4l'], cause: 'ptp4l' },
  journald: { identifiers: ['systemd-journald'], units: /^systemd-journald\.service$/, cause: 'unknown' },
  resolved: { identifiers: ['systemd-resolved'], units: /^systemd-resolved\.service$/, cause: 'unknown' },
  systemd: { identifiers: ['systemd'], units: /^init\.scope$/, cause: 'unknown' },
  kernel: { identifiers: ['kernel'], cause: 'unknown' },
  audit: { identifiers: ['audit'], cause: 'unknown' },
} as const satisfies Record<string, Sender>;

export type SenderName = keyof typeof SENDERS;

/** The fields that journald fills in itself, and the identifier, which it does not. */
export interface Origin {
  readonly identifier: string | undefined;
  readonly unit: string | undefined;
  readonly uid: string | undefined;
  readonly command: string | undefined;
  readonly transport: string | undefined;
}

const NAMES = Object.keys(SENDERS) as SenderName[];

/** Who goes by this identifier, which is no proof. */
export const claimedSender = (identifier: string | undefined): SenderName | undefined =>
  NAMES.find((one) => (SENDERS[one] as Sender).identifiers.includes(identifier ?? ''));

/** Who wrote an entry, if that can be proved. `logger -t chronyd` proves nothing, even from root. */
export function provenSender({ identifier, unit, uid, command, transport }: Origin): SenderName | null {
  const name = claimedSender(identifier);
  if (!name) return null;
  // Only root can write to the kernel's log, and journald and systemd do so at times.
  if (transport === 'kernel') return name === 'kernel' || name === 'journald' || name === 'systemd' ? name : null;
  if (transport === 'audit') return name === 'audit' ? name : null;
  const { units, commands }: Sender = SENDERS[name];
  return units?.test(unit ?? '') || (uid === '0' && commands?.includes(command ?? '')) ? name : null;
}
