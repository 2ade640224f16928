package clockwarden;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** Deletes the heartbeats that a failure of the store may have left. In SQL nothing else ever would. */
final class HeartbeatSweeper {
  /** A store that only reads refuses a new owner each second, and holds none of them. */
  private static final int MOST_OWNERS = 1000;

  private final Jobs jobs;
  private final Map<String, Double> dueAt = new ConcurrentHashMap<>();
  private boolean isScheduled;

  HeartbeatSweeper(Jobs jobs) {
    this.jobs = jobs;
  }

  /** The time is monotonic. */
  synchronized void add(String owner, double at) {
    if (dueAt.size() < MOST_OWNERS) {
      dueAt.put(owner, at);
    }
    if (!isScheduled) {
      scheduleIfAnyIsLeft();
    }
  }

  private synchronized void scheduleIfAnyIsLeft() {
    isScheduled = !dueAt.isEmpty();
    if (isScheduled) {
      jobs.lateWrites.schedule(this::sweep, 1, TimeUnit.SECONDS);
    }
  }

  private void sweep() {
    try {
      dueAt.forEach((owner, at) -> {
        if (jobs.clock.judgement.now() >= at) {
          jobs.store.leave(owner);
          dueAt.remove(owner);
        }
      });
    } catch (RuntimeException ignored) {
      // The others would fail too.
    }
    scheduleIfAnyIsLeft();
  }
}
