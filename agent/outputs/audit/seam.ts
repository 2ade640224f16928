// What a run of the agent knows of the time between the last run and itself.
import type { Interval, Seam } from '../../store/audit-format.ts';
import type { LastBoot } from './last-boot.ts';
import type { Span } from './spans.ts';

export interface Past {
  readonly hostname: string;
  /** The record's last line. Null if there is none, or it is damaged. */
  readonly last: Interval | null;
  readonly lastBoot: LastBoot | null;
}

/** `leadMs` is Unix time less the instant. */
export function seamOf({ hostname, last, lastBoot }: Past, { bootId, steadySince }: Span, leadMs: number): Seam {
  const unknown = { hostname, kind: null, afterMs: null, ranOnMs: null };
  if (!last?.isDated) return unknown;
  const known = { ...unknown, afterMs: last.endMs };
  // A jump that is later than the last line was made while no agent ran, or its line was lost.
  if (steadySince !== null) return steadySince + leadMs <= last.endMs ? { ...known, kind: 'restart' } : unknown;
  if (last.boot === bootId.slice(0, 8)) return unknown;
  // If the journal's last boot is not the record's, the machine has run without the agent in between.
  const isSameBoot = last.boot !== '' && lastBoot?.bootId.startsWith(last.boot);
  if (lastBoot && last.boot !== '' && !isSameBoot) return unknown;
  const ranOnMs = lastBoot && isSameBoot ? Math.ceil(lastBoot.monotonicMs - last.upMs) : -1;
  // A journal that ends before the record does has missed the end of that boot.
  return { ...known, kind: 'reboot', ranOnMs: ranOnMs < 0 ? null : ranOnMs };
}
