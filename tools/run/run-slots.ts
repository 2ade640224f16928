// Claims and runs, until the slot that this start belongs to is settled.
import { errorMessage } from '../../base/errors.ts';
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

  /** Nothing may start `run` again before the next slot, so it stays for the attempts that are left. */
  async function runAttempts(claimant: Claimant, claimed: Claimed): Promise<number> {
    const [status, { slotMs }] = [await execute(run, claimant, claimed), claimed.claim];
    if (claimant.backoffMs === null) return status;
    const catchUpFromMs = request.catchUpFromMs === undefined ? undefined : slotMs;
    const next = new Claimant(ledger, { ...request, slotMs, catchUpFromMs, isNamed: true, retry: false });
    const wasInterrupted = ending.hasCome;
    await pause(claimant.backoffMs, undefined, ending.signal);
    const result = ending.hasCome ? await ending.signal : await claim(next, slotMs);
    if (isClaimed(result)) return runAttempts(next, result);
    const rival = refusedBy(result);
    const left = await withoutClaim(
      { ...run, slotMs, isNamed: true, say: (text) => run.say(text, slotMs) },
      next,
      result,
    );
    // Another host has made the next attempt. If that has failed for good, this is no skip.
    return wasInterrupted || (rival && rival.state !== 'succeeded' && rival.state !== 'running') ? status : left;
  }

  // Each claim is of the oldest slot that is due.
  for (let earlier: number | undefined; ; ) {
    const claimant = new Claimant(ledger, request);
    const result = ending.hasCome ? await ending.signal : await claim(claimant, run.slotMs);
    if (!isClaimed(result)) {
      // Another host has taken the rest. This one has run something, so it is no skip.
      const isDone = earlier !== undefined && Date.parse(refusedBy(result)?.slot ?? '') === run.slotMs;
      const status = isDone ? 0 : await withoutClaim(run, claimant, result);
      return earlier || status;
    }
    const status = await runAttempts(claimant, result);
    earlier ||= status;
    if (result.claim.slotMs === run.slotMs) return earlier;
  }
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
