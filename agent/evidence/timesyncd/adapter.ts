// systemd-timesyncd, in the verdict's terms. It knows one sample of one server, and acts on it at once.
import { NTP_PORT } from '../../../base/address.ts';
import { type Daemon, type DaemonReport, LEAP_STATUSES, reachAfter } from '../../verdict/daemon-report.ts';
import { ageOf } from '../ntp-time.ts';

export const TIMESYNCD: Daemon = {
  id: 'timesyncd',
  name: 'systemd-timesyncd',
  cause: 'timesyncd',
  unreachable: {
    code: 'daemon_unreachable',
    fixIfRunning: 'start the system bus ("systemctl start dbus"), and let the agent reach its socket',
    fixIfStopped: 'run "systemctl start systemd-timesyncd"',
  },
  tracksOffset: false,
  statusCommand: 'timedatectl timesync-status',
};

const STEPS_FROM_MS = 400;
/** It waits this long for a reply. */
const REPLY_MS = 10_000;

export const MESSAGE_TYPE = '(uuuuittayttttbtt)';

export interface NtpMessage {
  readonly leap: number;
  readonly offsetMs: number;
  readonly errorMs: number;
  /** By the clock as it was before any step. */
  readonly receivedMs: number;
  /** timesyncd did not use it. */
  readonly isSpike: boolean;
}

/** The property NTPMessage. Null before the first reply of a server. */
export function decodeMessage(body: Buffer): NtpMessage | null {
  const ms = (offset: number) => Number(body.readBigUInt64LE(offset)) / 1e3;
  if (body.readUInt32LE(36) === 0) return null;
  const [sentMs, arrivedMs, answeredMs, receivedMs] = [ms(72), ms(80), ms(88), ms(96)];
  const delayMs = Math.abs(receivedMs - sentMs - (answeredMs - arrivedMs));
  return {
    leap: body.readUInt32LE(24),
    offsetMs: (sentMs - arrivedMs + (receivedMs - answeredMs)) / 2,
    // All of the round trip may have been spent in one direction.
    errorMs: delayMs / 2 + ms(48) / 2 + ms(56),
    receivedMs,
    isSpike: body.readUInt32LE(104) !== 0,
  };
}

/** The last message that timesyncd has acted on. */
export const actedOn = (message: NtpMessage | null, before: NtpMessage | null | undefined): NtpMessage | null =>
  (message?.isSpike && before) || message;

/** The property ServerAddress: a family, and as many bytes as it takes. It has none until a name has resolved. */
export function decodeAddress(body: Buffer): string | undefined {
  const bytes = body.subarray(16, 16 + body.readUInt32LE(12));
  return bytes.length === 16 ? bytes.toString('hex').match(/.{4}/g)?.join(':') : bytes.join('.') || undefined;
}

export interface Timesync {
  readonly server: string;
  /** The one that its name has resolved to. */
  readonly address?: string | undefined;
  readonly pollMs: number;
  /** The last message that it acted on. */
  readonly message: NtpMessage | null;
}

export function toDaemonReport({ server, address, pollMs, message }: Timesync, wallMs: number): DaemonReport {
  const { offsetMs: foundMs = 0, errorMs = 0, receivedMs = 0, leap = 3 } = message ?? {};
  const stepped = !message?.isSpike && Math.abs(foundMs) >= STEPS_FROM_MS;
  const ageMs = ageOf(stepped ? receivedMs - foundMs : receivedMs, wallMs);
  const reach = message ? reachAfter(Math.floor(((ageMs ?? 0) - REPLY_MS) / pollMs)) : 0;
  const sample = message && { ageMs, adjustedMs: 0, measuredMs: foundMs, errorMs, id: receivedMs };
  const source = {
    name: server,
    givenName: server,
    server: address ? { host: address, port: NTP_PORT } : undefined,
    reach,
    sample,
  };
  return {
    status: message ? 'synchronised' : 'unsynchronised',
    offsetMs: stepped ? 0 : foundMs,
    errorMs,
    rate: null,
    update: { source: server, timeMs: receivedMs - foundMs, blurMs: 0, foundMs, intervalMs: pollMs, stepped },
    leap: LEAP_STATUSES[leap] ?? 'unsynchronised',
    sources: server || message ? [{ ...source, state: reach ? 'sync' : 'unreach' }] : [],
  };
}
