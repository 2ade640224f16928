package clockwarden;

import java.util.function.BooleanSupplier;
import javax.sql.DataSource;

/** Where claims are kept, as spec/jobs-and-locks.md has it. Each method throws a StoreException if it fails. */
public interface JobStore {
  /** An owner is dead once its heartbeat has not changed for this long. */
  long HEARTBEAT_TTL_MS = 60_000;

  /** In PostgreSQL, MySQL or MariaDB. It commits what it writes, so give the pool, and no proxy that joins transactions. */
  static JobStore jdbc(DataSource pool) {
    return new SqlStore(pool, null);
  }

  /** For tests. Its clock is the host's. */
  static JobStore inMemory() {
    return new MemoryStore();
  }

  /** A job's ledger. */
  Revision read(String job);

  /** Writes the next revision, if this one is still the newest. After false or an exception, only a later read tells. */
  boolean propose(String job, long onRevision, String text);

  /** Shows that the owner of a claim lives. */
  void heartbeat(String owner);

  /** Deletes the heartbeat. */
  void leave(String owner);

  /** An owner's heartbeat. A store implements this, or else isAlive, and then an owner that is alive seems to beat. */
  default Pulse pulse(String owner) {
    long nowMs = System.currentTimeMillis();
    return new Pulse(nowMs, isAlive(owner, 0) ? nowMs : 0);
  }

  /** Whether the owner has a recent heartbeat, by the store's clock. */
  default boolean isAlive(String owner, long startedAtMs) {
    return pulse(owner).isRecent();
  }

  /** The store's own time, for a host with no agent. */
  default long timeMs() {
    throw new StoreException(getClass().getName() + " does not tell its time", null);
  }

  /** The lock of this name, for one contender. It does no I/O. */
  default Gate gate(String name, long ttlMs) {
    throw new IllegalArgumentException("clockwarden: " + getClass().getName() + " has no gates");
  }

  /** A lock, as one contender sees it. */
  @FunctionalInterface
  interface Gate {
    /** Null if another holds it. It does not wait. */
    Hold take(String owner);

    /** Whether only more calls of take can tell if the holder lives. */
    default boolean isWatching() {
      return false;
    }
  }

  /** A lock that has been taken. */
  final class Hold {
    final BooleanSupplier renew;
    final Runnable release;

    /** Neither may touch a lock that is no longer this owner's. The first then gives false. */
    public Hold(BooleanSupplier renew, Runnable release) {
      this.renew = renew;
      this.release = release;
    }
  }

  /** A heartbeat as it was read. */
  final class Pulse {
    final long storeMs;
    final long heartbeatMs;

    /** Both are on the store's clock: its time, and that of the last heartbeat, which is 0 if there is none. */
    public Pulse(long storeMs, long heartbeatMs) {
      this.storeMs = storeMs;
      this.heartbeatMs = heartbeatMs;
    }

    boolean isRecent() {
      return heartbeatMs != 0 && Math.abs(storeMs - heartbeatMs) < HEARTBEAT_TTL_MS;
    }
  }

  /** A ledger as it was read. */
  final class Revision {
    final long number;
    final String text;

    /** A job with no ledger has the number 0, and null for its text. */
    public Revision(long number, String text) {
      this.number = number;
      this.text = text;
    }
  }
}
