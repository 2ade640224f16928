import { errorMessage, UsageError } from '../../base/errors.ts';
import { instant } from '../../base/instant.ts';
import { formatDuration } from '../../base/text/duration.ts';
import { deferReasonFor } from '../../clients/node/jobs/claim-loop.ts';
import { type ClaimRequest, DEFAULT_KEEP } from '../../clients/node/jobs/claim-request.ts';
import { aboutSlot } from '../../clients/node/jobs/messages.ts';
import { StoredLedger } from '../../clients/node/jobs/stored-ledger.ts';
import type { Claim } from '../../clients/node/jobs/types.ts';
import { hostZoneName } from '../../clients/node/schedule/zone.ts';
import { STORE_RISKS, type StoreRisk } from '../../clients/node/store-risks.ts';
import { locationOf } from '../store/location.ts';
import { failIn, type OpenStore, openStore, STORE_MS } from '../store/open.ts';
import { openClock, waysOut } from './clock.ts';
import type { Run } from './execute.ts';
import { zoneDoubt } from './firing.ts';
import { runSlots } from './run-slots.ts';
import { type RunFlags, type RunSettings, readRunSettings } from './settings.ts';
import { type MetricsUpdate, writeTextfile } from './textfile.ts';

/** Claims the slot, runs the command, and resolves to the exit status. `print` gets each line of run's own. */
export async function runJob(
  words: readonly string[],
  flags: RunFlags,
  print: (line: string) => void,
): Promise<number> {
  const [settings, startedAt] = [readRunSettings(words, flags, Date.now()), instant()];
  const { slotMs, schedule, isNamed } = settings;
  const opening = openStore(locationOf(flags));
  const [open, clock] = await Promise.all([opening, openClock(flags, settings.maxErrorMs, opening)]);
  const { run, ledger, findRisks } = prepare(open, flags, settings, print);
  const retry = flags.retry !== undefined;
  if (retry) checkRetry(await ledger.claims(STORE_MS).catch(failIn(open)), flags, settings);
  const doubt = zoneDoubt(settings);
  if (doubt) run.say(doubt);
  if (schedule && !schedule.zone && !hostZoneName())
    run.say("the host's zone has no name, so no missed slot is reported or caught up; give --tz");
  run.record();

  const request: ClaimRequest = {
    ...{ job: flags.job, slotMs, retry, isNamed, keep: DEFAULT_KEEP, attempts: settings.attempts, findRisks },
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
    gate: flags.gate === undefined ? null : open.store.gates({ clock })(flags.gate, settings.gateTtlMs),
    describeFailure: open.describeFailure,
    onWait: (why: string) => run.say(`waiting up to ${formatDuration(settings.maxDeferMs)}: ${why}${waysOut(clock)}`),
  };
  return runSlots(run, ledger, request, waiting).finally(open.close);
}

function prepare({ store }: OpenStore, flags: RunFlags, settings: RunSettings, print: (line: string) => void) {
  let risks: StoreRisk[] | undefined;
  let hasLostData = false;
  const run: Run = {
    ...settings,
    flags,
    say: (message, slotMs = settings.slotMs) => print(aboutSlot(flags.job, slotMs, message)),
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
