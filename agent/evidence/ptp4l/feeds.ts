// chronyd believes a reference clock that ptp4l feeds, even when the grandmaster runs free or has gone.
import { systemClocks } from '../../../base/clocks.ts';
import { Fault, toFault } from '../../../base/fault.ts';
import type { Caveat, DaemonReport } from '../../verdict/daemon-report.ts';
import type { HostSettings } from '../host-settings.ts';
import { isOwnReference, NO_SYNC, referenceOf } from './grandmaster.ts';
import { ptp4lAsker, USUAL_SOCKETS } from './link.ts';
import { decodeSets } from './wire.ts';

/** The names that timemaster and chronyd's PHC driver give, and that people copy. */
const FED = /^(PTP|PHC)(\d?)$/;
const [RETRY_MS, SILENT_MS] = [10_000, 10_000];
const GONE: Caveat = { message: 'ptp4l no longer answers', fix: 'see in its log why, and start it' };

/** `isBad` is false where ptp4l is there, but may not be asked. */
type Feed = Caveat & { readonly isBad: boolean };

/** Gives what is wrong with ptp4l's time. One that has never answered may have nothing to do with this clock. */
function feedChecker(settings: HostSettings, name: string): () => Promise<Feed | null> {
  const number = /^PTP(\d)$/.exec(name)?.[1];
  const ofTimemaster = ['ptp4lro', 'ptp4l'].map((kind) => `/run/timemaster/${kind}.${number}.socket`);
  const ask = ptp4lAsker(settings, [...(number ? ofTimemaster : []), ...USUAL_SOCKETS]);
  let heard: { readonly ingressMs: number | undefined; readonly atMs: number } | null = null;
  let failed: { readonly feed: Feed | null; readonly atMs: number } | null = null;
  return async () => {
    const atMs = systemClocks.monotonicMs();
    if (!heard && failed && atMs - failed.atMs < RETRY_MS) return failed.feed;
    const sets = await ask().then(decodeSets).catch(toFault);
    if (sets instanceof Fault) {
      const closed = { message: 'ptp4l cannot be asked about its grandmaster', fix: sets.message, isBad: false };
      failed = { feed: sets.reason === 'not_permitted' ? closed : null, atMs };
      return heard ? { ...GONE, isBad: true } : failed.feed;
    }
    if (!heard || heard.ingressMs !== sets.sync?.ingressMs) heard = { ingressMs: sets.sync?.ingressMs, atMs };
    if (isOwnReference(sets)) return null;
    const reference = referenceOf(sets);
    const caveat = 'fix' in reference ? reference : atMs - heard.atMs > SILENT_MS ? NO_SYNC : null;
    return caveat && { ...caveat, isBad: true };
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
      const feed = await check();
      if (feed && fed.state === 'sync') {
        const caveat = { message: `the clock follows ${fed.name}, and ${feed.message}`, fix: feed.fix };
        report = { ...report, status: feed.isBad ? 'unsynchronised' : report.status, caveat };
      }
      if (!feed?.isBad) continue;
      const dead = { ...fed, state: 'unreach', reach: 0, sample: null } as const;
      report = { ...report, sources: report.sources?.map((source) => (source === fed ? dead : source)) ?? null };
    }
    return report;
  };
}
