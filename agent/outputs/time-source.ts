import type { TimeSource } from '../../base/health.ts';
import { printable } from '../../base/text/printable.ts';
import type { ReportedSource } from '../verdict/daemon-report.ts';

export function toTimeSource({
  name: shown,
  givenName,
  server,
  state,
}: Omit<ReportedSource, 'reach' | 'sample'>): TimeSource {
  // systemd-timesyncd knows its server by the name.
  const address = printable(shown === givenName ? (server?.host ?? shown) : shown);
  const name = printable(givenName ?? address);
  return { address, ...(name !== address && { name }), isFollowed: state === 'sync' };
}
