// Finds ptp4l's socket and its domain, and asks for its data sets.
import { existsSync } from 'node:fs';
import { systemClocks } from '../../../base/clocks.ts';
import { errorCode } from '../../../base/errors.ts';
import { Fault } from '../../../base/fault.ts';
import { connectDatagrams, type UnixDatagrams } from '../../process/unix-datagram.ts';
import { FaultOfPresent } from '../daemon-poller.ts';
import type { HostSettings } from '../host-settings.ts';
import { type Domain, domainOf, encodeGet, SET_IDS, setIdOf } from './wire.ts';

/** The read-only ones come first. linuxptp 3 has only the last. */
export const USUAL_SOCKETS = ['/run/ptp/ptp4lro', '/run/ptp4lro', '/run/ptp/ptp4l', '/run/ptp4l'];
const SILENT = "ptp4l's socket gives no answer: it is frozen, or in another network namespace";
const DEADLINE_MS = 500;
/** Every `domainNumber`, with a `transportSpecific` of 0 and of 1, which is gPTP. */
const DOMAINS = 512;

function faultAt(path: string, code = ''): Fault {
  if (code === 'EACCES') {
    const fix = 'use the read-only socket of linuxptp 4, or the drop-in ptp-socket.conf';
    return new FaultOfPresent('not_permitted', `this user may not use ${path}: ${fix}`);
  }
  if (/^E[A-Z]+$/.test(code)) return new Fault('unavailable', `nothing listens at ${path} (${code})`);
  return new FaultOfPresent('unavailable', `asking at ${path} takes the optional package koffi, and --native auto`);
}

async function connect(paths: readonly string[], native: boolean): Promise<UnixDatagrams> {
  const faults: Fault[] = [];
  for (const path of paths.filter((one) => existsSync(one))) {
    const link = native
      ? await connectDatagrams(path).catch((error) => faultAt(path, errorCode(error)))
      : faultAt(path);
    if (!(link instanceof Fault)) return link;
    faults.push(link);
  }
  const none = `there is no socket at ${paths.at(-1)}: give --ptp4l-socket its uds_ro_address`;
  throw faults.find(({ reason }) => reason === 'not_permitted') ?? faults[0] ?? new Fault('unavailable', none);
}

/** ptp4l drops a request for another domain without a word, and the unit hides which config it was started with. */
async function findDomain(link: UnixDatagrams): Promise<Domain | null> {
  const deadlineMs = systemClocks.monotonicMs() + DEADLINE_MS;
  for (let domain = 0; ; ) {
    while (domain < DOMAINS && link.send(encodeGet(SET_IDS.time, domain))) domain++;
    const reply = await link.next(domain < DOMAINS ? 1 : DEADLINE_MS);
    if (reply) return domainOf(reply);
    if (domain === DOMAINS || systemClocks.monotonicMs() > deadlineMs) return null;
  }
}

async function askForSets(link: UnixDatagrams, domain: Domain): Promise<Buffer[] | null> {
  const replies: Buffer[] = [];
  for (const id of Object.values(SET_IDS)) {
    // A search for the domain may have left its queue full.
    for (let tries = 0; !link.send(encodeGet(id, domain)); tries++) {
      if (tries === 100) return null;
      await new Promise((resolve) => setTimeout(resolve, 2));
    }
  }
  for (let reply = await link.next(DEADLINE_MS); reply; reply = await link.next(DEADLINE_MS)) {
    replies.push(reply);
    if (setIdOf(reply) === SET_IDS.status) return replies;
    if (replies.length > 1024) break;
  }
  return null;
}

/** Each call has a socket of its own, so that no late reply passes for a new one, or is left to block ptp4l. */
export function ptp4lAsker(
  { ptp4lSocket, native }: Pick<HostSettings, 'ptp4lSocket' | 'native'>,
  usual = USUAL_SOCKETS,
): () => Promise<Buffer[]> {
  let domain: Domain | null = null;
  return async () => {
    const known = domain;
    domain = null;
    const link = await connect(ptp4lSocket ? [ptp4lSocket] : usual, native);
    try {
      const found = known ?? (await findDomain(link));
      const replies = found === null ? null : await askForSets(link, found);
      if (!replies) throw new FaultOfPresent('unavailable', SILENT);
      domain = found;
      return replies;
    } finally {
      link.close();
    }
  };
}
