// Asks the time daemon's own servers, whenever the verdict says that a round is due.
import { Fault } from '../../../base/fault.ts';
import { type Family, renderer, single } from '../../../base/metric-family.ts';
import { followedReport, hasTriedDaemons } from '../../verdict/evidence.ts';
import { awaitsFirstRound, isRoundDue, sourcesToAsk } from '../../verdict/resampling.ts';
import type { Source } from '../../verdict/state.ts';
import type { Collector, CollectorContext } from '../collector.ts';
import { socketFromSystemd } from './shared-socket.ts';
import { serverName, TimeServer } from './time-server.ts';

export const RESAMPLE_FAMILIES: readonly Family<{ readonly sent: number; readonly answered: number }>[] = [
  single(
    'clockwarden_resample_rounds_total',
    "Rounds in which the agent asked the time daemon's servers by itself.",
    ({ sent }) => sent,
  ),
  single(
    'clockwarden_resample_rounds_answered_total',
    'Those in which at least one server gave a sample.',
    ({ answered }) => answered,
  ),
];

export function collectRounds({ observer, status }: CollectorContext): Collector {
  const [render, counts, socket] = [renderer(RESAMPLE_FAMILIES), { sent: 0, answered: 0 }, socketFromSystemd()];
  /** By address. They remember kiss codes. */
  let servers = new Map<string, TimeServer>();
  let [isAsking, isStopped, looked] = [false, false, () => {}];

  async function round(sources: readonly Source[]): Promise<void> {
    const askedAt = observer.now().at;
    const asked = sources.flatMap(({ name, server: address }) => {
      return address ? { name, server: servers.get(serverName(address)) ?? new TimeServer(address, socket?.talk) } : [];
    });
    const refusing = [...servers.values()].filter(({ hasRefused }) => hasRefused);
    servers = new Map([...refusing, ...asked.map(({ server }) => server)].map((server) => [server.name, server]));
    const addresses = new Set<string>();
    await Promise.all(asked.map(({ server }) => server.ask(observer, addresses, true)));
    if (isStopped) return;
    const samples = asked.flatMap(({ name, server: { outcome } }) =>
      typeof outcome === 'string' ? [] : { name, interval: outcome.interval },
    );
    counts.sent++;
    counts.answered += Math.min(1, samples.length);
    const reached = followedReport(observer.state)?.sources?.filter(({ reach }) => reach & 1) ?? [];
    const dropped = asked.find(({ name }) => reached.some((source) => source.name === name))?.server;
    if (samples.length > 0) status.works();
    else if (dropped) {
      const why = `${dropped.name}: ${dropped.outcome}`;
      const cost = "after a fault, the verdict waits for the daemon's next polls";
      status.fails(
        new Fault('unavailable', `the time daemon hears its servers, but the agent does not (${why}); ${cost}`),
      );
    }
    isAsking = false;
    observer.observe({ type: 'round', askedAt, samples });
  }

  return {
    firstLook: new Promise<void>((resolve) => {
      looked = resolve;
    }),
    follow(update) {
      if (update.state.agreed || (hasTriedDaemons(update) && !awaitsFirstRound(update))) looked();
      if (isAsking || isStopped || !isRoundDue(update)) return;
      isAsking = true;
      // Not from inside the observation that has made it due.
      queueMicrotask(() => void round(sourcesToAsk(update)));
    },
    metrics: () => render(counts),
    stop() {
      isStopped = true;
      socket?.close();
    },
  };
}
