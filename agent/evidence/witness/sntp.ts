// One exchange of SNTP (RFC 5905).
import { randomBytes } from 'node:crypto';
import type { HostAndPort } from '../../../base/address.ts';
import type { Now } from '../../../base/clocks.ts';
import { talkUdp } from '../../process/udp.ts';
import type { WitnessSample } from '../../verdict/observation.ts';
import { ntpToUnixMs } from '../ntp-time.ts';

const DEADLINE_MS = 2000;
const PACKET_BYTES = 48;
const WORST_DISTANCE_MS = 16_000;

/** A kiss code is the server's wish to be asked less, or never. */
export type Reply = Omit<WitnessSample, 'name'> | { readonly kiss: string };

export const askTime = (address: HostAndPort, now: () => Now): Promise<Reply> =>
  talkUdp(address, DEADLINE_MS, async (link) => {
    // Version 4, client. A random stamp tells nothing of our clock, and only the server can echo it.
    const request = Buffer.concat([Buffer.of(0x23), Buffer.alloc(39), randomBytes(8)]);
    const sentAt = now().at;
    link.send(request);
    for (;;) {
      const reply = await link.next();
      const isOurs = reply.length >= PACKET_BYTES && reply.subarray(24, 32).equals(request.subarray(40));
      if (isOurs && reply.readUInt8(0) % 8 === 4) return decodeReply(reply, sentAt, now());
    }
  });

function decodeReply(reply: Buffer, sentAt: number, received: Now): Reply {
  const stratum = reply.readUInt8(1);
  if (stratum === 0) return { kiss: reply.toString('latin1', 12, 16) };
  const timeMs = (offset: number) => ntpToUnixMs(Number(reply.readBigUInt64BE(offset)) / 2 ** 32);
  const distanceMs = ((reply.readUInt32BE(4) / 2 + reply.readUInt32BE(8)) / 2 ** 16) * 1e3;
  const [tripMs, heldMs] = [received.at - sentAt, timeMs(40) - timeMs(32)];
  const isUnsynchronised = reply.readUInt8(0) >> 6 === 3 || stratum >= 16 || distanceMs > WORST_DISTANCE_MS;
  if (isUnsynchronised || reply.readBigUInt64BE(40) === 0n) throw new Error('it is not synchronised');
  const delayMs = tripMs - Math.min(tripMs, Math.max(0, heldMs));
  // The wall clock is read in whole milliseconds.
  return { offsetMs: received.wallMs + 0.5 - timeMs(40) - delayMs / 2, errorMs: delayMs / 2 + distanceMs + 0.5 };
}
