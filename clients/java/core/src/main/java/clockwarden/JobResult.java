package clockwarden;

import java.time.Instant;

/** What came of a call to run a slot. */
public final class JobResult {
  static final String CLOCK_UNSAFE = "clock_unsafe";
  static final String SLOT_IN_FUTURE = "slot_in_future";
  static final String STORE_UNAVAILABLE = "store_unavailable";
  static final String JOB_RUNNING = "job_running";
  static final String RETRY_PENDING = "retry_pending";
  static final String GATE_HELD = "gate_held";
  static final String STOPPED = "stopped";
  static final String SUCCEEDED = "succeeded";
  static final String UNRECORDED = "unrecorded";
  static final String SUPERSEDED = "superseded";

  /** The claim that was made, or that stood in the way. It may be null. */
  final LedgerEntry claim;
  private final Outcome outcome;
  private final String code;
  private final String message;

  /** The kinds of result. */
  public enum Outcome {
    RAN,
    ALREADY_CLAIMED,
    /** Nothing was claimed. You must try again. */
    DEFERRED
  }

  private JobResult(Outcome outcome, String code, String message, LedgerEntry claim) {
    this.outcome = outcome;
    this.code = code;
    this.message = message;
    this.claim = claim;
  }

  static JobResult ran(LedgerEntry claim, String code, String message) {
    return new JobResult(Outcome.RAN, code, message, claim);
  }

  static JobResult alreadyClaimed(LedgerEntry claim) {
    String dropped = "it is older than the claims that are kept, so whether it ran is not known";
    return claim == null ? new JobResult(Outcome.ALREADY_CLAIMED, "dropped", dropped, null)
        : new JobResult(Outcome.ALREADY_CLAIMED, claim.state(),
            claim.owner.get("host") + " has claimed " + Instant.ofEpochMilli(claim.slotMs), claim);
  }

  static JobResult deferred(String code, String message) {
    return new JobResult(Outcome.DEFERRED, code, message, null);
  }

  static JobResult pending(LedgerEntry failure) {
    String message = "it has failed, and its next attempt is due at " + Instant.ofEpochMilli(failure.retryAtMs());
    return new JobResult(Outcome.DEFERRED, RETRY_PENDING, message, failure);
  }

  static JobResult unavailable(Exception error) {
    return deferred(STORE_UNAVAILABLE, "the claims cannot be reached: " + error.getMessage());
  }

  /** Whether the work ran here. */
  public Outcome outcome() {
    return outcome;
  }

  /**
   * More, as a stable code. RAN: succeeded, unrecorded (it is stored once the store is back) or superseded (it was retried
   * meanwhile). ALREADY_CLAIMED: running, succeeded, failed, abandoned or dropped. DEFERRED: clock_unsafe, slot_in_future,
   * store_unavailable, job_running, retry_pending or gate_held.
   */
  public String code() {
    return code;
  }

  /** For people. */
  public String message() {
    return message;
  }

  @Override
  public String toString() {
    return outcome + " " + code + ": " + message;
  }
}
