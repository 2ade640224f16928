package clockwarden;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** One timer for all schedules, which does no I/O. A job that is due waits for a place to run, and only then claims. */
final class Scheduler {
  /** A step is noticed within this, since a sleep is on the monotonic clock and a slot is on the wall clock. */
  private static final long TICK_MS = 100;
  private static final long REVISIONS_EVERY_MS = 10_000;

  /** Also for the jobs that run on an executor of their own, since they use the same pool. */
  final Semaphore places;
  final ThreadPoolExecutor workers;
  private final Jobs jobs;
  private final List<ScheduledJob> scheduled = new ArrayList<>();
  private boolean hasTimer;
  private volatile double revisionsDueAt = Double.NEGATIVE_INFINITY;

  Scheduler(Jobs jobs, int concurrency) {
    this.jobs = jobs;
    places = new Semaphore(concurrency, true);
    workers = new ThreadPoolExecutor(concurrency, concurrency, 1, TimeUnit.SECONDS, new LinkedBlockingQueue<>(),
        task -> thread(task, "clockwarden-job"));
    workers.allowCoreThreadTimeOut(true);
  }

  synchronized void add(ScheduledJob job) {
    scheduled.add(job);
    if (!hasTimer) {
      hasTimer = true;
      thread(this::tickWhileScheduled, "clockwarden-timer").start();
    }
  }

  private synchronized List<ScheduledJob> stillScheduled() {
    scheduled.removeIf(job -> job.isStopped);
    hasTimer = !scheduled.isEmpty();
    return new ArrayList<>(scheduled);
  }

  private void tickWhileScheduled() {
    for (List<ScheduledJob> all = stillScheduled(); !all.isEmpty(); all = stillScheduled()) {
      long nowMs = jobs.clock.judgement.wallMs();
      double at = jobs.monotonicMs();
      long pauseMs = TICK_MS;
      List<ScheduledJob> due = new ArrayList<>();
      for (ScheduledJob job : all) {
        long untilDueMs = job.untilDueMs(nowMs, at);
        if (untilDueMs > 0) {
          pauseMs = Math.min(pauseMs, untilDueMs);
        } else {
          due.add(job);
        }
      }
      // In the same order, replicas would race for every job.
      Collections.shuffle(due);
      due.forEach(ScheduledJob::enqueue);
      if (at >= revisionsDueAt && all.stream().anyMatch(job -> job.settledRevision != null)) {
        revisionsDueAt = Double.POSITIVE_INFINITY;
        List<ScheduledJob> compared = all;
        workers.execute(() -> compareRevisions(compared));
      }
      LockSupport.parkNanos(pauseMs * 1_000_000);
    }
  }

  /** A failover to a replica that lags can lose a transaction, with its work. That slot is due again. */
  private void compareRevisions(List<ScheduledJob> all) {
    try {
      Map<String, Long> revisions = ((SqlStore) jobs.store).revisions();
      for (ScheduledJob job : all) {
        Long settled = job.settledRevision;
        if (settled != null && !Objects.equals(settled, revisions.get(job.job.name))) {
          job.lookAfter(0);
        }
      }
    } catch (StoreException ignored) {
      // A job says so itself once the store stands in its way.
    } finally {
      revisionsDueAt = jobs.monotonicMs() + REVISIONS_EVERY_MS;
    }
  }

  private static Thread thread(Runnable task, String name) {
    Thread thread = new Thread(task, name);
    thread.setDaemon(false);
    return thread;
  }
}
