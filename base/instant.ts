import { type Instant, systemClocks } from './clocks.ts';
import { Sentinel } from './sentinel.ts';

let sentinel: Sentinel | undefined;

/** The present, on a timeline that no step moves and that counts time spent suspended. */
export function instant(): Instant {
  sentinel ??= new Sentinel(systemClocks);
  return sentinel.read().at;
}
