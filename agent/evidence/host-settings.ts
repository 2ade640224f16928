import type { Address, HostAndPort } from '../../base/address.ts';
import type { DaemonId } from '../../base/health.ts';
import type { TransportChoice } from './chrony/transport.ts';

/** Which time daemons are asked, in the order of `DAEMON_IDS`, and where they and the journal are. */
export interface HostSettings {
  readonly daemons: readonly DaemonId[];
  readonly chronyAddress: Address | null;
  readonly chronyTransport: TransportChoice;
  readonly chronyConfig: string | null;
  readonly ntpdAddress: HostAndPort;
  readonly ntpdRsSocket: string;
  readonly dbusSocket: string;
  readonly ptp4lSocket: string | null;
  /** The device of the clock that ptp4l steers, under hardware stamps. */
  readonly ptpClock: string | null;
  /** Native code may be loaded. */
  readonly native: boolean;
  readonly journal: boolean;
  readonly journalDir: string | null;
}
