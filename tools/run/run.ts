import { errorMessage, UsageError } from '../../base/errors.ts';
import { instant } from '../../base/instant.ts';
import { readSmallFile, readToken } from '../../base/small-file.ts';
import { formatDuration } from '../../base/text/duration.ts';
import { ClockGuard } from '../../clients/node/guard/clock-guard.ts';
import { deferReasonFor } from '../../clients/node/jobs/claim-loop.ts';
import { type ClaimRequest, DEFAULT_KEEP } from '../../clients/node/jobs/claim-request.ts';
import { Claimant, outcomesOf } from '../../clients/node/jobs/claimant.ts';
import { describeNotes } from '../../clients/node/jobs/slots.ts';
import { StoredLedger } from '../../clients/node/jobs/stored-ledger.ts';
import type { Claim } from '../../clients/node/jobs/types.ts';
import { hostZoneName } from '../../clients/node/schedule/zone.ts';
import { STORE_RISKS, type StoreRisk } from '../../clients/node/store-risks.ts';
import { parseUrl } from '../agent-client.ts';
import { locationOf } from '../store/location.ts';
import { failIn, type OpenStore, openStore, STORE_MS } from '../store/open.ts';
import { ENDING_SIGNALS } from './command.ts';
import { execute, type Run } from './execute.ts';
import { misfit, zoneDoubt } from './firing.ts';
import { openGate } from './gate.ts';
import { type Claimed, type ClaimResult, claimBehindGate } from './gated-claim.ts';
import { type RunFlags, type RunSettings, readRunSettings } from './settings.ts';
import { type MetricsUpdate, writeTextfile } from './textfile.ts';

const BAD_USAGE = 2;
/** EX_TEMPFAIL. */
const GAVE_UP = 75;

/** Claims the slot, runs the command, and resolves to the exit status. `print` gets each line of run's own. */
export async function runJob(
  words: readonly string[],
  flags: RunFlags,
  print: (line: string) => void,
): Promise<number> {
  const [settings, startedAt] = [readRunSettings(words, flags, Date.now()), instant()];
  const { slotMs, schedule, isNamed } = settings;
  const [open, clock] = await Promise.all([openStore(locationOf(flags)), connectGuard(flags, settings)]);
  const { run, ledger, findRisks } = prepare(open, flags, settings, print);
  const retry = flags.retry !== undefined;
  if (retry) checkRetry(await ledger.claims(STORE_MS).catch(failIn(open)), flags, settings);
  const doubt = zoneDoubt(settings);
  if (doubt) run.say(doubt);
  if (schedule && !schedule.zone && !hostZoneName())
    run.say("the host's zone has no name, so no missed slot is reported or caught up; give --tz");
  run.record();

  const request: ClaimRequest = {
    ...{ job: flags.job, slotMs, retry, isNamed, keep: DEFAULT_KEEP, findRisks },
    schedule: schedule && !retry ? { times: schedule, sinceMs: settings.dueSlotMs } : undefined,
    catchUpFromMs: settings.catchUpMs === undefined ? undefined : slotMs - settings.catchUpMs,
    deferReason: () => deferReasonFor(slotMs, clock),
    watchesEarlierRun: !flags.reportOnly,
    onWatch: ({ owner }) => run.say(`watching for up to a minute whether the run on ${owner.host} is still alive`),
  };
  const waiting = {
    ...settings,
    once: !!flags.reportOnly,
    clock,
    isOutOfDate: () => !isNamed && Date.now() - (instant() - startedAt) >= settings.nextSlotMs,
    gate: flags.gate === undefined ? null : await openGate(open, flags.gate, settings.gateTtlMs, clock),
    describeFailure: open.describeFailure,
    onWait: (why: string) => run.say(`waiting up to ${formatDuration(settings.maxDeferMs)}: ${why}`),
  };
  const ending = endingSignal();
  try {
    // With --catch-up, each claim is of the oldest slot that is left.
    for (let earlier: number | undefined; ; ) {
      const claimant = new Claimant(ledger, request);
      const result = await Promise.race([ending.signal, claimBehindGate({ ...waiting, claimant })]).catch(
        (error: unknown): ClaimResult => {
          if (flags.reportOnly) return { outcome: 'refused', message: errorMessage(error) };
          run.record({ outcomes: { gave_up: 1 } });
          throw error;
        },
      );
      const refusedBy =
        typeof result === 'object' && 'claim' in result && result.outcome !== 'claimed' ? result.claim : null;
      const { before, after } = claimant.noted ?? {};
      for (const risk of after?.warnedOf ?? []) if (!before?.warnedOf?.includes(risk)) run.say(STORE_RISKS[risk]);
      for (const note of describeNotes(claimant.noted, slotMs, refusedBy)) run.say(note);
      if (typeof result === 'string' || result.outcome !== 'claimed') {
        // Another host has taken the rest. This one has run something, so it is no skip.
        const isDone = earlier !== undefined && refusedBy !== null && Date.parse(refusedBy.slot) === slotMs;
        const status = isDone ? 0 : await withoutClaim(run, claimant, result);
        return earlier || status;
      }
      const status = await execute(run, claimant, result);
      earlier ||= status;
      if (result.claim.slotMs === slotMs) return earlier;
      if (ending.hasCome) {
        const gaveUp = await withoutClaim(run, new Claimant(ledger, request), await ending.signal);
        return earlier || gaveUp;
      }
    }
  } finally {
    await open.close();
  }
}

