// Asks the operator's witnesses for the time, all in one round.
import { Fault } from '../../../base/fault.ts';
import { type Family, renderer, seconds } from '../../../base/metric-family.ts';
import type { Collector, CollectorContext } from '../collector.ts';
import { SHORTEST_GAP_MS, USUAL_GAP_MS, Witness } from './witness.ts';

const sampleOf = ({ outcome }: Witness) => (typeof outcome === 'string' ? null : outcome);

export const WITNESS_FAMILIES: readonly Family<readonly Witness[]>[] = [
  {
    name: 'clockwarden_witness_up',
    help: '1 if the witness gave a sample when it was last asked.',
    labels: ['witness'],
    read: (witnesses) => witnesses.map((one) => [Number(!!sampleOf(one)), one.name]),
  },
  {
    name: 'clockwarden_witness_offset_seconds',
    help: 'The clock less the time of that sample: positive is ahead.',
    labels: ['witness'],
    read: (witnesses) => witnesses.map((one) => [seconds(sampleOf(one)?.offsetMs), one.name]),
  },
];

export function collectWitnesses({ settings, observer, status }: CollectorContext): Collector {
  const witnesses = settings.witnesses.map((server) => new Witness(server));
  const render = renderer(WITNESS_FAMILIES);
  let [isAsking, lastAt] = [false, 0];

  async function round(isUrgent: boolean): Promise<void> {
    const askedAt = observer.now().at;
    const asked = new Set<string>();
    await Promise.all(witnesses.map((witness) => witness.ask(observer, asked, isUrgent)));
    const faults = witnesses.flatMap(({ name, outcome }) => (typeof outcome === 'string' ? `${name}: ${outcome}` : []));
    if (faults.length > 0)
      status.fails(new Fault('unavailable', `no sample from the witness ${faults.join(', or from ')}`));
    else status.works();
    observer.observe({ type: 'witnesses', askedAt, samples: witnesses.flatMap((one) => sampleOf(one) ?? []) });
    isAsking = false;
  }

  const begin = (at: number, isUrgent: boolean) => {
    [isAsking, lastAt] = [true, at];
    return Promise.resolve(isUrgent).then(round);
  };
  return {
    firstLook: begin(observer.now().at, true),
    follow({ state, health, now }) {
      const hasJumped = (state.lastJumpAt ?? 0) >= lastAt;
      const gapMs = hasJumped || state.dissent || !health.safe ? SHORTEST_GAP_MS : USUAL_GAP_MS;
      if (!isAsking && now.at - lastAt >= gapMs) void begin(now.at, hasJumped);
    },
    metrics: () => render(witnesses),
  };
}
