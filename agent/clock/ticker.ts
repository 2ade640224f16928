import { untilNextMultiple } from '../process/aligned-timer.ts';
import type { Observer } from '../verdict/observation.ts';
import type { ClockReader } from './reader.ts';

const TICK_MS = 1000;
/** Without the probe to wake us, the sentinel looks this often. */
const GLANCE_MS = 200;

export function sampleKernel(clockReader: ClockReader, observer: Observer): void {
  // Read first, so that a step comes before the sample that was taken after it.
  const sample = clockReader.sampleKernel(observer.now());
  if (sample) observer.observe(sample);
}

/** Reads the clocks now, and then each second, also when nobody is asking. Returns its own stop. */
export function startTicker(clockReader: ClockReader, observer: Observer): () => void {
  let timer: NodeJS.Timeout;
  const tick = () => {
    timer = setTimeout(tick, untilNextMultiple(TICK_MS));
    sampleKernel(clockReader, observer);
    observer.observe({ type: 'tick' });
  };
  tick();
  const glances = clockReader.hasProbe ? undefined : setInterval(() => observer.now(), GLANCE_MS);
  return () => {
    clearTimeout(timer);
    clearInterval(glances);
  };
}
