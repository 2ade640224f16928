package clockwarden;

import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Executor;

/** A job's name, and how to run it. It never changes: each method gives a new one. A bad value throws. */
public final class Job {
  final String name;
  Duration patience = Duration.ZERO;
  boolean retries;
  int keep = 200;
  /** Null to run only the latest slot. */
  Duration catchUp;
  Duration maxLate;
  /** Null for the threads of Jobs. */
  Executor executor;
  /** At most one of these is set. */
  boolean ownsTransaction;
  Transactions transactions;
  Connection callersConnection;

  private Job(String name) {
    this.name = name;
  }

  /** The name is what replicas, other languages and "clockwarden run --job" share. */
  public static Job named(String name) {
    ClockGuard.require(name != null && name.matches("[^\\p{Cc}\\p{Cs}]+") && name.getBytes(StandardCharsets.UTF_8).length <= 64,
        "a job's name must be 1 to 64 bytes, with no control characters");
    return new Job(name);
  }

  /** For once: how long to wait for a safe clock, the slot and the store. By default there is one attempt. */
  public Job waitUpTo(Duration time) {
    ClockGuard.require(!time.isNegative(), "waitUpTo must not be negative");
    Job job = copy();
    job.patience = time;
    return job;
  }

  /** For once: runs the slot again if its claim failed or was abandoned. */
  public Job retry() {
    Job job = copy();
    job.retries = true;
    return job;
  }

  /** For a schedule: every slot that is at most this late is still run. The latest is run anyway, however late. */
  public Job catchUp(Duration window) {
    Job job = copy();
    job.catchUp = lateness("catchUp", window);
    return job;
  }

  /** For a schedule whose work is worthless late: a slot is given up after this time. It does not go with catchUp. */
  public Job maxLate(Duration time) {
    Job job = copy();
    job.maxLate = lateness("maxLate", time);
    return job;
  }

  private static Duration lateness(String option, Duration time) {
    ClockGuard.require(time.compareTo(Duration.ofSeconds(1)) >= 0 && time.compareTo(Duration.ofDays(366)) <= 0,
        option + " must be from 1 second to 366 days");
    return time;
  }

  /** For a schedule: its slots are claimed and run on this executor's threads. They still count towards the concurrency. */
  public Job runOn(Executor threads) {
    Job job = copy();
    job.executor = Objects.requireNonNull(threads, "threads");
    return job;
  }

  /** How many of the newest claims are kept, and as many older failures. 200 by default. */
  public Job keep(int claims) {
    ClockGuard.require(claims >= 1 && claims <= 10_000, "keep must be from 1 to 10,000");
    Job job = copy();
    job.keep = claims;
    return job;
  }

  /** The claim commits with what the work writes on its run's connection, which comes from the store's pool. */
  public Job inTransaction() {
    return withTransaction(true, null, null);
  }

  /** The claim is written in your open transaction on the store's database. You commit it, or roll it back. */
  public Job inTransaction(Connection connection) {
    return withTransaction(false, null, Objects.requireNonNull(connection, "connection"));
  }

  /** The claim and the work are in a transaction that your framework manages, on the store's database. */
  public Job inTransaction(Transactions manager) {
    return withTransaction(false, Objects.requireNonNull(manager, "manager"), null);
  }

  boolean isTransactional() {
    return ownsTransaction || transactions != null || callersConnection != null;
  }

  private Job withTransaction(boolean owns, Transactions manager, Connection connection) {
    Job job = copy();
    job.ownsTransaction = owns;
    job.transactions = manager;
    job.callersConnection = connection;
    return job;
  }

  private Job copy() {
    Job job = new Job(name);
    job.patience = patience;
    job.retries = retries;
    job.keep = keep;
    job.catchUp = catchUp;
    job.maxLate = maxLate;
    job.executor = executor;
    job.ownsTransaction = ownsTransaction;
    job.transactions = transactions;
    job.callersConnection = callersConnection;
    return job;
  }
}
