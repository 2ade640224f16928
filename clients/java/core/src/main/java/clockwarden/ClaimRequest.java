package clockwarden;

import java.time.Instant;
import java.util.Comparator;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** What a claimant wants of a ledger: one slot, or the oldest unclaimed one of a window. Nothing here does I/O. */
final class ClaimRequest {
  /** A retry cannot tell yet whether the slot's owner lives. */
  static final JobResult WATCHING = JobResult.deferred("watching", "its owner's heartbeat is being watched");

  final Job job;
  /** The slot, or the end of the window. */
  final long slotMs;
  /** Null for one slot. */
  final Slots slots;
  final long fromMs;
  /** The schedule is in force from this time, if it is new to the ledger. */
  final long sinceMs;
  private final BooleanSupplier isStopped;

  ClaimRequest(Job job, long slotMs) {
    this(job, null, slotMs, slotMs, slotMs, () -> false);
  }

  ClaimRequest(Job job, Slots slots, long fromMs, long slotMs, long sinceMs, BooleanSupplier isStopped) {
    this.job = job;
    this.slots = slots;
    this.fromMs = fromMs;
    this.slotMs = slotMs;
    this.sinceMs = sinceMs;
    this.isStopped = isStopped;
  }

  /**
   * Why there may be no claim now, or null. The entry is the claim if it has been made, or null. A host that had jumped a day
   * ahead would cancel tomorrow's run everywhere.
   */
  JobResult deferral(ClockGuard clock, LedgerEntry made) {
    if (isStopped.getAsBoolean()) {
      return JobResult.deferred(JobResult.STOPPED, "its schedule has been stopped");
    }
    // In this order, a step between the two readings is refused. In the other it would pass for the slot's arrival.
    long nowMs = clock.judgement.wallMs();
    ClockGuard.Verdict verdict = clock.check();
    if (!verdict.safe()) {
      return JobResult.deferred(JobResult.CLOCK_UNSAFE, "the clock is " + verdict);
    }
    // The wait for a connection or for the store has taken the rest of its time.
    if (made == null ? fromMs <= slotMs && job.isTooLate(slotMs, nowMs) : job.isTooLate(made.slotMs, nowMs)) {
      return JobResult.deferred(JobResult.STOPPED, "it is too late");
    }
    return slotMs <= nowMs ? null
        : JobResult.deferred(JobResult.SLOT_IN_FUTURE, "the clock has not reached " + Instant.ofEpochMilli(slotMs));
  }

  /** Why this ledger allows no claim, or null. Its unfinished entries have been judged. */
  JobResult refusal(Ledger ledger, long nowMs) {
    if (choose(ledger, nowMs) != Slots.NONE) {
      // The slots of a schedule never overlap.
      return ledger.entries.values().stream().filter(entry -> slots != null && entry.mayBeRunning())
          .map(entry -> "its run for " + Instant.ofEpochMilli(entry.slotMs) + " is still going on " + entry.owner.get("host"))
          .map(message -> JobResult.deferred(JobResult.JOB_RUNNING, message)).findFirst().orElse(null);
    }
    LedgerEntry claim = ledger.claimOf(slotMs);
    if (claim != null && job.retries && claim.mayBeRunning() && !claim.isBeating) {
      return WATCHING;
    }
    LedgerEntry pending = nextPending(ledger, nowMs);
    return pending == null ? alreadyClaimed(ledger) : JobResult.pending(pending);
  }

  /** With the claim that speaks for the slot. */
  JobResult alreadyClaimed(Ledger ledger) {
    LedgerEntry claim = ledger.claimOf(slotMs);
    return JobResult.alreadyClaimed(claim == null && slots != null && slotMs >= sinceMs ? slots.covering(ledger, slotMs) : claim);
  }

  /** The failure whose next attempt is due first, or null. */
  LedgerEntry nextPending(Ledger ledger, long nowMs) {
    return pending(ledger, nowMs).min(Comparator.comparingLong(LedgerEntry::retryAtMs)).orElse(null);
  }

  /** Adds the claim to a ledger that allows it. */
  LedgerEntry claim(Ledger ledger, String ownerId, long nowMs) {
    long chosenMs = choose(ledger, nowMs);
    LedgerEntry replaced = ledger.entries.get(chosenMs);
    long attempt = replaced == null ? 1 : replaced.attempt + 1;
    LedgerEntry entry = LedgerEntry.running(chosenMs, ledger.lastToken + 1, attempt, ownerId, nowMs);
    ledger.add(entry);
    Schedule recorded = slots == null ? IntervalSchedule.read(ledger.cron) : slots.schedule;
    ledger.prune(job.keep, recorded == null ? null : new Slots(recorded));
    if (job.isTransactional()) {
      // Others see this only if something in the work commits, as MySQL's TRUNCATE does.
      entry.setResult(LedgerEntry.FAILED, 0, "its transaction ended early");
    }
    return entry;
  }

  /** The slot to claim, or Slots.NONE. */
  private long choose(Ledger ledger, long nowMs) {
    long dueMs = pending(ledger, nowMs).filter(entry -> entry.retryAtMs() <= nowMs).mapToLong(entry -> entry.slotMs)
        .min().orElse(Slots.NONE);
    if (slots != null) {
      return Math.min(dueMs, slots.oldestUnclaimed(ledger, fromMs, slotMs));
    }
    LedgerEntry claim = ledger.claimOf(slotMs);
    if (claim == null) {
      return ledger.isFree(slotMs) ? slotMs : Slots.NONE;
    }
    boolean replaces = job.retries
        || job.isTransactional() && job.attempts == 1 && LedgerEntry.ROLLED_BACK.equals(claim.fields.get("result"));
    return replaces && !claim.is(LedgerEntry.SUCCEEDED) && !claim.mayBeRunning() ? slotMs : dueMs;
  }

  private Stream<LedgerEntry> pending(Ledger ledger, long nowMs) {
    return withAttemptsLeft(ledger).filter(entry -> !job.isTooLate(entry.slotMs, nowMs));
  }

  /** Oldest first. For a schedule, also the failures from before its window. */
  Stream<LedgerEntry> withAttemptsLeft(Ledger ledger) {
    return ledger.entries.subMap(slots == null ? slotMs : Long.MIN_VALUE, true, slotMs, true).values().stream()
        .filter(entry -> entry.retryAtMs() != Slots.NONE && entry.attempt < job.attempts)
        .filter(entry -> ledger.claimOf(entry.slotMs) == entry);
  }
}
