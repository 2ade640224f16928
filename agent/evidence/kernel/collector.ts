import { errorMessage } from '../../../base/errors.ts';
import { Fault } from '../../../base/fault.ts';
import { printable } from '../../../base/text/printable.ts';
import { sampleKernel } from '../../clock/ticker.ts';
import type { Collector, CollectorContext } from '../collector.ts';
import { loadKernelProbe } from './probe.ts';

const FORBIDDEN = "adjtimex is forbidden, so the kernel's sync flag cannot be read; drop ProtectClock= from the unit";

/** Gives the clock reader its probe, which it then reads together with the sentinel. */
export async function collectKernel({ observer, status, clockReader }: CollectorContext): Promise<Collector> {
  const probe = await loadKernelProbe(() => observer.now()).catch((error: unknown) => {
    const why = printable(errorMessage(error), 120);
    const fix = 'install the optional package koffi, or use --native off. Steps are still seen, unless they cancel';
    status.fails(new Fault('unavailable', `the kernel probe did not load (${why}); ${fix}`));
  });
  if (!probe) return {};
  if (probe.readDiscipline()) status.works();
  else status.fails(new Fault('not_permitted', FORBIDDEN));
  clockReader.useProbe(probe);
  sampleKernel(clockReader, observer);
  return {
    stop() {
      clockReader.useProbe(null);
      probe.close();
    },
  };
}
