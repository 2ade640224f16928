package clockwarden;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Claims that last as long as this object. */
final class MemoryStore implements JobStore {
  private final Map<String, Revision> ledgers = new HashMap<>();
  private final Set<String> alive = new HashSet<>();
  private final Set<String> heldGates = ConcurrentHashMap.newKeySet();

  @Override
  public synchronized Revision read(String job) {
    return ledgers.getOrDefault(job, new Revision(0, null));
  }

  @Override
  public synchronized boolean propose(String job, long onRevision, String text) {
    boolean isNewest = read(job).number == onRevision;
    if (isNewest) {
      ledgers.put(job, new Revision(onRevision + 1, text));
    }
    return isNewest;
  }

  @Override
  public synchronized void heartbeat(String owner) {
    alive.add(owner);
  }

  @Override
  public synchronized void leave(String owner) {
    alive.remove(owner);
  }

  @Override
  public synchronized boolean isAlive(String owner, long startedAtMs) {
    return alive.contains(owner);
  }

  @Override
  public long timeMs() {
    return System.currentTimeMillis();
  }

  @Override
  public Gate gate(String name, long ttlMs) {
    return owner -> heldGates.add(name) ? new Hold(() -> true, () -> heldGates.remove(name)) : null;
  }
}
