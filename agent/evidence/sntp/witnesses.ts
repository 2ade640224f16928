// Asks the operator's witnesses for the time, all in one round.
import { Fault } from '../../../base/fault.ts';
import { type Family, renderer, seconds } from '../../../base/metric-family.ts';
import { hasTriedDaemons } from '../../verdict/evidence.ts';
import { isTimingPause } from '../../verdict/pauses.ts';
import type { Collector, CollectorContext } from '../collector.ts';
import { SHORTEST_GAP_MS, TimeServer, USUAL_GAP_MS } from './time-server.ts';

const sampleOf = ({ outcome }: TimeServer) => (typeof outcome === 'string' ? null : outcome);

export const WITNESS_FAMILIES: readonly Family<readonly TimeServer[]>[] = [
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
  const witnesses = settings.witnesses.map((server) => new TimeServer(server));
  const render = renderer(WITNESS_FAMILIES);
  let [isAsking, lastAt, looked] = [false, -Infinity, () => {}];

  async function round(isUrgent: boolean): Promise<void> {
    const askedAt = observer.now().at;
    const asked = new Set<string>();
    await Promise.all(witnesses.map((witness) => witness.ask(observer, asked, isUrgent)));
    const faults = witnesses.flatMap(({ name, outcome }) => (typeof outcome === 'string' ? `${name}: ${outcome}` : []));
    if (faults.length > 0)
      status.fails(new Fault('unavailable', `no sample from the witness ${faults.join(', or from ')}`));
    else status.works();
    const samples = witnesses.flatMap(({ name, outcome }) =>
      typeof outcome === 'string' ? [] : { name, interval: outcome.interval },
    );
    observer.observe({ type: 'witnesses', askedAt, samples });
    looked();
    isAsking = false;
  }

  return {
    firstLook: new Promise<void>((resolve) => {
      looked = resolve;
    }),
    follow(update) {
      const { state, health, now } = update;
      const hasJumped = (state.lastJumpAt ?? 0) >= lastAt;
      const gapMs = hasJumped || state.dissent || !health.safe ? SHORTEST_GAP_MS : USUAL_GAP_MS;
      // Whether they are a second opinion or the evidence depends on whether a daemon answers.
      if (isAsking || now.at - lastAt < gapMs || !hasTriedDaemons(update) || isTimingPause(update)) return;
      [isAsking, lastAt] = [true, now.at];
      queueMicrotask(() => void round(hasJumped));
    },
    metrics: () => render(witnesses),
  };
}
