// NTP's mode 6, as ntpq speaks it (RFC 9327). Both of the commands that are sent only read.
import { randomInt } from 'node:crypto';
import { formatAddress, type HostAndPort } from '../../../base/address.ts';
import { systemClocks } from '../../../base/clocks.ts';
import { Fault } from '../../../base/fault.ts';
import { talkUdp, type UdpTalk } from '../../process/udp.ts';
import type { DaemonReader } from '../daemon-poller.ts';
import { PEER_VARIABLES, type Replies, SYSTEM_VARIABLES, toDaemonReport } from './adapter.ts';

const DEADLINE_MS = 500;
const HEADER_BYTES = 12;
const [READ_STATUS, READ_VARIABLES] = [1, 2];
const [IS_RESPONSE, IS_ERROR, HAS_MORE] = [0x80, 0x40, 0x20];
const UNKNOWN_ASSOCIATION = 4;
const MOST_PEERS = 512;

/** Null if the association has just gone, as a pool's do. */
async function ask(
  link: UdpTalk,
  opcode: number,
  association: number,
  names: readonly string[],
): Promise<Buffer | null> {
  const text = names.join();
  const request = Buffer.alloc(HEADER_BYTES + Math.ceil(text.length / 4) * 4);
  const sequence = randomInt(1, 2 ** 16);
  // Version 2, mode 6.
  request.set([0x16, opcode]);
  request.writeUInt16BE(sequence, 2);
  request.writeUInt16BE(association, 6);
  request.writeUInt16BE(text.length, 10);
  request.write(text, HEADER_BYTES);
  link.send(request);

  // Loopback keeps the fragments in order.
  let data = Buffer.alloc(0);
  for (;;) {
    const reply = await link.next();
    const flags = reply[1] ?? 0;
    if (reply.length < HEADER_BYTES || !(flags & IS_RESPONSE) || reply.readUInt16BE(2) !== sequence) continue;
    if (flags & IS_ERROR && reply[4] === UNKNOWN_ASSOCIATION) return null;
    if (flags & IS_ERROR) throw new Fault('not_permitted', `ntpd refuses a query, with error ${reply[4]}`);
    if (reply.readUInt16BE(8) !== data.length) continue;
    data = Buffer.concat([data, reply.subarray(HEADER_BYTES, HEADER_BYTES + reply.readUInt16BE(10))]);
    if (!(flags & HAS_MORE)) return data;
  }
}

async function readAll(link: UdpTalk): Promise<Replies> {
  const list = (await ask(link, READ_STATUS, 0, [])) ?? Buffer.alloc(0);
  if (list.length > MOST_PEERS * 4) throw new Fault('malformed', `ntpd lists over ${MOST_PEERS} sources`);
  const peers: Replies['peers'][number][] = [];
  for (let offset = 0; offset + 4 <= list.length; offset += 4) {
    const text = await ask(link, READ_VARIABLES, list.readUInt16BE(offset), PEER_VARIABLES);
    if (text) peers.push({ status: list.readUInt16BE(offset + 2), text: text.toString('latin1') });
  }
  // Read last: an update in between is then counted twice for one poll, and not missed.
  return { peers, system: (await ask(link, READ_VARIABLES, 0, SYSTEM_VARIABLES))?.toString('latin1') ?? '' };
}

export const askNtpd = (address: HostAndPort): Promise<Replies> =>
  talkUdp(address, DEADLINE_MS, readAll).catch((error: unknown) => {
    if (error instanceof Fault) throw error;
    throw new Fault('unavailable', `ntpd does not answer at ${formatAddress({ kind: 'tcp', ...address })}`);
  });

export const readNtpd = (address: HostAndPort): DaemonReader => ({
  read: async () => toDaemonReport(await askNtpd(address), systemClocks.wallMs()),
});
