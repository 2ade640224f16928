import { errorMessage } from '../../../base/errors.ts';
import { Fault } from '../../../base/fault.ts';
import { printable } from '../../../base/text/printable.ts';
import type { KernelProbe } from '../../clock/reader.ts';
import type { CollectorStatus } from '../../collector-status.ts';
import { loadKernelProbe } from './probe.ts';

const FORBIDDEN = "adjtimex is forbidden, so the kernel's sync flag cannot be read; drop ProtectClock= from the unit";

/** Null if it does not load, and the status then says why. `onSet` is called at the instant of a step. */
export async function openKernelProbe(status: CollectorStatus, onSet: () => void): Promise<KernelProbe | null> {
  const probe = await loadKernelProbe(onSet).catch((error: unknown) => {
    const why = printable(errorMessage(error), 120);
    const fix = 'install the optional package koffi, or use --native off. Steps are still seen, unless they cancel';
    status.fails(new Fault('unavailable', `the kernel probe did not load (${why}); ${fix}`));
  });
  if (!probe) return null;
  if (probe.readDiscipline()) status.works();
  else status.fails(new Fault('not_permitted', FORBIDDEN));
  return probe;
}
