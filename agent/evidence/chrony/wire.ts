// chrony's command protocol, version 6. All fields are big-endian, and offsets count from the start of the datagram.
import { SocketAddress } from 'node:net';
import { Fault } from '../../../base/fault.ts';
import { LEAP_STATUSES, SOURCE_STATES } from '../../verdict/daemon-report.ts';
import {
  type Activity,
  AUTH_MODES,
  type AuthData,
  behindSecondsToOffsetMs,
  type NtpData,
  type ServerStats,
  SOURCE_MODES,
  type Source,
  type SourceStats,
  type Tracking,
  toSample,
  toServerStats,
} from './reports.ts';

const VERSION = 6;
export const REPLY_HEADER_BYTES = 28;

export interface Command {
  readonly code: number;
  /** The length of each known reply, by its reply code. */
  readonly replies: Readonly<Record<number, number>>;
}

/** Every command that the agent can send. They all only read. */
export const COMMANDS = {
  tracking: { code: 33, replies: { 5: 104 } },
  sourceCount: { code: 14, replies: { 2: 32 } },
  source: { code: 15, replies: { 3: 76 } },
  sourcestats: { code: 34, replies: { 6: 84 } },
  activity: { code: 44, replies: { 12: 48 } },
  serverstats: { code: 54, replies: { 14: 48, 22: 60, 24: 72, 25: 196 } },
  ntpdata: { code: 57, replies: { 16: 152, 26: 172 } },
  sourcename: { code: 65, replies: { 19: 284 } },
  authdata: { code: 67, replies: { 20: 52 } },
} as const satisfies Record<string, Command>;

export function encodeRequest(command: Command, sequence: number, argument?: number | Buffer): Buffer {
  // chronyd sends no reply that is longer than the request.
  const request = Buffer.alloc(Math.max(...Object.values(command.replies)));
  request.writeUInt8(VERSION, 0);
  request.writeUInt8(1, 1);
  request.writeUInt16BE(command.code, 4);
  request.writeUInt32BE(sequence, 8);
  if (typeof argument === 'number') request.writeUInt32BE(argument, 20);
  else argument?.copy(request, 20);
  return request;
}

export const answers = (reply: Buffer, request: Buffer): boolean =>
  reply.readUInt8(1) === 2 &&
  reply.readUInt16BE(4) === request.readUInt16BE(4) &&
  reply.readUInt32BE(16) === request.readUInt32BE(8);

const malformed = (why: string) => new Fault('malformed', `chronyd's reply ${why}`);

export function checkReply(reply: Buffer, command: Command): Buffer {
  const [version, code, status] = [reply.readUInt8(0), reply.readUInt16BE(6), reply.readUInt16BE(8)];
  if (version !== VERSION) throw malformed(`is of protocol version ${version}, not ${VERSION}`);
  if (status === 2) throw new Fault('not_permitted', 'not authorised');
  if (status === 3) throw new Fault('unavailable', `this chronyd does not know command ${command.code}`);
  if (status === 4) throw new Fault('unavailable', "chronyd's list of sources changed while it was being read");
  if (status !== 0) throw malformed(`has status ${status}`);
  const length = command.replies[code];
  if (length === undefined) throw malformed(`to command ${command.code} has the unknown layout ${code}`);
  if (reply.length < length) throw malformed(`has ${reply.length} bytes, not ${length}`);
  return reply;
}

/** chrony's own float: a signed 7-bit exponent, then a signed 25-bit coefficient. */
function float(reply: Buffer, offset: number): number {
  const bits = reply.readInt32BE(offset);
  return ((bits << 7) >> 7) * 2 ** ((bits >> 25) - 25);
}

const floatMs = (reply: Buffer, offset: number): number => float(reply, offset) * 1e3;

function timestampMs(reply: Buffer, offset: number): number {
  const high = reply.readUInt32BE(offset);
  const seconds = (high === 0x7fff_ffff ? 0 : high) * 2 ** 32 + reply.readUInt32BE(offset + 4);
  return seconds * 1e3 + reply.readUInt32BE(offset + 8) / 1e6;
}

const familyOf = (reply: Buffer, offset: number): number => reply.readUInt16BE(offset + 16);
/** A pool's slot whose name has not been resolved yet. chronyc hides these. */
const UNRESOLVED = 3;

const refIdName = (reply: Buffer, offset: number): string =>
  reply.toString('latin1', offset, offset + 4).replace(/[^ -~]/g, '');

function address(reply: Buffer, offset: number): string | null {
  const family = familyOf(reply, offset);
  if (family === 1) return reply.subarray(offset, offset + 4).join('.');
  if (family !== 2) return null;
  const groups = Array.from({ length: 8 }, (_, group) => reply.readUInt16BE(offset + group * 2).toString(16));
  return new SocketAddress({ address: groups.join(':'), family: 'ipv6' }).address;
}

