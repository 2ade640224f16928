import { type Messages, notice } from './row.ts';

export const NTPD_RS_MESSAGES: Messages = {
  'ntpd-rs': [[/Unusually large clock step suggested/, notice('correction_refused', 'ntpd-rs refused a large step')]],
};
