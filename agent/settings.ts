import type { Address, HostAndPort } from '../base/address.ts';
import type { HostSettings } from './evidence/host-settings.ts';
import type { CredentialFiles, Credentials } from './outputs/http/credentials.ts';
import type { Policy } from './verdict/state.ts';

/** The agent's flags, checked and read. */
export interface Settings extends HostSettings {
  readonly listen: readonly Address[];
  readonly credentials: Credentials;
  readonly credentialFiles: CredentialFiles;
  readonly stateDir: string;
  readonly clockboundDir?: string | undefined;
  readonly chronyIntervalMs: number;
  readonly witnesses: readonly HostAndPort[];
  /** The file that shows the hardware clock. */
  readonly rtc: string | null;
  readonly policy: Omit<Policy, 'daemons'>;
}
