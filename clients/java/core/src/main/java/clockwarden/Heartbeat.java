package clockwarden;

import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Shows that the owner of a claim lives. The clock's verdict never stops it. */
final class Heartbeat {
  private static final long EVERY_MS = 2000;
  /** Our monotonic clock may be slewed one way, and the watcher's the other. */
  private static final double TRUSTED_MS = 0.8 * JobStore.HEARTBEAT_TTL_MS;

  private final JobStore store;
  private final String owner;
  private final Judgement time;
  private final Future<?> beating;
  private volatile double confirmedAt;
  private volatile boolean lost;

  /** Sends the first one before it returns. isReplaced is asked after a gap that was long enough for a retry to get in. */
  Heartbeat(Jobs jobs, String owner, BooleanSupplier isReplaced) {
    this.store = jobs.store;
    this.owner = owner;
    this.time = jobs.clock.judgement;
    confirmedAt = time.now();
    store.heartbeat(owner);
    synchronized (this) {
      beating = jobs.heartbeats.scheduleWithFixedDelay(() -> send(isReplaced), EVERY_MS, EVERY_MS, TimeUnit.MILLISECONDS);
    }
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
      store.leave(owner);
    } catch (RuntimeException ignored) {
      // Nobody looks at the heartbeat of a claim that has ended.
    }
  }

  private synchronized void send(BooleanSupplier isReplaced) {
    if (beating.isCancelled()) {
      return;
    }
    double sentAt = time.now();
    try {
      store.heartbeat(owner);
      if (!isLost() && time.now() - confirmedAt > OwnerWatch.GAP_MS && isReplaced.getAsBoolean()) {
        lost = true;
      }
      confirmedAt = sentAt;
    } catch (RuntimeException ignored) {
      // The next one may get through.
    }
  }
}
