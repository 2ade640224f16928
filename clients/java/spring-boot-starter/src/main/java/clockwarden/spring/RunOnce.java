package clockwarden.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Beside Scheduled with a cron or a fixed rate: the method runs once a slot among all replicas, on a safe clock, and catches up
 * on slots that were missed. JobRun.current() gives it its slot and token. A direct call of the method is an ordinary call.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface RunOnce {
  /** The job's name, of up to 64 bytes. It has no default, since a name that followed the method's would change with it. */
  String value();

  /** How late the slots before the latest still run, such as 24h, or "latest" for none. By default clockwarden.catch-up. */
  String catchUp() default "";

  /** For work that is worthless late: only the latest slot runs, and at most this late. It does not go with catchUp. */
  String maxLate() default "";

  /** How often a slot is tried while the method throws, up to 100. Any replica may make the next attempt. */
  int attempts() default 1;

  /** The pause after the first failure. It doubles after each further one, up to an hour. */
  long backoffMs() default 30_000;

  /** Jobs with the same gate run one at a time, among all who share the store. */
  String gate() default "";

  /** The claim and the method share one transaction of Spring's, so each slot takes effect exactly once in that database. */
  boolean transaction() default false;
}
