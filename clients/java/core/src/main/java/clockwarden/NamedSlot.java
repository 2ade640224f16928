package clockwarden;

import clockwarden.JobResult.Outcome;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** One call of Jobs.once: its waits, and its attempts. */
final class NamedSlot {
  /** Timers can fire a moment early, so a time this near is waited for even with no waitUpTo. */
  private static final long EARLY_MS = 1000;
  /** What made the work fail, or another job at the gate, may still be in the way when the backoff ends. */
  private static final Duration LATER_ATTEMPTS_WAIT = Duration.ofMinutes(15);

  private final Jobs jobs;
  private final Job job;
  private final Claimant claimant;
  private ClaimRequest request;
  /** The owner of this call's last failure, or null. */
  private String failedId;

  NamedSlot(Jobs jobs, Job job, long slotMs) {
    this.jobs = jobs;
    this.job = job;
    claimant = new Claimant(jobs, job);
    request = new ClaimRequest(job, slotMs);
  }

  <E extends Exception> JobResult run(Jobs.Work<E> work) throws E, InterruptedException {
    while (true) {
      try {
        return attemptWhenReady(work);
      } catch (Exception error) {
        if (error instanceof InterruptedException || !claimant.own.isRetrying()) {
          throw error;
        }
        claimant.own.logRetry(error);
      }
      failedId = claimant.own.id;
      double dueAt = jobs.monotonicMs() + job.backoffMsAfter(claimant.own.entry.attempt);
      for (double at = jobs.monotonicMs(); at < dueAt; at = jobs.monotonicMs()) {
        Thread.sleep((long) Math.ceil(Math.min(dueAt - at, Claimant.RETRY_MS)));
      }
      // As a retry, it would also replace the last attempt, if another has made that meanwhile.
      Job next = job.waitUpTo(Collections.max(List.of(job.patience, LATER_ATTEMPTS_WAIT)));
      next.retries = false;
      request = new ClaimRequest(next, request.slotMs);
    }
  }

  private <E extends Exception> JobResult attemptWhenReady(Jobs.Work<E> work) throws E, InterruptedException {
    long startedAt = System.nanoTime();
    while (true) {
      JobResult result = jobs.attempt(claimant, request, work);
      if (result.claim != null && result.claim.ownerId.equals(failedId) && !result.claim.isFinished()) {
        result = JobResult.unavailable(new StoreException("the failure of the last attempt is not stored yet", null));
      }
      long pauseMs = result.outcome() == Outcome.DEFERRED ? pauseAfter(result, startedAt) : -1;
      if (pauseMs < 0) {
        return result.outcome() == Outcome.RAN ? result : jobs.tellOfNoRun(job, orClaimOfAnother(result));
      }
      Thread.sleep(pauseMs);
    }
  }

  /** Negative if the wait is over. */
  private long pauseAfter(JobResult deferral, long startedAt) {
    Duration waited = Duration.ofNanos(System.nanoTime() - startedAt);
    long pauseMs = ThreadLocalRandom.current().nextLong(Claimant.RETRY_MS / 2, Claimant.RETRY_MS * 3 / 2);
    boolean isPending = JobResult.RETRY_PENDING.equals(deferral.code());
    if (isPending || JobResult.SLOT_IN_FUTURE.equals(deferral.code())) {
      long earlyByMs = Math.max(0, (isPending ? deferral.claim.retryAtMs() : request.slotMs) - jobs.clock.judgement.wallMs());
      return waited.plusMillis(earlyByMs - EARLY_MS).compareTo(request.job.patience) <= 0 ? Math.min(pauseMs, earlyByMs) : -1;
    }
    // However short the wait: otherwise a dead holder would shut out short-lived processes for good.
    boolean mustWatch = JobResult.GATE_HELD.equals(deferral.code()) && claimant.gate.isWatching();
    return mustWatch || waited.compareTo(request.job.patience) < 0 ? pauseMs : -1;
  }

  /** A slot that another host has run needs no safe clock here, and has not been missed. */
  private JobResult orClaimOfAnother(JobResult result) {
    if (!JobResult.CLOCK_UNSAFE.equals(result.code())) {
      return result;
    }
    try {
      JobResult refusal = request.refusal(claimant.readWithoutUnwanted(jobs.store), jobs.clock.judgement.wallMs());
      return refusal != null && refusal.outcome() == Outcome.ALREADY_CLAIMED && refusal.claim != null ? refusal : result;
    } catch (StoreException error) {
      return result;
    }
  }
}
