import { CHRONYD } from './evidence/chrony/adapter.ts';
import { collectChrony } from './evidence/chrony/collector.ts';
import { collectConfig } from './evidence/chrony/config/collector.ts';
import type { CollectorRow } from './evidence/collector.ts';
import { DaemonPoller } from './evidence/daemon-poller.ts';
import { collectHostFacts } from './evidence/host/collector.ts';
import { JournalFollower } from './evidence/journal/follower.ts';
import { POLLED_DAEMONS } from './evidence/polled-daemons.ts';
import { collectRtc } from './evidence/rtc/collector.ts';
import { collectRounds } from './evidence/sntp/resampler.ts';
import { collectWitnesses } from './evidence/sntp/witnesses.ts';
import { writeClockBound } from './outputs/clockbound.ts';

/** They start in this order. */
export const COLLECTORS: readonly CollectorRow[] = [
  { name: 'rtc', start: collectRtc, isOn: ({ rtc }) => rtc !== null },
  { name: 'chrony_config', start: collectConfig },
  { name: 'chrony', start: collectChrony, daemon: CHRONYD },
  ...POLLED_DAEMONS.map((polled): CollectorRow => {
    return { name: polled.daemon.id, start: (context) => new DaemonPoller(polled, context), daemon: polled.daemon };
  }),
  { name: 'resample', start: collectRounds, isOn: ({ policy }) => policy.resample },
  { name: 'witness', start: collectWitnesses, isOn: ({ witnesses }) => witnesses.length > 0 },
  { name: 'journal', start: (context) => new JournalFollower(context), isOn: ({ journal }) => journal },
  { name: 'host', start: collectHostFacts },
  // It collects nothing, but can fail and say why as the others do.
  { name: 'clockbound', start: writeClockBound, isOn: ({ clockboundDir }) => clockboundDir !== undefined },
];