function prepare({ store }: OpenStore, flags: RunFlags, settings: RunSettings, print: (line: string) => void) {
  let risks: StoreRisk[] | undefined;
  let hasLostData = false;
  const run: Run = {
    ...settings,
    flags,
    say: (message, slotMs = settings.slotMs) => print(`${flags.job} at ${new Date(slotMs).toISOString()}: ${message}`),
    record(update?: MetricsUpdate) {
      const known: StoreRisk[] | undefined = hasLostData ? [...(risks ?? []), 'data_lost'] : risks;
      try {
        if (flags.textfileDir !== undefined) writeTextfile(flags.textfileDir, flags.job, { ...update, risks: known });
      } catch (error) {
        run.say(`cannot write its metrics: ${errorMessage(error)}`);
      }
    },
  };
  const ledger = new StoredLedger(store.ledgerOf(flags.job), () => {
    if (!hasLostData) run.say(STORE_RISKS.data_lost);
    hasLostData = true;
  });
  async function findRisks() {
    risks ??= (await store.risks?.(flags.job)) ?? [];
    return risks;
  }
  return { run, ledger, findRisks };
}

async function withoutClaim(run: Run, claimant: Claimant, result: Exclude<ClaimResult, Claimed> | NodeJS.Signals) {
  await claimant.withdraw(STORE_MS / 4);
  if (typeof result === 'string') {
    run.say(`gave up: ${result} came while it waited`);
    run.record({ outcomes: { gave_up: 1 } });
    return GAVE_UP;
  }
  const isClaimed = result.outcome === 'already_claimed';
  const why = isClaimed ? describeClaim(result.claim) : result.message;
  if (run.flags.reportOnly) {
    run.say(`report only: would have ${isClaimed ? 'skipped' : 'waited'}: ${why}`);
    return execute(run, claimant, null);
  }
  run.record({ outcomes: outcomesOf(result) });
  if (!isClaimed) {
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

/** A slot with no claim is run as a new one, so a wrong store or a mistyped time would run the job again. */
function checkRetry(claims: readonly Claim[], flags: RunFlags, { slotMs }: RunSettings): void {
  const given = flags.store ?? flags.storeFile ?? flags.redis ?? flags.redisFile ?? flags.stateDir;
  if (claims.length === 0 && given === undefined) {
    throw new UsageError(
      `${flags.job} has no claims in the default store; name the job's own with --store or --state-dir`,
    );
  }
  if (flags.schedule === undefined && !claims.some(({ slot }) => Date.parse(slot) === slotMs)) {
    throw new UsageError('that slot has no claim; see "run --list", or give --schedule too to run one that was missed');
  }
}

function connectGuard({ agent, tokenFile, caFile }: RunFlags, { maxErrorMs }: RunSettings): Promise<ClockGuard> {
  if (agent !== undefined) parseUrl(agent);
  const token = tokenFile === undefined ? undefined : readToken(tokenFile);
  const ca = caFile === undefined ? undefined : readSmallFile('--ca-file', caFile);
  return ClockGuard.connect({ url: agent, token, ca, maxErrorMs });
}

const describeClaim = (claim: Claim | null): string =>
  claim
    ? `already claimed by ${claim.host} (${claim.state})`
    : 'it is older than the claims that are kept, so nothing shows whether it ran';
