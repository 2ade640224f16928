import { type Address, formatAddress } from '../../../base/address.ts';
import { Fault } from '../../../base/fault.ts';
import type { ReportName } from './reports.ts';

export interface UdpEndpoint {
  readonly kind: 'udp';
  /** Tried in turn. */
  readonly hosts: readonly string[];
  readonly port: number;
}
export type Endpoint = UdpEndpoint | { readonly kind: 'unix'; readonly path: string };

/** The first wait for a reply. One more attempt follows, with twice as long. */
export const REPLY_WAIT_MS = 250;

export function endpointOf(address: Address | null): Endpoint {
  if (!address) return { kind: 'udp', hosts: ['127.0.0.1', '::1'], port: 323 };
  return address.kind === 'unix' ? address : { kind: 'udp', hosts: [address.host], port: address.port };
}

export function noAnswer(endpoint: Endpoint): Fault {
  const places =
    endpoint.kind === 'unix'
      ? [formatAddress(endpoint)]
      : endpoint.hosts.map((host) => formatAddress({ kind: 'tcp', host, port: endpoint.port }));
  return new Fault('unavailable', `chronyd does not answer at ${places.join(' or ')}`);
}

export const notPermitted = (report: ReportName): Fault =>
  new Fault('not_permitted', `chronyd does not give its ${report} report at this address`);
