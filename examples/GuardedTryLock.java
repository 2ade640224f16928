package clockwarden;

import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;
import org.redisson.api.RFencedLock;

/** The guard in front of Redisson's tryLock, in the form that also gives the fencing token. */
public final class GuardedTryLock {
  private GuardedTryLock() {}

  /** Runs the work with its fencing token, and returns what came of it. */
  public static String run(ClockGuard clock, RFencedLock lock, LongConsumer work) {
    ClockGuard.Verdict before = clock.check();
    if (!before.safe()) {
      return before.toString();
    }
    // With no lease time, Redisson's watchdog renews the lock. Never make that depend on the clock.
    Long token = lock.tryLockAndGetToken(1, TimeUnit.SECONDS);
    if (token == null) {
      return "held by another";
    }
    try {
      // The clock may have stepped during the wait.
      ClockGuard.Verdict after = clock.check();
      if (!after.safe()) {
        return after.toString();
      }
      work.accept(token);
      return "ran";
    } finally {
      lock.unlock();
    }
  }
}
