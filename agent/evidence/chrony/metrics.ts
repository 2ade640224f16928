// What chrony_exporter does not say about chronyd.

import { type Family, single } from '../../../base/metric-family.ts';
import { perSource } from './exporter-metrics.ts';
import type { ChronyView } from './poller.ts';

const authenticated = perSource('clockwarden_source', (reports) => reports.authdata);
const nts = perSource('clockwarden_source_nts', ({ authdata }) => authdata?.filter(({ mode }) => mode === 'nts'));

export const CHRONY_FAMILIES: readonly Family<ChronyView>[] = [
  single(
    'clockwarden_sources_unresolved',
    'Sources whose names have not resolved.',
    ({ reports }) => reports.activity?.unresolved,
  ),
  authenticated('nts', '1 if the source uses NTS.', ({ mode }) => Number(mode === 'nts')),
  nts('cookies', 'NTS cookies in hand; at 0 the source needs a new key exchange.', (row) => row.cookies),
  nts('key_exchange_attempts', 'Key exchanges tried since the last that worked.', (row) => row.keyExchangeAttempts),
  nts('nak', '1 if the server refused the last request.', (row) => Number(row.nak)),
  {
    name: 'clockwarden_chrony_report',
    help: 'How the last reading of each report ended: ok, unavailable, not_permitted or malformed.',
    labels: ['report', 'outcome'],
    read: ({ outcomes }) => Object.entries(outcomes).map(([report, outcome]) => [1, report, outcome]),
  },
];
