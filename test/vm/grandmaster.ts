// A PTP grandmaster in a network namespace of its own, at the far ends of veth0 and card0. A second ptp4l would not do:
// it would tell the time of the very clock that is being tested.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import koffi from 'koffi';
import { sh } from './guest.ts';

const [SYNC, DELAY_REQ, DELAY_RESP, ANNOUNCE] = [0, 1, 9, 11];
const [GROUP, EVENT_PORT, GENERAL_PORT] = ['224.0.1.129', 319, 320];
const IDENTITY = Buffer.from('020000fffe0000010001', 'hex');
const LINKS = { veth: '203.0.113', card: '198.18.0' };
/** Locked to GPS within 100 ns, on TAI, with a valid UTC offset. */
export const HEALTHY = { clockClass: 6, accuracy: 0x21, flags: 0x3c, utcOffset: 37, aheadMs: 37_000, sendsSync: true };

// Node's own calls would add milliseconds between a packet and its stamp.
const libc = koffi.load('libc.so.6');
const setns = libc.func('int setns(int, int)');
const sendto = libc.func('long sendto(int, const void *, size_t, int, const void *, unsigned int)');
const ioctl = libc.func('int ioctl(int, unsigned long, void *)');
const clockGettime = libc.func('int clock_gettime(int, void *)');
const SIOCGSTAMPNS = 0x8907;

/** Since the kernel took in the socket's last packet. */
function waitedMs(fd) {
  const [then, now] = [new BigInt64Array(2), new BigInt64Array(2)];
  ioctl(fd, SIOCGSTAMPNS, then);
  clockGettime(0, now);
  return Number(now[0] - then[0]) * 1e3 + Number(now[1] - then[1]) / 1e6;
}

async function socketInNamespace() {
  const home = openSync('/proc/self/ns/net', 'r');
  if (setns(openSync('/run/netns/grandmaster', 'r'), 0) !== 0) throw new Error(`setns: errno ${koffi.errno()}`);
  const socket = createSocket('udp4');
  await once(socket.bind(EVENT_PORT), 'listening');
  for (const network of Object.values(LINKS)) socket.addMembership(GROUP, `${network}.1`);
  socket.setMulticastLoopback(false);
  setns(home, 0);
  return socket;
}

export async function startGrandmaster(nowMs) {
  const links = Object.entries(LINKS).map(
    ([name, network]) => `ip link set ${name}1 netns grandmaster
      ip address add ${network}.2/24 dev ${name}0; ip link set ${name}0 up
      ip -n grandmaster address add ${network}.1/24 dev ${name}1; ip -n grandmaster link set ${name}1 up`,
  );
  await sh(`for module in /payload/ptp/*.ko; do (exec -a insmod /payload/ptp/bin/kmod $module); done
    ip netns add grandmaster; ip link add veth0 type veth peer veth1; ${links.join('\n')}`);
  const socket = await socketInNamespace();
  const self = { ...HEALTHY, domain: 0, silent: false, syncs: 0, close };

  function message(type, length, sequence) {
    const bytes = Buffer.alloc(length);
    bytes.set([type, 2, 0, length, self.domain, 0, 0, type === ANNOUNCE ? self.flags : 0]);
    bytes.set([...IDENTITY, sequence >> 8, sequence, { [SYNC]: 0, [DELAY_RESP]: 3 }[type] ?? 5], 20);
    return bytes;
  }
  /** A Sync is stamped before it leaves and a request after it has come, so what this process adds shows as delay. */
  function stamp(bytes, ms) {
    bytes.writeUIntBE(Math.floor((ms + self.aheadMs) / 1e3), 34, 6);
    bytes.writeUInt32BE(Math.floor(((ms + self.aheadMs) % 1e3) * 1e6), 40);
    return bytes;
  }

  const { fd } = socket._handle;
  const to = (address, port) => Buffer.from([2, 0, port >> 8, port, ...address.split('.'), ...Array(8)]);
  const send = (bytes, target) => sendto(fd, bytes, bytes.length, 0, target, target.length);

  socket.on('message', (request, { address }) => {
    const atMs = -waitedMs(fd) + nowMs();
    if (self.silent || (request[0] & 0xf) !== DELAY_REQ) return;
    const reply = stamp(message(DELAY_RESP, 54, request.readUInt16BE(30)), atMs);
    request.copy(reply, 44, 20, 30);
    send(reply, to(address, GENERAL_PORT));
  });
  const timer = setInterval(() => {
    if (self.silent) return;
    const announce = message(ANNOUNCE, 64, ++self.syncs);
    announce.set([0, self.utcOffset, 0, 1, self.clockClass, self.accuracy, 0xff, 0xff, 128], 44);
    announce.set([...IDENTITY.subarray(0, 8), 0, 0, 0x20], 53);
    for (const network of Object.values(LINKS)) {
      const [sync, target] = [message(SYNC, 44, self.syncs), to(`${network}.2`, EVENT_PORT)];
      if (self.sendsSync) send(stamp(sync, nowMs()), target);
      send(announce, to(`${network}.2`, GENERAL_PORT));
    }
  }, 1000);
  function close() {
    clearInterval(timer);
    socket.close();
  }
  return self;
}
