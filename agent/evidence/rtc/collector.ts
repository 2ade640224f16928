import { readFile } from 'node:fs/promises';
import { errorCode } from '../../../base/errors.ts';
import { Fault, toFault } from '../../../base/fault.ts';
import type { Collector, CollectorContext } from '../collector.ts';

const EVERY_MS = 1500;

/** The hardware clock can be slow to read, or hang. So it is read in the background, one read at a time. */
export function collectRtc({ settings, observer, status }: CollectorContext): Collector {
  const path = settings.rtc ?? '';
  let [isReading, lastAt] = [false, -Infinity];

  async function read(): Promise<void> {
    const askedAt = observer.now().at;
    [isReading, lastAt] = [true, askedAt];
    try {
      const text = await readFile(path, 'ascii');
      if (!/^\d{1,12}\s*$/.test(text)) throw new Fault('malformed', 'it holds no time');
      status.works();
      const zoneMs = new Date().getTimezoneOffset() * -60_000;
      observer.observe({ type: 'rtc', askedAt, rtcMs: Number(text) * 1e3, zoneMs });
    } catch (error) {
      const { reason, message } = toFault(error);
      if (errorCode(error) === 'ENOENT') status.isNotNeeded();
      else
        status.fails(
          new Fault(
            reason,
            `cannot read ${path} (${errorCode(error) ?? message}), so a pause of this machine is not seen`,
          ),
        );
    }
    isReading = false;
  }

  return {
    firstLook: read(),
    follow({ observation, now }) {
      if (observation?.type === 'tick' && !isReading && now.at - lastAt >= EVERY_MS) queueMicrotask(() => void read());
    },
  };
}
