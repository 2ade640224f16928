import { systemClocks } from '../../../base/clocks.ts';
import { errorCode } from '../../../base/errors.ts';
import { Fault, toFault } from '../../../base/fault.ts';
import { printable } from '../../../base/text/printable.ts';
import type { DaemonReader } from '../daemon-poller.ts';
import { actedOn, decodeAddress, decodeMessage, MESSAGE_TYPE, type Timesync, toDaemonReport } from './adapter.ts';
import { Bus, BusError, readText } from './bus.ts';

export const MANAGER = {
  name: 'org.freedesktop.timesync1',
  path: '/org/freedesktop/timesync1',
  interface: 'org.freedesktop.timesync1.Manager',
};
/** Its default for the shortest poll. The property is 0 until the first reply. */
const FIRST_POLL_MS = 32_000;

export function readTimesyncd(busPath: string): DaemonReader {
  let bus: Bus | null = null;
  let known: (Timesync & { readonly body: Buffer }) | null = null;
  const close = () => {
    bus?.close();
    bus = null;
  };

  async function ask(open: Bus): Promise<Timesync> {
    const body = await open.property(MANAGER, 'NTPMessage', MESSAGE_TYPE);
    if (known?.message && known.body.equals(body)) return known;
    const message = decodeMessage(body);
    const server = printable(readText(await open.property(MANAGER, 'ServerName', 's'), 4));
    const address = decodeAddress(await open.property(MANAGER, 'ServerAddress', '(iay)'));
    const pollMs = Number((await open.property(MANAGER, 'PollIntervalUSec', 't')).readBigUInt64LE(8)) / 1e3;
    known = {
      body,
      server,
      address,
      pollMs: pollMs || FIRST_POLL_MS,
      message: actedOn(message, known?.message),
    };
    return known;
  }

  return {
    close,
    async read() {
      try {
        bus ??= new Bus(busPath);
        return toDaemonReport(await ask(bus), systemClocks.wallMs());
      } catch (error) {
        if (!(error instanceof BusError)) close();
        const { reason, message } = toFault(error);
        throw new Fault(
          reason,
          `systemd-timesyncd does not answer on the bus at ${busPath} (${errorCode(error) ?? message})`,
        );
      }
    },
  };
}
