package clockwarden;

import java.sql.Connection;
import java.time.Instant;

/** What the work of a job knows of its claim. */
public final class JobRun {
  private static final ThreadLocal<JobRun> CURRENT = new ThreadLocal<>();

  private final Claim own;
  private final LedgerEntry claim;
  private final Connection connection;

  JobRun(Claim own, Connection connection) {
    this.own = own;
    this.claim = own.entry;
    this.connection = connection;
  }

  /** The run that this thread is doing, for a method that takes no argument. It throws outside of one. */
  public static JobRun current() {
    JobRun run = CURRENT.get();
    if (run == null) {
      throw new IllegalStateException("clockwarden: this thread is running no job; call the method through Jobs.once");
    }
    return run;
  }

  /** The instant that the run was scheduled for, not the time at which it began. */
  public Instant slot() {
    return Instant.ofEpochMilli(claim.slotMs);
  }

  /** Higher than that of every earlier claim of this job, so a late claim of an old slot has the highest. */
  public long token() {
    return claim.token;
  }

  /** Rises with the slot, and then with the attempt. Fence with this, so that an old slot cannot overwrite a newer one. */
  public long slotToken() {
    return claim.slotMs * 1000 + Math.min(claim.attempt, 999);
  }

  /** 1, or more after a failure or a retry. */
  public long attempt() {
    return claim.attempt;
  }

  /** Unique to this attempt. */
  public String owner() {
    return claim.ownerId;
  }

  /** True once its gate is lost, or others may take this run for dead and start a retry or the next slot beside it. */
  public boolean isLeaseLost() {
    return own.isLost();
  }

  /** The connection of the claim's transaction. It cannot be committed or closed. It throws if the job has no transaction. */
  public Connection connection() {
    if (connection == null) {
      throw new IllegalStateException("clockwarden: this job has no transaction");
    }
    return connection;
  }

  JobRun on(Connection transaction) {
    return new JobRun(own, transaction);
  }

  <E extends Exception> void perform(Jobs.Work<E> work) throws E {
    JobRun outer = CURRENT.get();
    CURRENT.set(this);
    try {
      work.run(this);
    } finally {
      CURRENT.set(outer);
    }
  }
}
