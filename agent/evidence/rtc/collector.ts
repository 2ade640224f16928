import { readFile } from 'node:fs/promises';
import { errorCode } from '../../../base/errors.ts';
import { Fault, toFault } from '../../../base/fault.ts';
import { backOff } from '../../../base/process/back-off.ts';
import { isTimingPause } from '../../verdict/pauses.ts';
import type { Collector, CollectorContext } from '../collector.ts';
import { TickTimer } from './tick-timer.ts';

/** The hardware clock can be slow to read, or hang. So it is read in the background, one read at a time. */
export function collectRtc({ settings, observer, status }: CollectorContext): Collector {
  const [path, ticks, whileFailing] = [settings.rtc ?? '', new TickTimer(), backOff(2000, 60_000)];
  let timer: NodeJS.Timeout | null = null;
  let [isStopped, isHurried] = [false, false];

  async function read(): Promise<void> {
    timer = null;
    let waitMs: number;
    try {
      if (isHurried) ticks.hurry();
      isHurried = false;
      const askedMs = observer.now().rawMs;
      const text = await readFile(path, 'ascii');
      if (isStopped) return;
      if (!/^\d{1,12}\s*$/.test(text)) throw new Fault('malformed', 'it holds no time');
      const answeredMs = observer.now().rawMs;
      const seen = ticks.take({ askedMs, rtcMs: Number(text) * 1e3, answeredMs });
      if (seen) observer.observe({ type: 'rtc', ...seen, zoneMs: new Date().getTimezoneOffset() * -60_000 });
      if (seen?.isTick) {
        status.works();
        whileFailing.reset();
      }
      const now = observer.now();
      // A tick that came too soon after a step has settled nothing, so the very next one is timed.
      isHurried ||= !!seen?.isTick && isTimingPause({ state: observer.state, now });
      // A timer runs on the monotonic clock, which a daemon may be slewing.
      const slew = 1 + (observer.state.kernel?.ratePpm ?? 0) / 1e6;
      waitMs = isHurried ? 0 : (ticks.nextReadMs - now.rawMs) * slew;
    } catch (error) {
      const { reason, message } = toFault(error);
      const why = `cannot read ${path} (${errorCode(error) ?? message}), so a pause of this machine is not seen`;
      if (errorCode(error) === 'ENOENT') status.isNotNeeded();
      else status.fails(new Fault(reason, why));
      ticks.hurry();
      waitMs = whileFailing.next();
    }
    if (!isStopped) timer = setTimeout(read, Math.max(0, waitMs));
  }

  return {
    firstLook: read(),
    follow(update) {
      const type = update.observation?.type;
      isHurried ||= type === 'jump' && isTimingPause(update);
      // The agent is awake at each tick anyway.
      if (!timer || !status.up || !(isHurried || type === 'tick')) return;
      clearTimeout(timer);
      timer = null;
      queueMicrotask(read);
    },
    stop() {
      isStopped = true;
      if (timer) clearTimeout(timer);
      timer = null;
    },
  };
}
