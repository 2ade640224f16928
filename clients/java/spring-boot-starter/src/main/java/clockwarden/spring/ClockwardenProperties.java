package clockwarden.spring;

import clockwarden.ClockGuard;
import java.time.Duration;
import java.util.Optional;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The properties that begin with clockwarden.
 *
 * @param clock What checks the clock: the agent on this host, or where there is none, the clock of the job store.
 * @param url The agent on this host: http://HOST:PORT, https://HOST:PORT or unix:PATH.
 * @param token The agent's bearer token.
 * @param sslBundle The SSL bundle that trusts the agent's certificate.
 * @param maxError Your own limit on the error bound, in place of the agent's. With the store's clock, on the offset (1 s).
 * @param proceedWhenUnknown For idempotent work: an unknown clock is safe, unless the agent had called it bad.
 * @param reportOnly Refuses nothing, and counts what it would have refused.
 * @param grace How long a safe answer outlasts a silent agent.
 * @param settle The hold-down after a step that this process sees, once its replay is over.
 * @param stepThreshold The smallest step that starts a hold-down.
 * @param poll Polls this often, in place of following the agent's stream.
 * @param timeout How long one request to the agent may take.
 * @param jobStore Where claims are kept: in the DataSource, through the RedissonClient, or for tests in memory, with no agent.
 * @param catchUp How late the slots before the latest still run, or "latest" for none.
 * @param keep How many of each job's newest claims are kept.
 * @param concurrency How many scheduled jobs run at once. By default (the pool's size - 1) / 2, or 4.
 */
@ConfigurationProperties("clockwarden")
record ClockwardenProperties(
    @DefaultValue("agent") Clock clock,
    String url,
    String token,
    String sslBundle,
    Duration maxError,
    boolean proceedWhenUnknown,
    boolean reportOnly,
    Duration grace,
    Duration settle,
    Duration stepThreshold,
    Duration poll,
    Duration timeout,
    // Not "store": Spring would read it from CLOCKWARDEN_STORE, which holds a URL for the commands.
    @DefaultValue("jdbc") Store jobStore,
    @DefaultValue("15m") String catchUp,
    @DefaultValue("200") int keep,
    Integer concurrency) {

  /** It is never guessed from the class path: a new dependency would move the claims, and repeat a slot. */
  enum Store { JDBC, REDISSON, MEMORY }

  enum Clock { AGENT, STORE }

  ClockGuard.Options guardOptions() {
    ClockGuard.Options options = new ClockGuard.Options().proceedWhenUnknown(proceedWhenUnknown).reportOnly(reportOnly);
    Optional.ofNullable(url).ifPresent(options::url);
    Optional.ofNullable(maxError).ifPresent(options::maxError);
    Optional.ofNullable(grace).ifPresent(options::grace);
    Optional.ofNullable(settle).ifPresent(options::settle);
    Optional.ofNullable(stepThreshold).ifPresent(options::stepThreshold);
    Optional.ofNullable(poll).ifPresent(options::poll);
    Optional.ofNullable(timeout).ifPresent(options::timeout);
    return options;
  }

  /** Without the token. */
  @Override
  public String toString() {
    return "ClockwardenProperties";
  }
}
