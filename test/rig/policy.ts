import { CHRONYD } from '../../agent/evidence/chrony/adapter.ts';
import { POLLED_DAEMONS } from '../../agent/evidence/polled-daemons.ts';

/** The agent's defaults. */
export const POLICY = {
  stepThresholdMs: 100,
  maxErrorMs: 1000,
  settleMs: 30_000,
  staleAfterMs: 5000,
  maxJumpMs: 1_000_000,
  resample: true,
  witnesses: [],
  daemons: [CHRONYD, ...POLLED_DAEMONS.map(({ daemon }) => daemon)],
};
