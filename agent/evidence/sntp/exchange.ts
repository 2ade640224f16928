// One exchange of SNTP (RFC 5905).
import { randomBytes } from 'node:crypto';
import type { HostAndPort } from '../../../base/address.ts';
import { SIZE_NOISE_MS } from '../../../base/sentinel.ts';
import type { Talker } from '../../process/udp.ts';
import { type Interval, offsetIn, type Reading } from '../../verdict/interval.ts';
import { ntpToUnixMs } from '../ntp-time.ts';

/** A slower reply is too vague to be of use, and a start of the agent waits this long for one. */
const DEADLINE_MS = 1000;
const PACKET_BYTES = 48;
const WORST_DISTANCE_MS = 16_000;

export interface TimeSample {
  readonly interval: Interval;
  /** The wall clock's, when the reply came. */
  readonly offsetMs: number;
}

/** A kiss code is the server's wish to be asked less, or never. */
export type Reply = TimeSample | { readonly kiss: string };

export const askTime = (talk: Talker, address: HostAndPort, now: () => Reading): Promise<Reply> =>
  talk(address, DEADLINE_MS, async (link) => {
    // Version 4, client. A random stamp tells nothing of our clock, and only the server can echo it.
    const request = Buffer.concat([Buffer.of(0x23), Buffer.alloc(39), randomBytes(8)]);
    const sentMs = now().rawMs;
    link.send(request);
    for (;;) {
      const reply = await link.next();
      const isOurs = reply.length >= PACKET_BYTES && reply.subarray(24, 32).equals(request.subarray(40));
      if (isOurs && reply.readUInt8(0) % 8 === 4) return decodeReply(reply, sentMs, now());
    }
  });

function decodeReply(reply: Buffer, sentMs: number, received: Reading): Reply {
  const stratum = reply.readUInt8(1);
  if (stratum === 0) return { kiss: reply.toString('latin1', 12, 16) };
  const timeMs = (offset: number) => ntpToUnixMs(Number(reply.readBigUInt64BE(offset)) / 2 ** 32);
  const distanceMs = ((reply.readUInt32BE(4) / 2 + reply.readUInt32BE(8)) / 2 ** 16) * 1e3;
  const [tripMs, heldMs] = [received.rawMs - sentMs, timeMs(40) - timeMs(32)];
  const isUnsynchronised = reply.readUInt8(0) >> 6 === 3 || stratum >= 16 || distanceMs > WORST_DISTANCE_MS;
  if (isUnsynchronised || reply.readBigUInt64BE(40) === 0n) throw new Error('it is not synchronised');
  const delayMs = tripMs - Math.min(tripMs, Math.max(0, heldMs));
  // The reply took between nothing and the whole delay to come back.
  const [{ rawMs }, errorMs] = [received, distanceMs + SIZE_NOISE_MS];
  const sentBackMs = timeMs(40) - rawMs;
  const interval = { rawMs, lowMs: sentBackMs - errorMs, highMs: sentBackMs + delayMs + errorMs, gainMs: 0 };
  return { interval, offsetMs: offsetIn(interval, received) };
}
