// chronyd, in the verdict's terms.
import type { Daemon, DaemonReport, ReportedSource } from '../../verdict/daemon-report.ts';
import type { ChronyConfig } from './config/find.ts';
import { rolesOf } from './config/roles.ts';
import { makestep } from './config/values.ts';
import { LOCAL_REF_ID, rootDistanceMs, type Source, type Tracking } from './reports.ts';

export const CHRONYD: Daemon = {
  id: 'chrony',
  name: 'chronyd',
  cause: 'chronyd',
  unreachable: {
    code: 'chrony_unreachable',
    fixIfRunning:
      'if chrony.conf has "cmdport 0", remove it and restart chronyd, or run the agent as chrony\'s user with ' +
      '--chrony-address unix:/run/chrony/chronyd.sock',
    fixIfStopped: 'start chronyd, or check --chrony-address and that chrony.conf does not have "cmdport 0"',
  },
  tracksOffset: true,
  statusCommand: 'chronyc sources -v',
};

/** chronyd starts from a skew of 1,000,000 ppm when it has no drift file. */
const PLACEHOLDER_SKEW_PPM = 999_000;
/** chronyd moves the reference time back by up to this much, so as not to leak its timestamps. */
const REF_TIME_BLUR_MS = 1000;

function statusOf(tracking: Tracking): DaemonReport['status'] {
  if (tracking.refId === LOCAL_REF_ID) return 'local';
  if (tracking.leap === 'unsynchronised' || tracking.stratum === 0 || tracking.refTimeMs === 0) return 'unsynchronised';
  return tracking.skewPpm >= PLACEHOLDER_SKEW_PPM ? 'no_frequency' : 'synchronised';
}

export const toReportedSource = (source: Source): ReportedSource => ({
  ...source,
  isAveraged: source.mode === 'reference clock',
});

function toReportedSources(sources: readonly Source[], config: ChronyConfig | null): ReportedSource[] {
  const roles = config && rolesOf(sources, config);
  return sources.map((source, index) => ({ ...toReportedSource(source), ...roles?.[index] }));
}

/** Unknown while a limited makestep may have updates left. `updates` is the least that chronyd has made. */
function stepsOverMs(config: ChronyConfig, updates: number): number | undefined {
  const rule = makestep(config);
  if (rule && rule.limit < 0) return rule.thresholdMs;
  return !rule || config.restarted || updates >= rule.limit ? Infinity : undefined;
}

export const toDaemonReport = (
  tracking: Tracking,
  sources: readonly Source[] | null,
  config: ChronyConfig | null = null,
  updates = 0,
): DaemonReport => ({
  status: statusOf(tracking),
  offsetMs: tracking.offsetMs,
  errorMs: rootDistanceMs(tracking),
  rate: { ppm: 0 - tracking.frequencyPpm, skewPpm: tracking.skewPpm },
  update: {
    source: tracking.refId,
    timeMs: tracking.refTimeMs,
    blurMs: REF_TIME_BLUR_MS,
    foundMs: tracking.lastOffsetMs,
    intervalMs: tracking.updateIntervalMs,
  },
  leap: tracking.leap,
  stepsOverMs: config ? stepsOverMs(config, updates) : undefined,
  sources: sources && toReportedSources(sources, config),
});
