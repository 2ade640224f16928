// PTP's management messages (IEEE 1588, clause 15), as pmc sends them. The only one that is sent is GET.
import { Fault } from '../../../base/fault.ts';

/** In the order in which they are asked for. `status` is last, so that its sample is the newest thing known. */
export const SET_IDS = {
  ...{ port: 0x2004, current: 0x2001, parent: 0x2002, time: 0x2003 },
  ...{ own: 0xc001, status: 0xc000 },
} as const;

const [MANAGEMENT, VERSION, CONTROL, NO_INTERVAL] = [0xd, 2, 4, 0x7f];
const [RESPONSE, MANAGEMENT_TLV, DATA_AT] = [2, 1, 54];
const [LEAP_61, LEAP_59, UTC_OFFSET_VALID, PTP_TIMESCALE] = [0x1, 0x2, 0x4, 0x8];
const [UNCALIBRATED, SLAVE] = [8, 9];

/** ptp4l's `domainNumber` in the low byte, and its `transportSpecific` in the high one. */
export type Domain = number;

export function encodeGet(id: number, domain: Domain): Buffer {
  // No hops are allowed, so it never leaves this host.
  const request = Buffer.alloc(DATA_AT).fill(0xff, 34, 44);
  request.set([((domain >> 8) << 4) | MANAGEMENT, VERSION, 0, DATA_AT, domain & 0xff]);
  request.set([CONTROL, NO_INTERVAL], 32);
  request.set([0, MANAGEMENT_TLV, 0, 2, id >> 8, id & 0xff], 48);
  return request;
}

export const domainOf = (reply: Buffer): Domain => (((reply[0] ?? 0) >> 4) << 8) | (reply[4] ?? 0);

/** The data set that a reply holds. Null for an error, and for anything else. */
export function setIdOf(reply: Buffer): number | null {
  const isData = reply.length > DATA_AT && ((reply[46] ?? 0) & 0xf) === RESPONSE;
  return isData && reply.readUInt16BE(48) === MANAGEMENT_TLV ? reply.readUInt16BE(52) : null;
}

/** What ptp4l says. Its own clock is the one that stamps its packets: the system's, or the network card's. */
export interface DataSets {
  /** The port that listens to a master, if one does. */
  readonly port: { readonly isLocked: boolean; readonly delayMs: number; readonly syncEveryMs: number } | null;
  readonly grandmaster: {
    readonly identity: string;
    readonly isThisHost: boolean;
    readonly clockClass: number;
    readonly accuracy: number;
    /** Its time is TAI. Otherwise it is taken for UTC, as ptp4l and phc2sys take it. */
    readonly isTai: boolean;
    readonly utcOffsetS: number;
    readonly isUtcOffsetValid: boolean;
    readonly leap: 'normal' | 'insert' | 'delete';
  };
  readonly isSystemClock: boolean;
  /** What ptp4l takes off TAI, when it steers the system clock. */
  readonly appliedUtcOffsetS: number;
  /** When the last Sync came in, by its own clock, and how far ahead that was. Null if there is none of this grandmaster. */
  readonly sync: { readonly ingressMs: number; readonly offsetMs: number } | null;
}

const nanosecondsAt = (data: Buffer, at: number): number => Number(data.readBigInt64BE(at)) / 1e6;
const intervalAt = (data: Buffer, at: number): number => nanosecondsAt(data, at) / 2 ** 16;
const identityAt = (data: Buffer, at: number): string =>
  data.toString('hex', at, at + 8).replace(/(.{6})(.{4})/, '$1.$2.');

export function decodeSets(replies: readonly Buffer[]): DataSets {
  const all = (name: keyof typeof SET_IDS, bytes: number): [Buffer, ...Buffer[]] => {
    const [first, ...rest] = replies
      .filter((reply) => setIdOf(reply) === SET_IDS[name] && reply.length >= DATA_AT + bytes)
      .map((reply) => reply.subarray(DATA_AT));
    if (!first) throw new Fault('malformed', `its answer lacks the data set 0x${SET_IDS[name].toString(16)}`);
    return [first, ...rest];
  };
  const port = all('port', 26).find((data) => data[10] === SLAVE || data[10] === UNCALIBRATED);
  const [[current], [parent], [time]] = [all('current', 18), all('parent', 32), all('time', 4)];
  const [[own], [status]] = [all('own', 8), all('status', 50)];
  const [identity, flags, ingressMs] = [identityAt(parent, 24), time.readUInt8(2), nanosecondsAt(status, 8)];
  return {
    port: port
      ? {
          isLocked: port[10] === SLAVE,
          delayMs: intervalAt(port, 12) || intervalAt(current, 10),
          syncEveryMs: 2 ** port.readInt8(22) * 1e3,
        }
      : null,
    grandmaster: {
      identity,
      isThisHost: status.readInt32BE(38) === 0,
      clockClass: parent.readUInt8(19),
      accuracy: parent.readUInt8(20),
      isTai: !!(flags & PTP_TIMESCALE),
      utcOffsetS: time.readInt16BE(0),
      isUtcOffsetValid: !!(flags & UTC_OFFSET_VALID),
      leap: flags & LEAP_61 ? 'insert' : flags & LEAP_59 ? 'delete' : 'normal',
    },
    // The read-only socket does not tell the kind of stamps. But ptp4l offers TAI exactly when its clock is a card's.
    isSystemClock: !(own.readUInt8(6) & PTP_TIMESCALE),
    appliedUtcOffsetS: own.readInt16BE(4),
    sync: ingressMs && identityAt(status, 42) === identity ? { ingressMs, offsetMs: nanosecondsAt(status, 0) } : null,
  };
}
