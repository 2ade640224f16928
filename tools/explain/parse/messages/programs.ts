// Messages that the live agent has no use for, since it watches the clock itself. The rest are in journal/messages.ts.
import { CHRONYD_MESSAGES } from './chronyd.ts';
import { KERNEL_MESSAGES } from './kernel.ts';
import { LINUXPTP_MESSAGES } from './linuxptp.ts';
import { NTPD_MESSAGES } from './ntpd.ts';
import { NTPD_RS_MESSAGES } from './ntpd-rs.ts';
import type { Messages } from './row.ts';
import { SYSTEMD_MESSAGES } from './systemd.ts';

export const PROGRAM_MESSAGES: Messages = {
  ...CHRONYD_MESSAGES,
  ...SYSTEMD_MESSAGES,
  ...NTPD_MESSAGES,
  ...NTPD_RS_MESSAGES,
  ...LINUXPTP_MESSAGES,
  ...KERNEL_MESSAGES,
};
