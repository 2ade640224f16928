// chronyd believes a reference clock that ptp4l feeds, even when the grandmaster runs free or has gone.
import { systemClocks } from '../../../base/clocks.ts';
import type { Caveat, DaemonReport } from '../../verdict/daemon-report.ts';
import type { HostSettings } from '../host-settings.ts';
import { isLocked, NO_SYNC, referenceOf } from './grandmaster.ts';
import { ptp4lAsker, USUAL_SOCKETS } from './link.ts';
import { decodeSets } from './wire.ts';

/** The names that timemaster and chronyd's PHC driver give, and that people copy. */
const FED = /^(PTP|PHC)(\d?)$/;
const [RETRY_MS, SILENT_MS] = [60_000, 10_000];
const GONE: Caveat = { message: 'ptp4l no longer answers', fix: 'see in its log why, and start it' };

/** Gives what is wrong with ptp4l's time. One that has never answered may have nothing to do with this clock. */
function feedChecker(settings: HostSettings, name: string): () => Promise<Caveat | null> {
  const number = /^PTP(\d)$/.exec(name)?.[1];
  const ofTimemaster = ['ptp4lro', 'ptp4l'].map((kind) => `/run/timemaster/${kind}.${number}.socket`);
  const ask = ptp4lAsker(settings, [...(number ? ofTimemaster : []), ...USUAL_SOCKETS]);
  let heard: { readonly ingressMs: number | undefined; readonly atMs: number } | null = null;
  let failedMs = -Infinity;
  return async () => {
    const atMs = systemClocks.monotonicMs();
    if (!heard && atMs - failedMs < RETRY_MS) return null;
    const sets = await ask()
      .then(decodeSets)
      .catch(() => null);
    if (!sets) {
      failedMs = atMs;
      return heard && GONE;
    }
    if (!heard || heard.ingressMs !== sets.sync?.ingressMs) heard = { ingressMs: sets.sync?.ingressMs, atMs };
    if (sets.grandmaster.isThisHost && isLocked(sets.grandmaster)) return null;
    const reference = referenceOf(sets);
    return 'fix' in reference ? reference : atMs - heard.atMs > SILENT_MS ? NO_SYNC : null;
  };
}

/** Takes such a reference clock for one that does not answer. */
export function withoutBadFeeds(settings: HostSettings): (report: DaemonReport) => Promise<DaemonReport> {
  const checkers = new Map<string, ReturnType<typeof feedChecker>>();
  return async (given) => {
    let report = given;
    for (const fed of given.sources?.filter(({ name }) => FED.test(name)) ?? []) {
      const check = checkers.get(fed.name) ?? feedChecker(settings, fed.name);
      checkers.set(fed.name, check);
      const caveat = await check();
      if (!caveat) continue;
      const dead = { ...fed, state: 'unreach', reach: 0, sample: null } as const;
      report = { ...report, sources: report.sources?.map((source) => (source === fed ? dead : source)) ?? null };
      const message = `it follows ${fed.name}, and ${caveat.message}`;
      if (fed.state === 'sync') report = { ...report, status: 'unsynchronised', caveat: { ...caveat, message } };
    }
    return report;
  };
}
