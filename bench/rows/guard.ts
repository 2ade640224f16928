import { ClockGuard } from '../../dist/esm/clients/node/index.js';
import { usualHost } from '../host.ts';
import { alternate, atMost, compare } from '../measure.ts';

const CALLS = 2_000_000;

export async function guard(rig) {
  const clock = await ClockGuard.connect({ url: (await usualHost(rig)).agent.url });
  rig.defer(() => clock.close());
  // Each loop is a function of its own, and counts its results, so that the compiler can drop neither.
  const checks = () => {
    let safe = 0;
    for (let call = 0; call < CALLS; call++) if (clock.check().safe) safe++;
    return safe;
  };
  const reads = () => {
    let positive = 0;
    for (let call = 0; call < CALLS; call++) if (Date.now() - performance.now() > 0) positive++;
    return positive;
  };
  const nanosecondsOf = (loop) => async () => {
    await new Promise((resolve) => setTimeout(resolve, 100));
    const startMs = performance.now();
    if (loop() !== CALLS) throw new Error('the guard refused a safe clock');
    return ((performance.now() - startMs) * 1e6) / CALLS;
  };
  const costs = await alternate({ ours: nanosecondsOf(checks), theirs: nanosecondsOf(reads) });
  return [
    compare({ what: '`ClockGuard.check()`', ...costs, beside: 'two clock reads', unit: ' ns', target: atMost(3) }),
  ];
}
