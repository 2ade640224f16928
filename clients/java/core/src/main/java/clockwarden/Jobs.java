package clockwarden;

import clockwarden.JobResult.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

/** Runs each scheduled instant of a job at most once, by claiming it durably first. It is safe for use by many threads. */
public final class Jobs {
  static final System.Logger LOG = System.getLogger("clockwarden");
  /** Timers can fire a moment early, so a slot this near is waited for even with no waitUpTo. */
  private static final long EARLY_MS = 1000;
  /** In 1973. Anything less is a time in seconds, passed by mistake. */
  private static final Instant EARLIEST_SLOT = Instant.ofEpochMilli(100_000_000_000L);
  private static final Instant LATEST_SLOT = Instant.ofEpochMilli(8_640_000_000_000_000L);

  final JobStore store;
  final ClockGuard clock;
  final Scheduler scheduler;
  final ScheduledExecutorService heartbeats = backgroundThread();
  /** Apart from the heartbeats, since a write can wait for a row's lock. */
  final ScheduledExecutorService lateWrites = backgroundThread();
  private final List<BiConsumer<String, Set<String>>> listeners = new CopyOnWriteArrayList<>();

  /** What a job does. */
  @FunctionalInterface
  public interface Work<E extends Exception> {
    /** The slot has run when this returns, and has failed if it throws. */
    void run(JobRun run) throws E;
  }

  /** It does no I/O. The concurrency is (the pool's size - 1) / 2 and at least 1, or 4 where no size is known. */
  public Jobs(JobStore store, ClockGuard clock) {
    this(store, clock, store instanceof SqlStore ? PoolSize.concurrencyFor(((SqlStore) store).pool) : PoolSize.USUAL_CONCURRENCY);
  }

  /** At most this many scheduled jobs run at once. Calls of once do not count. */
  public Jobs(JobStore store, ClockGuard clock, int concurrency) {
    ClockGuard.require(concurrency >= 1, "concurrency must be 1 or more");
    scheduler = new Scheduler(this, concurrency);
    this.store = Objects.requireNonNull(store, "store");
    this.clock = Objects.requireNonNull(clock, "clock");
  }

  /**
   * Runs the work on this thread, if it gets the claim. The slot must be the same on every host. If the work throws, the claim
   * is kept as failed, and the exception is thrown on.
   */
  public <E extends Exception> JobResult once(Job job, Instant slot, Work<E> work) throws E, InterruptedException {
    check(job, work);
    ClockGuard.require(job.catchUp == null && job.maxLate == null && job.executor == null,
        "catchUp, maxLate or runOn is for a schedule, not for once");
    ClockGuard.require(!slot.isBefore(EARLIEST_SLOT) && !slot.isAfter(LATEST_SLOT), "slot must be a time since 1973");
    ClaimRequest request = new ClaimRequest(job, slot.toEpochMilli());
    Claimant claimant = new Claimant(this, job);
    long startedAt = System.nanoTime();
    while (true) {
      JobResult result = attempt(claimant, request, work);
      long pauseMs = result.outcome() == Outcome.DEFERRED ? pauseBeforeRetry(job, request, result, startedAt) : -1;
      if (pauseMs < 0) {
        return result.outcome() == Outcome.RAN ? result : tellOfNoRun(job, orClaimOfAnother(claimant, request, result));
      }
      Thread.sleep(pauseMs);
    }
  }

  /**
   * Runs each slot once among all replicas, oldest first and one at a time. It keeps the JVM alive until it is closed.
   * Failures and waits are logged through System.Logger.
   */
  public ScheduledJob schedule(Job job, Schedule schedule, Work<?> work) {
    check(job, work);
    ClockGuard.require(!job.retries && job.patience.isZero() && job.callersConnection == null,
        "retry, waitUpTo and a connection of your own are for once, not for a schedule");
    ClockGuard.require(job.catchUp == null || job.maxLate == null, "give catchUp or maxLate, not both");
    ScheduledJob scheduled = new ScheduledJob(this, job, new Slots(Objects.requireNonNull(schedule, "schedule")), work);
    scheduler.add(scheduled);
    return scheduled;
  }

  /**
   * For metrics. The listener gets a job's name, and how a call ended: one of succeeded, failed, already_claimed, gave_up and
   * lease_lost, with abandoned too if it found such a claim.
   */
  public void onOutcome(BiConsumer<String, Set<String>> listener) {
    listeners.add(Objects.requireNonNull(listener, "listener"));
  }

