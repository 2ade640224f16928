package clockwarden.spring;

import clockwarden.ClockGuard;
import clockwarden.Jobs;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** The names and labels of the Node client's metrics, which the alerts read. */
final class ClockwardenMeters implements Jobs.RunListener {
  private static final List<String> OUTCOMES =
      List.of("succeeded", "retrying", "failed", "already_claimed", "gave_up", "lease_lost", "abandoned");

  private final MeterRegistry registry;
  private final Map<String, Set<String>> lastOutcomes = new ConcurrentHashMap<>();
  /** By the name of the gauge and that of the job. */
  private final Map<List<String>, AtomicLong> timesMs = new ConcurrentHashMap<>();

  ClockwardenMeters(MeterRegistry registry) {
    this.registry = registry;
  }

  void watch(ClockGuard clock) {
    Gauge.builder("clockwarden.guard.safe", () -> clock.peek().wouldRefuse() ? 0 : 1)
        .description("1 if this process finds the clock safe.").register(registry);
    clock.onRefusal(verdict -> Counter.builder("clockwarden.guard.refusals").description("Checks that found the clock unsafe.")
        .tags("state", verdict.state(), "enforced", String.valueOf(!verdict.safe())).register(registry).increment());
  }

  @Override
  public void started(String job, Instant at) {
    gauge("start.timestamp", "When the job last started here.", job, at.toEpochMilli()).set(at.toEpochMilli());
  }

  @Override
  public void ended(String job, Instant slot, Duration took, boolean succeeded) {
    gauge("duration", "How long its last run here took.", job, took.toMillis()).set(took.toMillis());
    if (succeeded) {
      gauge("success.timestamp", "The newest slot that has succeeded here.", job, slot.toEpochMilli())
          .accumulateAndGet(slot.toEpochMilli(), Math::max);
    }
  }

  /** It has its first value before any scrape can see it. */
  private AtomicLong gauge(String name, String description, String job, long firstMs) {
    return timesMs.computeIfAbsent(List.of(name, job), absent -> {
      AtomicLong ms = new AtomicLong(firstMs);
      Gauge.builder("clockwarden.job.last." + name, () -> ms.get() / 1e3).baseUnit("seconds").description(description)
          .tags("job_name", job).register(registry);
      return ms;
    });
  }

  void watch(Jobs jobs) {
    jobs.onRun(this);
    jobs.onOutcome((job, outcomes) -> {
      boolean isFirst = lastOutcomes.put(job, outcomes) == null;
      for (String outcome : OUTCOMES) {
        Counter.builder("clockwarden.job.outcomes").description("How calls to run a job ended.")
            .tags("job_name", job, "outcome", outcome).register(registry).increment(outcomes.contains(outcome) ? 1 : 0);
        if (isFirst) {
          // A counter that first appears at 1 shows no increase, so the alerts read this too.
          Gauge.builder("clockwarden.job.last.outcome", () -> lastOutcomes.get(job).contains(outcome) ? 1 : 0)
              .description("1 for how the last call ended, and for abandoned if it found such a claim.")
              .tags("job_name", job, "outcome", outcome).register(registry);
        }
      }
    });
  }
}
