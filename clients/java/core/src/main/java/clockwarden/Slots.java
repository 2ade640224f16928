package clockwarden;

/** A schedule beside a ledger: which slots are still to run, and whether another schedule has run them already. */
final class Slots {
  static final long NONE = Long.MAX_VALUE;
  private static final long DAY_MS = 86_400_000;
  private static final int COMPARED_SLOTS = 50;

  final Schedule schedule;

  Slots(Schedule schedule) {
    this.schedule = schedule;
  }

  /** The latest slot at or before a time, or 0. */
  long previous(long ms) {
    long early = ms;
    long late = ms;
    for (long span = 1000; schedule.next(early) > ms; span *= 2) {
      if (early <= 0) {
        return 0;
      }
      late = early;
      early = ms - span;
    }
    // A slot up to ms follows early, and none follows late.
    while (late - early > 1000) {
      long middle = (early + late) / 2;
      if (schedule.next(middle) <= ms) {
        early = middle;
      } else {
        late = middle;
      }
    }
    return schedule.next(early);
  }

  /** None from before the ledger knew the schedule: something else may have run those, or the store has lost them. */
  long oldestUnclaimed(Ledger ledger, long fromMs, long toMs) {
    for (long slotMs = Math.max(fromMs, ledger.sinceMs) - 1; slotMs < toMs; ) {
      slotMs = schedule.next(ledger.firstUnprunedFrom(slotMs + 1) - 1);
      if (slotMs <= toMs && ledger.isFree(slotMs) && covering(ledger, slotMs) == null) {
        return slotMs;
      }
    }
    return NONE;
  }

  /** The claim that another schedule, or this one in another zone, has made for what is really the same run. Or null. */
  LedgerEntry covering(Ledger ledger, long slotMs) {
    // An entry is within a midpoint if the slot's mirror image in it has not passed the neighbour.
    Long beforeMs = ledger.entries.lowerKey(slotMs);
    if (beforeMs != null && slotMs - beforeMs < DAY_MS && schedule.next(2 * beforeMs - slotMs) >= slotMs) {
      return ledger.entries.get(beforeMs);
    }
    Long afterMs = ledger.entries.higherKey(slotMs);
    return afterMs != null && afterMs - slotMs < DAY_MS && schedule.next(slotMs) >= 2 * afterMs - slotMs
        ? ledger.entries.get(afterMs) : null;
  }

  /** Returns whether it has changed the ledger, which it does unless that has these slots already. */
  boolean record(Ledger ledger, long sinceMs, long catchUpFromMs) {
    if (ledger.cron == null) {
      // A ledger from before schedules were recorded shows by its last claim that the job was already on this one.
      long lastMs = ledger.hasHadSchedule() || ledger.entries.isEmpty() ? sinceMs : ledger.entries.lastKey();
      ledger.setSchedule(schedule, lastMs < sinceMs && previous(lastMs) == lastMs ? lastMs : sinceMs);
      return true;
    }
    // Two schedules that agree on the next slots may still differ on those that would be caught up.
    long fromMs = Math.min(sinceMs, ledger.firstUnprunedFrom(Math.max(catchUpFromMs, ledger.sinceMs)));
    Schedule interval = IntervalSchedule.read(ledger.cron);
    if (schedule.cron().equals(ledger.cron) && schedule.zone().equals(ledger.zone)
        || hasSameSlots(interval == null ? schedule.parse(ledger.cron, ledger.zone) : interval, fromMs, sinceMs)) {
      return false;
    }
    ledger.setSchedule(schedule, Math.max(sinceMs, ledger.sinceMs));
    return true;
  }

  private boolean hasSameSlots(Schedule other, long fromMs, long toMs) {
    int count = 0;
    for (long ms = fromMs - 1; count < COMPARED_SLOTS && ms != NONE; ms = schedule.next(ms)) {
      if (other == null || other.next(ms) != schedule.next(ms)) {
        return false;
      }
      count += ms >= toMs ? 1 : 0;
    }
    return true;
  }
}
