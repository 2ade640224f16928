package clockwarden;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Shows that the owner of a claim lives, from a thread of its own. The clock's verdict never stops it. */
final class Heartbeat {
  /** A forward step on the store's host expires a heartbeat for this long at most. */
  static final long GAP_MS = 3000;
  private static final long EVERY_MS = 2000;
  /** Our monotonic clock may be slewed one way, and the store's the other. */
  private static final double TRUSTED_MS = 0.8 * JobStore.HEARTBEAT_TTL_MS;

  private final JobStore store;
  private final String owner;
  private final Judgement time;
  private final CountDownLatch stopping = new CountDownLatch(1);
  private final Thread thread;
  private volatile double confirmedAt;
  private volatile boolean lost;

  /** Sends the first one before it returns. isReplaced is asked after a gap that was long enough for a retry to get in. */
  Heartbeat(JobStore store, String owner, Judgement time, BooleanSupplier isReplaced) {
    this.store = store;
    this.owner = owner;
    this.time = time;
    confirmedAt = time.now();
    store.heartbeat(owner);
    thread = ClockGuard.daemon(() -> beatUntilStopped(isReplaced));
    thread.start();
  }

  /** Whether others may have taken the owner for dead. */
  boolean isLost() {
    if (time.now() - confirmedAt >= TRUSTED_MS) {
      lost = true;
    }
    return lost;
  }

  void stop() {
    stopping.countDown();
    try {
      thread.join(EVERY_MS);
    } catch (InterruptedException error) {
      Thread.currentThread().interrupt();
    }
  }

  private void beatUntilStopped(BooleanSupplier isReplaced) {
    try {
      while (!stopping.await(EVERY_MS, TimeUnit.MILLISECONDS)) {
        sendHeartbeat(isReplaced);
      }
      store.leave(owner);
    } catch (InterruptedException | RuntimeException ignored) {
      // The heartbeat lapses by itself.
    }
  }

  private void sendHeartbeat(BooleanSupplier isReplaced) {
    double sentAt = time.now();
    try {
      store.heartbeat(owner);
      if (!isLost() && time.now() - confirmedAt > GAP_MS && isReplaced.getAsBoolean()) {
        lost = true;
      }
      confirmedAt = sentAt;
    } catch (RuntimeException ignored) {
      // The next one may get through.
    }
  }
}
