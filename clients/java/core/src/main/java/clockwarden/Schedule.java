package clockwarden;

import java.time.Duration;

/**
 * The slots of a job. The store records its cron and zone, from which "clockwarden jobs" must find the same slots. The
 * Spring Boot starter has one for Spring's cron expressions.
 */
public interface Schedule {
  /** A slot at each multiple of this period since 1970. It must be whole seconds. */
  static Schedule every(Duration period) {
    return new IntervalSchedule(period);
  }

  /** In a form that "clockwarden run --schedule" reads. */
  String cron();

  /** An IANA name. */
  String zone();

  /** The first slot after this time, in milliseconds since 1970: a whole second, or Long.MAX_VALUE if there is none. */
  long next(long afterMs);

  /** The cron that another client has recorded, to be compared with this one. Null if it cannot be read. */
  default Schedule parse(String cron, String zone) {
    return null;
  }
}
