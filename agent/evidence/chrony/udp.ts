import { Fault } from '../../../base/fault.ts';
import { notPermitted, type UdpEndpoint } from './endpoint.ts';
import { MAX_SOURCES, type ReportName, type Reports, type Transport } from './reports.ts';
import { UdpLink } from './udp-link.ts';
import * as wire from './wire.ts';

const { COMMANDS } = wire;

async function eachSource<Row>(link: UdpLink, readRow: (index: number) => Promise<Row | null>): Promise<Row[]> {
  const count = (await link.ask(COMMANDS.sourceCount)).readUInt32BE(28);
  if (count > MAX_SOURCES) {
    throw new Fault('malformed', `chronyd lists ${count} sources, and the agent reads at most ${MAX_SOURCES}`);
  }
  const rows: Row[] = [];
  for (let index = 0; index < count; index++) {
    const row = await readRow(index);
    if (row) rows.push(row);
  }
  return rows;
}

function eachServer<Row>(link: UdpLink, command: wire.Command, decode: (reply: Buffer, name: string) => Row | null) {
  return eachSource(link, async (index) => {
    const listing = await link.ask(COMMANDS.source, index);
    const source = wire.decodeSource(listing);
    if (!source || source.mode === 'reference clock') return null;
    return decode(await link.ask(command, wire.sourceAddress(listing)), source.name);
  });
}

const READERS: { [Name in ReportName]: (link: UdpLink) => Promise<Reports[Name]> } = {
  tracking: (link) => link.ask(COMMANDS.tracking).then(wire.decodeTracking),
  sources: (link) => eachSource(link, (index) => link.ask(COMMANDS.source, index).then(wire.decodeSource)),
  sourcestats: (link) =>
    eachSource(link, (index) => link.ask(COMMANDS.sourcestats, index).then(wire.decodeSourceStats)),
  activity: (link) => link.ask(COMMANDS.activity).then(wire.decodeActivity),
  serverstats: (link) => link.ask(COMMANDS.serverstats).then(wire.decodeServerStats),
  ntpdata: (link) => eachServer(link, COMMANDS.ntpdata, wire.decodeNtpData),
  authdata: (link) => eachServer(link, COMMANDS.authdata, wire.decodeAuthData),
};

const isRefusal = (error: unknown): boolean => error instanceof Fault && error.reason === 'not_permitted';

/** Speaks to chronyd directly. `onGarbage` is told of each datagram that answers no open request. */
export function udpTransport(endpoint: UdpEndpoint, onGarbage: () => void): Transport {
  const link = new UdpLink(endpoint, onGarbage);
  return {
    read: (name) =>
      READERS[name](link).catch((error: unknown) => {
        throw isRefusal(error) ? notPermitted(name) : error;
      }),
    readCurrent: async () => ({
      sources: await READERS.sources(link).catch((error: unknown) => (isRefusal(error) ? null : Promise.reject(error))),
      tracking: await READERS.tracking(link),
    }),
    async givenName(address) {
      const [name = address] = await eachSource(link, async (index) => {
        const listing = await link.ask(COMMANDS.source, index);
        if (wire.decodeSource(listing)?.name !== address) return null;
        return wire.decodeSourceName(await link.ask(COMMANDS.sourcename, wire.sourceAddress(listing)));
      });
      return name;
    },
    close: async () => link.close(),
  };
}
