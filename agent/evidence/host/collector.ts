import { toFault } from '../../../base/fault.ts';
import { type Family, renderer } from '../../../base/metric-family.ts';
import type { Collector, CollectorContext } from '../collector.ts';
import { type HostFacts, readHostFacts } from './facts.ts';

export const HOST_FAMILY: Family<HostFacts | null> = {
  name: 'clockwarden_host_info',
  help: 'The kernel, and the hypervisor if one was found: it can pause or set the clock.',
  labels: ['kernel', 'arch', 'virtual', 'hypervisor'],
  read: (host) => (host ? [[1, host.kernel, host.arch, String(host.virtual), host.hypervisor]] : []),
};

export function collectHostFacts({ status }: CollectorContext): Collector {
  const [render, stopping] = [renderer([HOST_FAMILY]), new AbortController()];
  let host: HostFacts | null = null;
  let reading: Promise<void> | undefined;
  const read = async () => {
    try {
      host = await readHostFacts(stopping.signal);
      status.works();
    } catch (error) {
      if (!stopping.signal.aborted) status.fails(toFault(error));
    }
  };
  return {
    // At the first tick: on a small host, the child would delay the first look at the clock.
    follow({ observation }) {
      if (observation?.type === 'tick') reading ??= read();
    },
    metrics: () => render(host),
    stop() {
      stopping.abort();
      return reading;
    },
  };
}
