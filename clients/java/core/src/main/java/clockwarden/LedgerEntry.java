package clockwarden;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One attempt at a slot. It carries along the fields that it does not know. */
final class LedgerEntry {
  static final String RUNNING = "running";
  static final String SUCCEEDED = "succeeded";
  static final String FAILED = "failed";
  static final String ABANDONED = "abandoned";
  static final String ROLLED_BACK = "rolled back";
  static final String LAST_HEARTBEAT = "lastHeartbeatMs";
  static final String RETRY_AT = "retryAtMs";

  final Map<Object, Object> fields;
  final long slotMs;
  final long token;
  final long attempt;
  final long startedAtMs;
  final Map<?, ?> owner;
  final String ownerId;
  /** Its heartbeat has just been seen to change. This is not stored. */
  boolean isBeating;

  /** Throws if the stored entry is damaged. */
  LedgerEntry(Map<?, ?> stored) {
    fields = new LinkedHashMap<>(stored);
    slotMs = Ledger.whole(stored.get("slotMs"));
    token = Ledger.whole(stored.get("token"));
    attempt = Ledger.whole(stored.get("attempt"));
    startedAtMs = ((Number) stored.get("startedAtMs")).longValue();
    owner = (Map<?, ?>) stored.get("owner");
    ownerId = (String) owner.get("id");
    boolean counts = token > 0 && attempt > 0 && Ledger.whole(owner.get("pid")) > 0;
    ClockGuard.require(counts && ownerId != null && List.of(RUNNING, SUCCEEDED, FAILED, ABANDONED).contains(state()), "entry");
  }

  static LedgerEntry running(long slotMs, long token, long attempt, String ownerId, long nowMs) {
    Map<String, Object> fields = new LinkedHashMap<>(Map.of("slotMs", slotMs, "state", RUNNING, "token", token,
        "attempt", attempt, "owner", Owner.here(ownerId), "startedAtMs", nowMs));
    fields.put("durationMs", null);
    fields.put("result", null);
    return new LedgerEntry(fields);
  }

  String state() {
    return (String) fields.get("state");
  }

  boolean is(String state) {
    return state.equals(state());
  }

  boolean isFinished() {
    return fields.get("durationMs") != null;
  }

  /** Whatever its label says. */
  boolean mayBeRunning() {
    return !isFinished() && !fields.containsKey(LAST_HEARTBEAT);
  }

  /** When the next attempt is due, or Slots.NONE. */
  long retryAtMs() {
    Object ms = fields.get(RETRY_AT);
    return ms instanceof Number && is(FAILED) && isFinished() ? (long) Math.ceil(((Number) ms).doubleValue()) : Slots.NONE;
  }

  /** Its result, as the metrics count it. */
  String outcome() {
    return retryAtMs() == Slots.NONE ? state() : "retrying";
  }

  void setResult(String state, long durationMs, String result) {
    fields.put("state", state);
    fields.put("durationMs", durationMs);
    fields.put("result", result);
  }
}
