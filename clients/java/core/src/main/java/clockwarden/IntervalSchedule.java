package clockwarden;

import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A slot at each multiple of a period since 1970, so that all hosts have the same ones. */
final class IntervalSchedule implements Schedule {
  private static final Pattern FORM = Pattern.compile("\\s*@every\\s+(\\d{1,9}[dhms]){1,20}\\s*");
  private static final Pattern PART = Pattern.compile("(\\d+)([dhms])");
  private static final String UNITS = "dhms";
  private static final long[] UNIT_SECONDS = {86_400, 3600, 60, 1};

  private final long seconds;

  IntervalSchedule(Duration period) {
    seconds = period.getSeconds();
    ClockGuard.require(period.getNano() == 0 && isAllowed(seconds),
        "an interval must be whole seconds, from 1 second to 366 days, and this is " + period);
  }

  /** Null for a schedule of another form, or none. */
  static Schedule read(String text) {
    if (text == null || !FORM.matcher(text).matches()) {
      return null;
    }
    long seconds = 0;
    for (Matcher part = PART.matcher(text); part.find(); ) {
      seconds += Long.parseLong(part.group(1)) * UNIT_SECONDS[UNITS.indexOf(part.group(2))];
    }
    return isAllowed(seconds) ? new IntervalSchedule(Duration.ofSeconds(seconds)) : null;
  }

  @Override
  public String cron() {
    StringBuilder text = new StringBuilder("@every ");
    long left = seconds;
    for (int unit = 0; left > 0; left %= UNIT_SECONDS[unit++]) {
      if (left >= UNIT_SECONDS[unit]) {
        text.append(left / UNIT_SECONDS[unit]).append(UNITS.charAt(unit));
      }
    }
    return text.toString();
  }

  @Override
  public String zone() {
    return "UTC";
  }

  @Override
  public long next(long afterMs) {
    return (Math.floorDiv(afterMs, seconds * 1000) + 1) * seconds * 1000;
  }

  private static boolean isAllowed(long seconds) {
    return seconds >= 1 && seconds <= 366 * UNIT_SECONDS[0];
  }
}