  /** For pauses and watches. A test may advance it, and need not. */
  double monotonicMs() {
    return clock.judgement.now() + (clock instanceof TestGuard ? System.nanoTime() / 1e6 : 0);
  }

  /** One attempt, with an owner of its own. */
  <E extends Exception> JobResult attempt(Claimant claimant, ClaimRequest request, Work<E> work) throws E, InterruptedException {
    claimant.own = new Claim(this, request.job);
    JobResult result = request.deferral(clock);
    if (result != null) {
      return result;
    }
    if (request.job.isTransactional()) {
      return inTransaction(claimant, request, work);
    }
    boolean isClaimed = false;
    try {
      result = claimant.claim(store, request);
      isClaimed = result == null;
    } catch (StoreException error) {
      result = JobResult.unavailable(error);
    } finally {
      if (!isClaimed) {
        claimant.own.takeBack();
      }
    }
    return isClaimed ? run(request.job, claimant.own, work) : result;
  }

  JobResult tellOfNoRun(Job job, JobResult result) {
    tell(job, result.outcome() == Outcome.DEFERRED ? "gave_up" : "already_claimed", LedgerEntry.ABANDONED.equals(result.code()));
    return result;
  }

  void tell(Job job, String outcome, boolean foundAbandoned) {
    Set<String> outcomes = foundAbandoned ? Set.of(outcome, LedgerEntry.ABANDONED) : Set.of(outcome);
    listeners.forEach(listener -> listener.accept(job.name, outcomes));
  }

  private <E extends Exception> JobResult run(Job job, Claim own, Work<E> work) throws E {
    try {
      new JobRun(own, null).perform(work);
    } catch (Exception | Error error) {
      boolean wasLost = own.isLost();
      own.finish(LedgerEntry.FAILED);
      tell(job, wasLost ? "lease_lost" : "failed", own.foundAbandoned);
      throw error;
    }
    JobResult result = own.finish(LedgerEntry.SUCCEEDED);
    tell(job, JobResult.SUPERSEDED.equals(result.code()) ? "lease_lost" : "succeeded", own.foundAbandoned);
    return result;
  }

  private <E extends Exception> JobResult inTransaction(Claimant claimant, ClaimRequest request, Work<E> work)
      throws E, InterruptedException {
    Claim own = claimant.own;
    String outcome = "failed";
    try {
      JobResult result = new TransactionRun((SqlStore) store, claimant, request).attempt(work);
      outcome = "succeeded";
      return result;
    } finally {
      // A schedule tries again, so nothing has ended yet.
      if (own.hasBegunWork && !(own.isUndone && request.slots != null)) {
        tell(request.job, outcome, own.foundAbandoned);
      }
    }
  }

  /** Negative if there is to be no retry. */
  private long pauseBeforeRetry(Job job, ClaimRequest request, JobResult deferral, long startedAt) {
    Duration waited = Duration.ofNanos(System.nanoTime() - startedAt);
    long pauseMs = ThreadLocalRandom.current().nextLong(Claimant.RETRY_MS / 2, Claimant.RETRY_MS * 3 / 2);
    if (!JobResult.SLOT_IN_FUTURE.equals(deferral.code())) {
      return waited.compareTo(job.patience) < 0 ? pauseMs : -1;
    }
    long earlyByMs = Math.max(0, request.slotMs - clock.judgement.wallMs());
    return waited.plusMillis(earlyByMs - EARLY_MS).compareTo(job.patience) <= 0 ? Math.min(pauseMs, earlyByMs) : -1;
  }

  /** A slot that another host has run needs no safe clock here, and has not been missed. */
  private JobResult orClaimOfAnother(Claimant claimant, ClaimRequest request, JobResult result) {
    if (!JobResult.CLOCK_UNSAFE.equals(result.code())) {
      return result;
    }
    try {
      JobResult refusal = request.refusal(claimant.readWithoutUnwanted(store));
      return refusal != null && refusal.claim != null ? refusal : result;
    } catch (StoreException error) {
      return result;
    }
  }

  /** Its thread is there only while it has a task, so Jobs need not be closed. */
  private static ScheduledExecutorService backgroundThread() {
    ScheduledThreadPoolExecutor executor = new ScheduledThreadPoolExecutor(1, ClockGuard::daemon);
    executor.setKeepAliveTime(10, TimeUnit.SECONDS);
    executor.allowCoreThreadTimeOut(true);
    return executor;
  }

  private void check(Job job, Work<?> work) {
    Objects.requireNonNull(work, "work");
    ClockGuard.require(!job.isTransactional() || store instanceof SqlStore, "a transaction needs JobStore.jdbc");
  }
}
