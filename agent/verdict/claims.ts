import { recordSlew } from './slews.ts';
import type { Claim } from './state.ts';
import { joinClaim, nearestFit } from './step-records.ts';
import type { Turn } from './turn.ts';

/** How long a claim waits for its step. */
const CLAIM_WAIT_MS = 2000;
const MOST_CLAIMS = 32;

/** Joins a claim to the step that it describes, or keeps it in case that step is yet to be seen. */
export function hearClaim(turn: Turn, claim: Claim): void {
  const record = nearestFit(turn.state, claim);
  if (record) joinClaim(turn, record, claim);
  else turn.state.claims = [...turn.state.claims, claim].slice(-MOST_CLAIMS);
}

export function expireClaims(turn: Turn): void {
  const { state, now } = turn;
  if (state.claims.length === 0) return;
  const expired = (claim: Claim) => now.at - claim.at >= CLAIM_WAIT_MS;
  for (const claim of state.claims) {
    if (expired(claim) && claim.otherwiseSlew) recordSlew(turn, claim);
  }
  state.claims = state.claims.filter((claim) => !expired(claim));
}
