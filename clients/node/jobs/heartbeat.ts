import { type Instant, latest } from '../../../base/clocks.ts';
import { instant } from '../../../base/instant.ts';
import { LeaseLostError } from '../errors.ts';
import { validityMs } from '../locks/drift.ts';
import { signalThatChecks } from '../waiting.ts';
import { HEARTBEAT_EVERY_MS, HEARTBEAT_TTL_MS, type SignOfLife } from './store.ts';

export interface Heartbeat {
  /**
   * For a claim that a request sent at this instant has confirmed. It aborts once others may take the owner for dead.
   * The heartbeats go on: the work may still be running.
   */
  signalFrom(sentAt: Instant): AbortSignal;
  stop(): Promise<unknown>;
}

const senders = new Set<() => Promise<void>>();
let timer: NodeJS.Timeout | undefined;

/** One timer for the process, so that a store can write all heartbeats in one statement. */
function sendAll(): void {
  for (const send of senders) send().catch(() => {});
  if (senders.size > 0) timer?.refresh();
  else timer = undefined;
}

export function startHeartbeat(job: string, signOfLife: SignOfLife): Heartbeat {
  let controller: AbortController | undefined;
  let confirmedAt = 0 as Instant;
  let answered = Promise.resolve();
  const abortIfSilent = () => {
    if (signOfLife.heartbeat && instant() - confirmedAt >= validityMs(HEARTBEAT_TTL_MS))
      controller?.abort(new LeaseLostError(job, 'expired'));
  };
  const send = async () => {
    abortIfSilent();
    const sentAt = instant();
    const beat = signOfLife.heartbeat?.();
    answered = Promise.allSettled([answered, beat]).then(() => {});
    await beat;
    abortIfSilent();
    confirmedAt = latest(confirmedAt, sentAt);
  };
  if (signOfLife.heartbeat) {
    senders.add(send);
    timer ??= setTimeout(sendAll, HEARTBEAT_EVERY_MS).unref();
  }
  return {
    signalFrom(sentAt) {
      [controller, confirmedAt] = [new AbortController(), sentAt];
      return signalThatChecks(controller.signal, abortIfSilent);
    },
    stop() {
      senders.delete(send);
      // A heartbeat that landed after the end would leave its row for good.
      return answered.then(() => signOfLife.end());
    },
  };
}
