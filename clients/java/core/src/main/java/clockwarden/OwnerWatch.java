package clockwarden;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** What has been seen of the heartbeats of one job's unfinished entries. An owner is dead when it has been seen to be silent. */
final class OwnerWatch {
  /** No more than this counts between two looks: an owner cannot show life while the store is down. */
  static final long GAP_MS = 3000;
  /** In Redis, two readings of one heartbeat can differ a little. */
  private static final long NOISE_MS = 500;
  /** An earlier release sends its first heartbeat only after its claim. */
  private static final long FIRST_HEARTBEAT_MS = 5000;

  private Map<String, Seen> owners = new HashMap<>();

  /** One look. It marks the dead by the monotonic time, and sets the labels. Returns those newly labelled abandoned. */
  List<LedgerEntry> judge(Ledger ledger, double at, long nowMs, Function<String, JobStore.Pulse> pulseOf) {
    Map<String, Seen> unfinished = new HashMap<>();
    List<LedgerEntry> newlyAbandoned = new ArrayList<>();
    for (LedgerEntry entry : ledger.entries.values()) {
      if (entry.isFinished()) {
        continue;
      }
      JobStore.Pulse pulse = pulseOf.apply(entry.ownerId);
      Seen seen = owners.computeIfAbsent(entry.ownerId, id -> new Seen(at, pulse.heartbeatMs));
      seen.look(at, pulse.heartbeatMs);
      unfinished.put(entry.ownerId, seen);
      boolean isDead = seen.isDead(entry.fields.remove(LedgerEntry.LAST_HEARTBEAT)) || Owner.hasExitedHere(entry.owner);
      if (isDead) {
        entry.fields.put(LedgerEntry.LAST_HEARTBEAT, seen.heartbeatMs);
      }
      entry.isBeating = seen.hasChanged && seen.silentMs < GAP_MS;
      boolean isNew = pulse.heartbeatMs == 0 && Math.abs(nowMs - entry.startedAtMs) < FIRST_HEARTBEAT_MS;
      boolean isAbandoned = isDead || !pulse.isRecent() && !isNew;
      if (isAbandoned && entry.is(LedgerEntry.RUNNING)) {
        newlyAbandoned.add(entry);
      }
      entry.fields.put("state", isAbandoned ? LedgerEntry.ABANDONED : LedgerEntry.RUNNING);
    }
    owners = unfinished;
    return newlyAbandoned;
  }

  private static final class Seen {
    long heartbeatMs;
    double lookedAt;
    double silentMs;
    boolean hasChanged;

    Seen(double at, long heartbeatMs) {
      this.lookedAt = at;
      this.heartbeatMs = heartbeatMs;
    }

    void look(double at, long valueMs) {
      silentMs += Math.min(at - lookedAt, GAP_MS);
      lookedAt = at;
      if (differs(valueMs, heartbeatMs)) {
        heartbeatMs = valueMs;
        silentMs = 0;
        hasChanged = true;
      }
    }

    /** The argument is the heartbeat with which another has found it dead, or null. */
    boolean isDead(Object foundDeadWith) {
      return silentMs >= JobStore.HEARTBEAT_TTL_MS
          || foundDeadWith instanceof Number && !hasChanged && !differs(heartbeatMs, ((Number) foundDeadWith).longValue());
    }

    private static boolean differs(long valueMs, long earlierMs) {
      return valueMs != 0 && Math.abs(valueMs - earlierMs) > NOISE_MS;
    }
  }
}
