// Claims and runs, until the slot that this start belongs to is settled.
import { errorMessage } from '../../base/errors.ts';
import { instant } from '../../base/instant.ts';
import type { ClaimRequest } from '../../clients/node/jobs/claim-request.ts';
import { Claimant, outcomesOf } from '../../clients/node/jobs/claimant.ts';
import type { Claimed } from '../../clients/node/jobs/gate.ts';
import { describeNotes } from '../../clients/node/jobs/slots.ts';
import type { StoredLedger } from '../../clients/node/jobs/stored-ledger.ts';
import type { Claim } from '../../clients/node/jobs/types.ts';
import { STORE_RISKS } from '../../clients/node/store-risks.ts';
import { pause } from '../../clients/node/waiting.ts';
import { STORE_MS } from '../store/open.ts';
import { waysOut } from './clock.ts';
import { ENDING_SIGNALS } from './command.ts';
import { execute, type Run } from './execute.ts';
import { misfit } from './firing.ts';
import { type Unclaimed, type Waiting, waitAndClaim } from './wait-and-claim.ts';

const BAD_USAGE = 2;
/** EX_TEMPFAIL. */
const GAVE_UP = 75;

/** Resolves to the exit status: the first that is not 0, of each slot's last attempt. */
export async function runSlots(run: Run, ledger: StoredLedger, request: ClaimRequest, waiting: Waiting) {
  const ending = endingSignal();
  /** By slot: how it has ended so far, and when its next attempt is due. */
  const [statuses, retriesAt] = [new Map<number, number>(), new Map<number, number>()];

  async function claim(claimant: Claimant, slotMs: number): Promise<Claimed | Unclaimed | NodeJS.Signals> {
    const result = await Promise.race([ending.signal, waitAndClaim(claimant, waiting)]).catch((error: unknown) => {
      if (run.flags.reportOnly) return { outcome: 'refused', message: errorMessage(error) } as const;
      run.record({ outcomes: { gave_up: 1 } });
      throw error;
    });
    const { before, after } = claimant.noted ?? {};
    for (const risk of after?.warnedOf ?? []) if (!before?.warnedOf?.includes(risk)) run.say(STORE_RISKS[risk]);
    for (const note of describeNotes(claimant.noted, slotMs, refusedBy(result))) run.say(note);
    const isDeferred = typeof result === 'object' && result.outcome === 'deferred';
    return isDeferred ? { ...result, message: result.message + waysOut(waiting.clock) } : result;
  }

  async function attempt(claimant: Claimant, claimed: Claimed): Promise<void> {
    const { slotMs } = claimed.claim;
    statuses.set(slotMs, await execute(run, claimant, claimed));
    if (claimant.backoffMs === null) retriesAt.delete(slotMs);
    else retriesAt.set(slotMs, instant() + claimant.backoffMs);
  }

  // Each claim is of the oldest slot that is due.
  while (!statuses.has(run.slotMs)) {
    const claimant = new Claimant(ledger, request);
    const result = ending.hasCome ? await ending.signal : await claim(claimant, run.slotMs);
    if (isClaimed(result)) await attempt(claimant, result);
    // Another host has taken the rest. This one has run something, so it is no skip.
    else if (statuses.size > 0 && Date.parse(refusedBy(result)?.slot ?? '') === run.slotMs) break;
    else statuses.set(run.slotMs, await withoutClaim(run, claimant, result));
  }

  // Nothing may start `run` again before the next slot, so it stays for the attempts that are left.
  while (!ending.hasCome) {
    const [[slotMs, dueAt] = []] = [...retriesAt].sort(([, a], [, b]) => a - b);
    if (slotMs === undefined || dueAt === undefined) break;
    const claimant = new Claimant(ledger, {
      ...request,
      slotMs,
      catchUpFromMs: undefined,
      isNamed: true,
      retry: false,
    });
    await pause(dueAt - instant(), undefined, ending.signal);
    const result = ending.hasCome ? await ending.signal : await claim(claimant, slotMs);
    if (isClaimed(result)) await attempt(claimant, result);
    else if (typeof result === 'string') {
      await claimant.withdraw(STORE_MS / 4);
      for (const waitingMs of retriesAt.keys()) statuses.set(waitingMs, GAVE_UP);
    } else {
      const named = { ...run, slotMs, isNamed: true, say: (text: string) => run.say(text, slotMs) };
      const status = await withoutClaim(named, claimant, result);
      // If another host's attempt has failed for good, this is no skip.
      if (!['failed', 'abandoned'].includes(refusedBy(result)?.state ?? '')) statuses.set(slotMs, status);
      retriesAt.delete(slotMs);
    }
  }
  for (const slotMs of retriesAt.keys()) run.say('a signal came, so the next start makes the next attempt', slotMs);
  return [...statuses.values()].find((status) => status !== 0) ?? 0;
}

type Result = Claimed | Unclaimed | NodeJS.Signals;

const isClaimed = (result: Result): result is Claimed => typeof result === 'object' && result.outcome === 'claimed';

const refusedBy = (result: Result): Claim | null =>
  typeof result === 'object' && result.outcome === 'already_claimed' ? result.claim : null;

async function withoutClaim(run: Run, claimant: Claimant, result: Unclaimed | NodeJS.Signals) {
  await claimant.withdraw(STORE_MS / 4);
  if (typeof result === 'string') {
    run.say(`gave up: ${result} came while it waited`);
    run.record({ outcomes: { gave_up: 1 } });
    return GAVE_UP;
  }
  const isSkip = result.outcome === 'already_claimed';
  const why = isSkip ? describeClaim(result.claim) : result.message;
  if (run.flags.reportOnly) {
    run.say(`report only: would have ${isSkip ? 'skipped' : 'waited'}: ${why}`);
    return execute(run, claimant, null);
  }
  run.record({ outcomes: outcomesOf(result) });
  if (!isSkip) {
    run.say(`gave up: ${why}`);
    return GAVE_UP;
  }
  if (!result.claim) {
    run.say(`not run: ${why}`);
    return BAD_USAGE;
  }
  if (Date.parse(result.claim.slot) !== run.slotMs) {
    run.say(`skipped; to run it as well, add --slot ${new Date(run.slotMs).toISOString()}`);
    return BAD_USAGE;
  }
  const { hint, mayLoseRun } = misfit(run, result.claim) ?? {};
  run.say(`skipped: ${why}${hint ? `; ${hint}` : ''}`);
  return mayLoseRun ? BAD_USAGE : run.skippedExit;
}

/** The listeners stay, so that there is no moment before the command's own in which a signal would kill us. */
function endingSignal() {
  // Each command that is caught up leaves its listeners too.
  process.setMaxListeners(0);
  const signal = new Promise<NodeJS.Signals>((resolve) => {
    for (const name of ENDING_SIGNALS) process.on(name, resolve);
  });
  const ending = { signal, hasCome: false };
  void signal.then(() => {
    ending.hasCome = true;
  });
  return ending;
}

const describeClaim = (claim: Claim | null): string =>
  claim
    ? `already claimed by ${claim.host} (${claim.state})`
    : 'it is older than the claims that are kept, so nothing shows whether it ran';
