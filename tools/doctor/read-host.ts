// Gathers what the doctor judges. Each read has a deadline, and they all run at once.

import { toDaemonReport } from '../../agent/evidence/chrony/adapter.ts';
import { refclockDevice } from '../../agent/evidence/chrony/config/roles.ts';
import { endpointOf } from '../../agent/evidence/chrony/endpoint.ts';
import { withGivenNames } from '../../agent/evidence/chrony/given-names.ts';
import type { Activity, Source, Tracking } from '../../agent/evidence/chrony/reports.ts';
import { openTransport } from '../../agent/evidence/chrony/transport.ts';
import { type Daemon, findTimeDaemons } from '../../agent/evidence/host/daemons.ts';
import type { HostSettings } from '../../agent/evidence/host-settings.ts';
import { POLLED_DAEMONS } from '../../agent/evidence/polled-daemons.ts';
import { withoutBadFeeds } from '../../agent/evidence/ptp4l/feeds.ts';
import type { DaemonReport, Daemon as KnownDaemon } from '../../agent/verdict/daemon-report.ts';
import { systemClocks } from '../../base/clocks.ts';
import { UsageError } from '../../base/errors.ts';
import { Fault, toFault } from '../../base/fault.ts';
import type { Health, Liveness } from '../../base/health.ts';
import { within } from '../../base/process/within.ts';
import { type AuditedConfig, readConfigFiles } from './config-files.ts';
import { type Guest, readGuest } from './hypervisor.ts';
import { type BriefRun, runBriefly } from './run-briefly.ts';

export type AgentAnswer =
  | { readonly health: Health; readonly problems: Liveness['problems'] }
  /** Why there is no answer. */
  | { readonly whyNot: string };

export interface ChronyReading {
  readonly tracking: Tracking;
  /** The system clock, just after `tracking` came. */
  readonly wallMs: number;
  /** These two are null where "opencommands" keeps them from us. */
  readonly sources: readonly Source[] | null;
  readonly activity: Activity | null;
}

export interface DaemonReading {
  readonly daemon: KnownDaemon;
  readonly report: DaemonReport;
  readonly wallMs: number;
}

export interface HostReadings {
  readonly settings: HostSettings;
  readonly daemons: readonly Daemon[];
  readonly config: AuditedConfig | Fault;
  readonly chrony: ChronyReading | Fault;
  /** The first of the other daemons that answers, where chronyd does not. */
  readonly other: DaemonReading | null;
  /** Why each of those before it did not, by its name. */
  readonly silent?: Readonly<Record<string, string>>;
  /** chronyd's report, after a look at the ptp4l that feeds it. */
  readonly fed?: DaemonReport;
  readonly guest: Guest;
  /** Null under --journal off. */
  readonly journal: BriefRun | null;
  readonly agent: AgentAnswer;
}

const CLOSE_DEADLINE_MS = 1500;

export const configOf = ({ config }: HostReadings): AuditedConfig | null => (config instanceof Fault ? null : config);

export async function readHost(settings: HostSettings, askAgent: () => Promise<AgentAnswer>): Promise<HostReadings> {
  const daemons = await findTimeDaemons();
  const config = await readConfigFiles(settings.chronyConfig, daemons).catch(toFault);
  if (config instanceof Fault && settings.chronyConfig) throw new UsageError(`--chrony-config: ${config.message}`);

  const reads = [
    readChrony(settings).catch(toFault),
    readGuest(),
    settings.journal ? readJournal(settings.journalDir) : null,
    askAgent(),
  ] as const;
  // If the agent refuses us, the children of the other reads must still end first.
  await Promise.allSettled(reads);
  const [chrony, guest, journal, agent] = await Promise.all(reads);
  const readings = { settings, daemons, config, chrony, guest, journal, agent };
  if (chrony instanceof Fault) return { ...readings, ...(await readOthers(settings)) };
  const check = withoutBadFeeds(settings, (name) => refclockDevice(config instanceof Fault ? null : config, name));
  const fed = await check(toDaemonReport(chrony.tracking, chrony.sources));
  return { ...readings, other: null, fed };
}

async function readOthers(settings: HostSettings): Promise<Pick<HostReadings, 'other' | 'silent'>> {
  const silent: Record<string, string> = {};
  for (const { daemon, open } of POLLED_DAEMONS.filter(({ daemon }) => settings.daemons.includes(daemon.id))) {
    const reader = open(settings);
    const report = await reader.read().catch(toFault);
    reader.close?.();
    if (report instanceof Fault) silent[daemon.name] = report.message;
    else return { other: { daemon, report, wallMs: systemClocks.wallMs() }, silent };
  }
  return { other: null, silent };
}

async function readChrony({ daemons, chronyTransport, chronyAddress }: HostSettings): Promise<ChronyReading> {
  if (!daemons.includes('chrony')) throw new Fault('unavailable', 'chronyd was not asked');
  const transport = openTransport(chronyTransport, endpointOf(chronyAddress), () => {});
  const ifOpen = (error: unknown) => (toFault(error).reason === 'not_permitted' ? null : Promise.reject(error));
  try {
    const activity = await transport.read('activity').catch(ifOpen);
    // With sources first, a correction that lands between the two is counted twice, and not missed.
    const sources = await transport.read('sources').then(withGivenNames(transport)).catch(ifOpen);
    const tracking = await transport.read('tracking');
    return { tracking, wallMs: systemClocks.wallMs(), sources, activity };
  } finally {
    await within(CLOSE_DEADLINE_MS, transport.close());
  }
}

const readJournal = (folder: string | null): Promise<BriefRun> =>
  runBriefly('journalctl', [
    ...['--merge', '--no-pager', '--lines=1', '--output=json', '--output-fields=PRIORITY'],
    ...(folder ? [`--directory=${folder}`] : []),
  ]);
