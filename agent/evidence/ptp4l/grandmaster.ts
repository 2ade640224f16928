// Whether ptp4l's grandmaster tells the true time. ptp4l follows any that wins the election, with an offset near zero.
import type { Caveat } from '../../verdict/daemon-report.ts';
import type { DataSets } from './wire.ts';

/** Locked to a reference; and in a holdover that is within its specification. Any other clockClass runs free. */
const [LOCKED, HOLDING] = [
  [6, 13],
  [7, 14, 135],
];
/** TAI less UTC since 2017, and the most that leap seconds can make of it before they end in 2035. */
const [UTC_OFFSET_S, MOST_UTC_OFFSET_S] = [37, 40];
/** For a locked grandmaster that states no accuracy. It keeps a limit in microseconds from passing for proved. */
const UNSTATED_MS = 1;

/** This host is the grandmaster, and something other than PTP gives it the time. */
export const isOwnReference = ({ grandmaster }: DataSets): boolean =>
  grandmaster.isThisHost && LOCKED.includes(grandmaster.clockClass);

/** The codes go from 1 ps to 1 s in steps of 1, 2.5, 10, 25 and so on. Then come 10 s, and more than that. */
function accuracyMs(code: number): number | null {
  if (code < 0x17 || code > 0x31) return null;
  if (code >= 0x30) return code === 0x30 ? 10_000 : Infinity;
  return 10 ** ((code - 0x29) >> 1) * (code % 2 ? 1 : 2.5);
}

export interface Reference {
  readonly errorMs: number;
  /** Its time less UTC. */
  readonly aheadMs: number;
}

export function referenceOf({ port, grandmaster }: DataSets): Reference | Caveat {
  const { identity, isThisHost, clockClass, isTai, utcOffsetS, isUtcOffsetValid } = grandmaster;
  if (!port || isThisHost) {
    const fix = "check the grandmaster, and that ptp4l's domain and transport are its own";
    return { message: 'no PTP grandmaster is heard', fix };
  }
  const statedMs = accuracyMs(grandmaster.accuracy);
  const errorMs = LOCKED.includes(clockClass) ? (statedMs ?? UNSTATED_MS) : HOLDING.includes(clockClass) && statedMs;
  if (!errorMs || errorMs === Infinity) {
    const fix = 'restore its reference; if it has one, have it announce clockClass 6 and its clockAccuracy';
    return { message: `the PTP grandmaster ${identity} runs free (clockClass ${clockClass})`, fix };
  }
  if (!isTai) return { errorMs, aheadMs: 0 };
  const aheadS = isUtcOffsetValid ? utcOffsetS : Math.max(utcOffsetS, UTC_OFFSET_S);
  const mostS = isUtcOffsetValid ? MOST_UTC_OFFSET_S : UTC_OFFSET_S;
  if (aheadS >= UTC_OFFSET_S && aheadS <= mostS) return { errorMs, aheadMs: aheadS * 1e3 };
  // Either its time or its offset is wrong, and nothing shows which.
  const message = `the PTP grandmaster ${identity} announces a UTC offset of ${utcOffsetS} s, not ${UTC_OFFSET_S} s`;
  return { message, fix: 'correct its currentUtcOffset' };
}

export const NO_SYNC: Caveat = {
  message: 'the PTP grandmaster is heard, but no new measurement comes of it',
  fix: "see in ptp4l's log whether Sync and Delay_Resp messages arrive",
};
