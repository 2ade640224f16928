package clockwarden;

import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** A gate that a run holds, and its renewal. It goes by the real monotonic clock, as the store and the contenders do. */
final class GateLease {
  /** Our monotonic clock may be slewed one way, and a contender's the other. */
  private static final double TRUSTED_SHARE = 0.8;
  private static final int TICKS_IN_TTL = 9;

  private final JobStore.Hold hold;
  private final long ttlNs;
  private final Future<?> renewing;
  private volatile long confirmedAtNs;
  private volatile boolean lost;

  private GateLease(Jobs jobs, JobStore.Hold hold, long ttlNs, long askedAtNs) {
    this.hold = hold;
    this.ttlNs = ttlNs;
    confirmedAtNs = askedAtNs;
    long tickNs = ttlNs / TICKS_IN_TTL;
    renewing = jobs.heartbeats.scheduleWithFixedDelay(this::renewIfDue, tickNs, tickNs, TimeUnit.NANOSECONDS);
  }

  /** Null if another holds it. */
  static GateLease take(Jobs jobs, Job job, JobStore.Gate gate, String ownerId) {
    long askedAtNs = System.nanoTime();
    JobStore.Hold hold = gate.take(Owner.ofLock(ownerId));
    return hold == null ? null : new GateLease(jobs, hold, job.gateTtl.toNanos(), askedAtNs);
  }

  /** Whether another job may have got in. */
  boolean isLost() {
    if (System.nanoTime() - confirmedAtNs >= TRUSTED_SHARE * ttlNs) {
      lost = true;
    }
    return lost;
  }

  /** If this fails, the gate is free after its TTL. A late renewal cannot take it again. */
  void release() {
    renewing.cancel(false);
    // A pool gives no connection to a thread that is interrupted.
    boolean wasInterrupted = Thread.interrupted();
    try {
      hold.release.run();
    } catch (RuntimeException ignored) {
      // The result of the run matters more.
    } finally {
      if (wasInterrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** At every third tick, and at each one after a failure. Also once it is lost, since the work may still be going on. */
  private void renewIfDue() {
    long sentAtNs = System.nanoTime();
    if (sentAtNs - confirmedAtNs < 2.5 * ttlNs / TICKS_IN_TTL) {
      return;
    }
    try {
      if (!hold.renew.getAsBoolean() || isLost()) {
        lost = true;
      }
      confirmedAtNs = sentAtNs;
    } catch (RuntimeException ignored) {
      // The next one may get through.
    }
  }
}
