package clockwarden;

import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Shows that the owner of a claim lives. The clock's verdict never stops it. */
final class Heartbeat {
  private static final long EVERY_MS = 2000;
  /** Our monotonic clock may be slewed one way, and the watcher's the other. */
  private static final double TRUSTED_MS = 0.8 * JobStore.HEARTBEAT_TTL_MS;

  private final Jobs jobs;
  private final String owner;
  private final Judgement time;
  private final BooleanSupplier isReplaced;
  private Future<?> beating;
  /** Until then, a heartbeat that got no answer may still land. */
  private double inDoubtUntil = Double.NEGATIVE_INFINITY;
  private volatile double confirmedAt;
  private volatile boolean lost;

  /** isReplaced is asked after a gap that was long enough for a retry to get in. */
  Heartbeat(Jobs jobs, String owner, BooleanSupplier isReplaced) {
    this.jobs = jobs;
    this.owner = owner;
    this.time = jobs.clock.judgement;
    this.isReplaced = isReplaced;
    confirmedAt = time.now();
  }

  /** Sends the first one before it returns. Stop it even if this throws. */
  synchronized void start() {
    beating = jobs.heartbeats.scheduleWithFixedDelay(this::sendNext, EVERY_MS, EVERY_MS, TimeUnit.MILLISECONDS);
    send();
  }

  /** Whether others may have taken the owner for dead. */
  boolean isLost() {
    if (time.now() - confirmedAt >= TRUSTED_MS) {
      lost = true;
    }
    return lost;
  }

  /** It waits for one that is on its way, which would otherwise stay in the store. */
  synchronized void stop() {
    beating.cancel(false);
    try {
      if (time.now() >= inDoubtUntil) {
        jobs.store.leave(owner);
        return;
      }
    } catch (RuntimeException ignored) {
      // Nobody looks at the heartbeat of a claim that has ended, so it can wait.
    }
    jobs.sweeper.add(owner, inDoubtUntil);
  }

  private void send() {
    try {
      jobs.store.heartbeat(owner);
    } catch (RuntimeException error) {
      inDoubtUntil = time.now() + JobStore.HEARTBEAT_TTL_MS;
      throw error;
    }
  }

  private synchronized void sendNext() {
    if (beating.isCancelled()) {
      return;
    }
    double sentAt = time.now();
    try {
      send();
      if (!isLost() && time.now() - confirmedAt > OwnerWatch.GAP_MS && isReplaced.getAsBoolean()) {
        lost = true;
      }
      confirmedAt = sentAt;
    } catch (RuntimeException ignored) {
      // The next one may get through.
    }
  }
}
