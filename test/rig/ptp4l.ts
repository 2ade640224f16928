// What the real ptp4l said in the guest: as reports, and from a socket like its own.
import { closeSync } from 'node:fs';
import koffi from 'koffi';
import { Sampler } from '../../agent/evidence/ptp4l/adapter.ts';
import { decodeSets, SET_IDS, setIdOf } from '../../agent/evidence/ptp4l/wire.ts';

const bytesOf = (replies) => replies.map((hex) => Buffer.from(hex, 'hex'));

/** Gives the report for each recorded poll, in their order. */
export function ptp4lReplayer() {
  const [sampler, reports] = [new Sampler(), new Map()];
  return (poll) => {
    if (reports.has(poll)) return reports.get(poll);
    const looks = poll.map(({ replies, ...clocks }) => ({ ...clocks, sets: decodeSets(bytesOf(replies)) }));
    for (const look of looks) sampler.take(look);
    return reports.set(poll, sampler.report(looks.at(-1))).get(poll);
  };
}

const libc = koffi.load('libc.so.6');
const socket = libc.func('int socket(int, int, int)');
const bind = libc.func('int bind(int, const void *, unsigned int)');
const recvfrom = libc.func('long recvfrom(int, void *, size_t, int, void *, void *)');
const sendto = libc.func('long sendto(int, const void *, size_t, int, const void *, unsigned int)');
const [AF_UNIX, DATAGRAMS_WITHOUT_WAITING] = [1, 0o2004002];

/** Answers with the replies of a recorded poll, or not at all, and only in their domain. A Sync has always just come. */
export function servePtp4l(rig, poll) {
  const self = { path: rig.path('ptp4l'), poll, requests: [] };
  const fd = socket(AF_UNIX, DATAGRAMS_WITHOUT_WAITING, 0);
  const address = Buffer.from(`\x01\0${self.path}`);
  if (bind(fd, address, address.length) < 0) throw new Error(`bind failed with errno ${koffi.errno()}`);
  const watcher = koffi.node.poll(fd, { readable: true }, () => {
    const [request, from, fromLength] = [Buffer.alloc(256), Buffer.alloc(110), Uint32Array.of(110)];
    if (recvfrom(fd, request, request.length, 0, from, fromLength) < 0) return;
    self.requests.push(request);
    for (const reply of bytesOf(self.poll?.at(-1).replies ?? [])) {
      if (reply[0] !== request[0] || reply[4] !== request[4] || setIdOf(reply) !== request.readUInt16BE(52)) continue;
      if (setIdOf(reply) === SET_IDS.status) reply.writeBigInt64BE(BigInt(Date.now()) * 1_000_000n, 62);
      sendto(fd, reply, reply.length, 0, from, fromLength[0]);
    }
  });
  rig.defer(() => {
    watcher.close();
    closeSync(fd);
  });
  return self;
}
