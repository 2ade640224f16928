import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { ROOT } from '../test/rig/root.ts';
import { until } from '../test/rig/until.ts';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

export function ownHeapMiB() {
  collect();
  return process.memoryUsage().heapUsed / 2 ** 20;
}

/** For an agent that `heapOf` can be asked about. */
export const HEAP_PROBE = { NODE_OPTIONS: `--expose-gc --require "${ROOT}bench/heap-probe.cjs"` };

export async function heapOf(agent) {
  agent.stdout = '';
  agent.signal('SIGUSR2');
  return JSON.parse(await until(() => /^\{"heapMiB.*\}$/m.exec(agent.stdout)?.[0]));
}
