package clockwarden;

import java.util.LinkedHashMap;
import java.util.Map;

/** A lock's row. It needs no wall clock: a holder is dead once this contender has seen its row unchanged for a whole TTL. */
final class SqlGate implements JobStore.Gate {
  private static final String KIND = "lock";
  private static final String FREE = "{\"version\":1,\"token\":0,\"owner\":null,\"ttlMs\":0}";

  private final SqlStore store;
  private final String name;
  private final long ttlMs;
  /** The revision and the owner at the last look, and when the first answer with them came. */
  private String seen;
  private long seenAtNs;
  private boolean hasChanged;

  SqlGate(SqlStore store, String name, long ttlMs) {
    this.store = store;
    this.name = name;
    this.ttlMs = ttlMs;
  }

  @Override
  public JobStore.Hold take(String owner) {
    long askedAtNs = System.nanoTime();
    JobStore.Revision stored = store.select("", KIND, name);
    Map<Object, Object> row = parse(stored.text == null ? FREE : stored.text);
    String state = stored.number + " " + row.get("owner");
    if (!state.equals(seen)) {
      hasChanged = seen != null;
      seen = state;
      seenAtNs = System.nanoTime();
    }
    if (row.get("owner") != null && (askedAtNs - seenAtNs) / 1e6 < (Double) row.get("ttlMs")) {
      return null;
    }
    row.putAll(Map.of("token", (Double) row.get("token") + 1, "owner", owner, "ttlMs", ttlMs,
        "takenAtMs", System.currentTimeMillis()));
    String own = JsonWriter.write(row);
    row.put("owner", null);
    String free = JsonWriter.write(row);
    JobStore.Hold hold = new JobStore.Hold(() -> store.replace(KIND, name, "document", own, own),
        () -> store.replace(KIND, name, "document", own, free));
    try {
      return store.propose(KIND, name, stored.number, own) ? hold : null;
    } catch (StoreException error) {
      // Only its answer may have been lost.
      if (hold.renew.getAsBoolean()) {
        return hold;
      }
      throw error;
    }
  }

  @Override
  public boolean isWatching() {
    return !hasChanged;
  }

  private Map<Object, Object> parse(String text) {
    try {
      Map<Object, Object> row = new LinkedHashMap<>((Map<?, ?>) new Json(text).whole());
      ClockGuard.require(Ledger.whole(row.get("version")) == 1 && Ledger.whole(row.get("token")) >= 0
          && (Double) row.get("ttlMs") >= 0 && row.containsKey("owner"), "lock");
      return row;
    } catch (RuntimeException error) {
      throw new StoreException("the row of the gate " + name + " is damaged, or newer than this release", error);
    }
  }
}
