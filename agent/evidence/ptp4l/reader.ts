import { setTimeout as sleep } from 'node:timers/promises';
import { systemClocks } from '../../../base/clocks.ts';
import { type DaemonReader, FaultOfPresent } from '../daemon-poller.ts';
import type { HostSettings } from '../host-settings.ts';
import { type Look, Sampler } from './adapter.ts';
import { cardReader } from './card.ts';
import { isOwnReference } from './grandmaster.ts';
import { ptp4lAsker } from './link.ts';
import { decodeSets } from './wire.ts';

/** Long enough for a Sync of the slowest usual profile. */
const [WAIT_MS, GLANCE_MS] = [2100, 10];

type RawLook = Omit<Look, 'sets'> & { readonly replies: readonly Buffer[] };

export function ptp4lLooker(
  settings: Pick<HostSettings, 'ptp4lSocket' | 'ptpClock' | 'native'>,
): () => Promise<RawLook> {
  const ask = ptp4lAsker(settings);
  let readCard: Awaited<ReturnType<typeof cardReader>> | undefined;
  return async () => {
    const askedMs = systemClocks.monotonicMs();
    const replies = await ask();
    if (settings.ptpClock) readCard ??= await cardReader(settings.ptpClock);
    const [card, wallMs] = [readCard?.() ?? null, systemClocks.wallMs()];
    return { replies, askedMs, answeredMs: systemClocks.monotonicMs(), wallMs, card };
  };
}

export function readPtp4l(lookAtPtp4l: () => Promise<RawLook>): DaemonReader {
  const sampler = new Sampler();
  return {
    async read() {
      for (let firstMs: number | undefined; ; await sleep(GLANCE_MS)) {
        const { replies, ...clocks } = await lookAtPtp4l();
        const look = { ...clocks, sets: decodeSets(replies) };
        // As a report, this would shut out the witnesses and the kernel.
        if (isOwnReference(look.sets)) {
          const fix = 'let chronyd keep the system clock, or give the agent --witness';
          throw new FaultOfPresent('unavailable', `this host is the PTP grandmaster, and so measures nothing: ${fix}`);
        }
        sampler.take(look);
        firstMs ??= look.askedMs;
        if (!sampler.isWaiting || look.answeredMs - firstMs > WAIT_MS) return sampler.report(look);
      }
    },
  };
}
