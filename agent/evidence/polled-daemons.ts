import type { PolledDaemon } from './daemon-poller.ts';
import { NTPD } from './ntpd/adapter.ts';
import { readNtpd } from './ntpd/reader.ts';
import { NTPD_RS } from './ntpd-rs/adapter.ts';
import { readNtpdRs } from './ntpd-rs/reader.ts';
import { PTP4L } from './ptp4l/adapter.ts';
import { ptp4lLooker, readPtp4l } from './ptp4l/reader.ts';
import { TIMESYNCD } from './timesyncd/adapter.ts';
import { readTimesyncd } from './timesyncd/reader.ts';

/**
 * After chronyd, in the order of `DAEMON_IDS`. timesyncd is often left running beside another. ptp4l is last, since
 * beside any of them it may keep only a network card's clock.
 */
export const POLLED_DAEMONS: readonly PolledDaemon[] = [
  { daemon: NTPD, open: ({ ntpdAddress }) => readNtpd(ntpdAddress) },
  { daemon: NTPD_RS, open: ({ ntpdRsSocket }) => readNtpdRs(ntpdRsSocket) },
  { daemon: TIMESYNCD, open: ({ dbusSocket }) => readTimesyncd(dbusSocket) },
  { daemon: PTP4L, open: (settings) => readPtp4l(ptp4lLooker(settings)) },
];
