package clockwarden.spring;

import clockwarden.Schedule;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.scheduling.support.CronExpression;

/**
 * The slots of a cron expression of Spring's. Spring names the local times. Daylight saving follows clockwarden's rule, and not
 * Spring's, which skips a daily job in spring and repeats it in autumn.
 */
public final class CronSchedule implements Schedule {
  private static final Map<String, String> NICKNAMES = Map.of("@hourly", "0 0 * * * *", "@daily", "0 0 0 * * *",
      "@midnight", "0 0 0 * * *", "@weekly", "0 0 0 * * 0", "@monthly", "0 0 0 1 * *", "@yearly", "0 0 0 1 1 *",
      "@annually", "0 0 0 1 1 *");
  private static final LocalDateTime MIDNIGHT = LocalDateTime.of(2000, 1, 1, 0, 0);
  /** 29 February falls on a given weekday once in 40 years at the least. */
  private static final int SEARCHED_DAYS = 41 * 366;

  private final String cron;
  private final String zone;
  private final CronExpression times;
  /** The month, the day and the weekday, each alone and at midnight. */
  private final List<CronExpression> dateFields;
  private final ZoneRules rules;
  /** False if it keeps its rhythm through a change of daylight saving: it runs in a repeated hour, and not in a gap. */
  private final boolean hasFixedTimes;

  /** Throws an IllegalArgumentException for an expression that Spring refuses, or that names no time or no sure day. */
  public CronSchedule(String cron, ZoneId zone) {
    String given = cron.strip();
    CronExpression.parse(given);
    // With a "?", other clients would not know whether the weekdays have Spring's numbers or Quartz's.
    this.cron = NICKNAMES.getOrDefault(given.toLowerCase(Locale.ROOT), given).replace('?', '*');
    this.zone = nameOf(zone);
    rules = zone.getRules();
    String[] fields = this.cron.split("\\s+");
    // For these Spring skips a month that ends on a Sunday, or takes a day of another month.
    if (fields[3].matches(".*((2[89]|3\\d)W|L-(2[89]|[3-9]\\d)).*")) {
      throw new IllegalArgumentException("the cron \"" + given + "\" has no sure day in a short month; write LW, or a plain day");
    }
    times = CronExpression.parse(fields[0] + " " + fields[1] + " " + fields[2] + " * * *");
    dateFields = Stream.of("* " + fields[4] + " *", fields[3] + " * *", "* * " + fields[5])
        .map(date -> CronExpression.parse("0 0 0 " + date)).toList();
    long minutes = timesInADay("0 " + fields[1] + " 0");
    long hours = timesInADay("0 0 " + fields[2]);
    hasFixedTimes = hours < 24 && !isRhythm(fields[1], minutes) && !isRhythm(fields[2], hours);
    if (nextLocal(MIDNIGHT) == null) {
      throw new IllegalArgumentException("the cron \"" + given + "\" names no time");
    }
  }

  @Override
  public String cron() {
    return cron;
  }

  @Override
  public String zone() {
    return zone;
  }

  @Override
  public long next(long afterMs) {
    Instant after = Instant.ofEpochSecond(Math.floorDiv(afterMs, 1000));
    Instant next = hasFixedTimes ? nextFixed(after) : nextInRhythm(after);
    return next == null ? Long.MAX_VALUE : next.toEpochMilli();
  }

  /** It reads Spring's form, and those of a crontab's that mean the same with a 0 before them. */
  @Override
  public Schedule parse(String otherCron, String otherZone) {
    String[] fields = otherCron.strip().split("\\s+");
    boolean isCrontab = fields.length == 5 && ("*".equals(fields[2]) || "*".equals(fields[4])) && !fields[4].contains("/");
    try {
      return new CronSchedule(isCrontab ? "0 " + otherCron : otherCron, ZoneId.of(otherZone));
    } catch (RuntimeException error) {
      return null;
    }
  }

  /** Spring is asked about each day. Its own search depends on where it begins: from Sunday the 2nd it misses 1W. */
  private LocalDateTime nextLocal(LocalDateTime after) {
    LocalDateTime first = times.next(after);
    for (int days = 0; days < SEARCHED_DAYS; days++) {
      LocalDateTime midnight = first.toLocalDate().plusDays(days).atStartOfDay();
      LocalDateTime justBefore = midnight.minusNanos(1);
      if (dateFields.stream().allMatch(field -> midnight.equals(field.next(justBefore)))) {
        return days == 0 ? first : times.next(justBefore);
      }
    }
    return null;
  }

  private static long timesInADay(String timeFields) {
    CronExpression times = CronExpression.parse(timeFields + " * * *");
    return Stream.iterate(times.next(MIDNIGHT.minusSeconds(1)), MIDNIGHT.plusDays(1)::isAfter, times::next).count();
  }

  /** Cron goes by a "*" at the start. Spring also writes that as 0/30, but 2/24 is one fixed time. */
  private static boolean isRhythm(String field, long values) {
    return field.startsWith("*") || (field.matches("\\d+/.*") && values > 1);
  }

  /** A time that happens twice is one slot, and a skipped one falls at the end of the gap. */
  private Instant nextFixed(Instant after) {
    for (LocalDateTime local = nextLocal(localAt(after, after)); local != null; local = nextLocal(local)) {
      ZoneOffsetTransition change = rules.getTransition(local);
      Instant slot = change != null && change.isGap() ? change.getInstant() : local.toInstant(rules.getOffset(local));
      if (slot.isAfter(after)) {
        return slot;
      }
    }
    return null;
  }

  private Instant nextInRhythm(Instant after) {
    Instant first = after.plusSeconds(1);
    LocalDateTime local = nextLocal(localAt(after, first));
    Instant slot = local == null ? null : local.toInstant(rules.getOffset(first));
    ZoneOffsetTransition change = rules.nextTransition(first);
    return slot == null || change == null || slot.isBefore(change.getInstant()) ? slot
        : nextInRhythm(change.getInstant().minusSeconds(1));
  }

  private LocalDateTime localAt(Instant time, Instant withOffsetOf) {
    return LocalDateTime.ofInstant(time, rules.getOffset(withOffsetOf));
  }

  /** Java's names for fixed offsets, such as GMT+08:00, are not IANA's. */
  private static String nameOf(ZoneId zone) {
    if (!(zone.normalized() instanceof ZoneOffset offset) || zone.getId().startsWith("Etc/")) {
      return zone.getId();
    }
    int hoursWest = -offset.getTotalSeconds() / 3600;
    if (offset.getTotalSeconds() % 3600 != 0 || hoursWest < -14 || hoursWest > 12) {
      throw new IllegalArgumentException("the zone " + zone + " has no IANA name; give one such as Asia/Kolkata");
    }
    return hoursWest == 0 ? "UTC" : "Etc/GMT" + (hoursWest > 0 ? "+" : "") + hoursWest;
  }
}