function oneOf<Value>(reply: Buffer, offset: number, values: readonly Value[]): Value {
  const value = values[reply.readUInt16BE(offset)];
  if (value === undefined) throw malformed(`has an unknown value at byte ${offset}`);
  return value;
}

export const decodeTracking = (reply: Buffer): Tracking => ({
  refId: reply.toString('hex', 28, 32).toUpperCase(),
  name: address(reply, 32) ?? refIdName(reply, 28),
  stratum: reply.readUInt16BE(52),
  refTimeMs: timestampMs(reply, 56),
  offsetMs: behindSecondsToOffsetMs(float(reply, 68)),
  lastOffsetMs: floatMs(reply, 72),
  rmsOffsetMs: floatMs(reply, 76),
  frequencyPpm: float(reply, 80),
  residualFrequencyPpm: float(reply, 84),
  skewPpm: float(reply, 88),
  rootDelayMs: floatMs(reply, 92),
  rootDispersionMs: floatMs(reply, 96),
  updateIntervalMs: floatMs(reply, 100),
  leap: oneOf(reply, 54, LEAP_STATUSES),
});

export function decodeSource(reply: Buffer): Source | null {
  if (familyOf(reply, 28) === UNRESOLVED) return null;
  const mode = oneOf(reply, 54, SOURCE_MODES);
  const [pollLog2, reach] = [reply.readInt16BE(48), reply.readUInt16BE(58)];
  if (Math.abs(pollLog2) > 99 || reach > 0xff) throw malformed('has a poll or reach that cannot be');
  return {
    // A reference clock passes its name off as an IPv4 address.
    name: mode === 'reference clock' ? refIdName(reply, 28) : (address(reply, 28) ?? ''),
    mode,
    state: oneOf(reply, 52, SOURCE_STATES),
    stratum: reply.readUInt16BE(50),
    pollLog2,
    reach,
    sample: toSample(reply.readUInt32BE(60), float(reply, 68), float(reply, 64), float(reply, 72)),
  };
}

/** From the reply about a source: its address, as the argument of ntpdata and authdata. */
export const sourceAddress = (reply: Buffer): Buffer => reply.subarray(28, 48);

export const decodeSourceName = (reply: Buffer): string => reply.toString('latin1', 28, 284).split('\0')[0] ?? '';

export function decodeSourceStats(reply: Buffer): SourceStats | null {
  if (familyOf(reply, 32) === UNRESOLVED) return null;
  return {
    name: address(reply, 32) ?? refIdName(reply, 28),
    samples: reply.readUInt32BE(52),
    runs: reply.readUInt32BE(56),
    spanMs: reply.readUInt32BE(60) * 1e3,
    frequencyPpm: float(reply, 68),
    skewPpm: float(reply, 72),
    offsetMs: floatMs(reply, 76),
    standardDeviationMs: floatMs(reply, 64),
  };
}

export const decodeActivity = (reply: Buffer): Activity => ({
  online: reply.readInt32BE(28),
  offline: reply.readInt32BE(32),
  burstThenOnline: reply.readInt32BE(36),
  burstThenOffline: reply.readInt32BE(40),
  unresolved: reply.readInt32BE(44),
});

/** For each of chronyc's columns, its place in the reply. The NTS counters of 4.0 went in between the older ones. */
const SERVER_STATS_PLACES: Readonly<Record<number, readonly number[]>> = {
  14: [0, 2, 1, 3, 4],
  22: [0, 3, 2, 5, 6, 1, 4, 7],
  24: [0, 3, 2, 5, 6, 1, 4, 7, 8, 9, 10],
  25: [0, 3, 2, 5, 6, 1, 4, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16],
};

export function decodeServerStats(reply: Buffer): ServerStats {
  const layout = reply.readUInt16BE(6);
  const read = (place: number) =>
    layout === 25 ? Number(reply.readBigUInt64BE(28 + place * 8)) : reply.readUInt32BE(28 + place * 4);
  return toServerStats((SERVER_STATS_PLACES[layout] ?? []).map(read));
}

export function decodeNtpData(reply: Buffer, name: string): NtpData | null {
  const validReplies = reply.readUInt32BE(132);
  if (validReplies === 0) return null;
  return {
    name,
    offsetMs: behindSecondsToOffsetMs(float(reply, 100)),
    delayMs: floatMs(reply, 104),
    dispersionMs: floatMs(reply, 108),
    responseTimeMs: floatMs(reply, 112),
    jitterAsymmetry: float(reply, 116),
  };
}

export const decodeAuthData = (reply: Buffer, name: string): AuthData => ({
  name,
  mode: oneOf(reply, 28, AUTH_MODES),
  keyExchangeAttempts: reply.readUInt16BE(38),
  nak: reply.readUInt16BE(48) !== 0,
  cookies: reply.readUInt16BE(44),
});
