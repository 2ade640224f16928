package clockwarden;

import clockwarden.spring.CronSchedule;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.ZoneId;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Answers an input of test/spec/claim-scenarios.ts, given in Base64, with the steps of a Claimant that do no I/O. */
final class ScenarioDriver {
  private ScenarioDriver() {}

  static String answer(String base64) {
    Map<?, ?> input = (Map<?, ?>) new Json(new String(Base64.getDecoder().decode(base64), StandardCharsets.UTF_8)).whole();
    ClaimRequest request = requestOf((Map<?, ?>) input.get("request"));
    long nowMs = ms((Map<?, ?>) input.get("request"), "nowMs");
    OwnerWatch watch = new OwnerWatch();
    Ledger ledger = null;
    for (Object each : (List<?>) input.get("looks")) {
      Map<?, ?> look = (Map<?, ?>) each;
      ledger = new Ledger(JsonWriter.write(input.get("ledger")));
      watch.judge(ledger, ms(look, "atMs"), 0, owner -> new JobStore.Pulse(ms(look, "storeMs"), ms(look, "heartbeatMs")));
    }
    if (request.slots != null) {
      request.slots.record(ledger, request.sinceMs, request.fromMs);
    }
    JobResult refusal = request.refusal(ledger, nowMs);
    LedgerEntry claim = refusal == null ? request.claim(ledger, "owner", nowMs) : refusal.claim;
    Map<String, Object> answer = new HashMap<>();
    answer.put("outcome", refusal == null ? "claimed"
        : refusal.outcome() == JobResult.Outcome.DEFERRED ? refusal.code() : "already_claimed");
    answer.put("slotMs", claim == null ? null : claim.slotMs);
    answer.put("ledger", new Json(ledger.text()).whole());
    return JsonWriter.write(answer);
  }

  private static ClaimRequest requestOf(Map<?, ?> request) {
    Job job = Job.named("job").keep((int) ms(request, "keep")).attempts((int) ms(request, "attempts"));
    job = request.get("maxLateMs") == null ? job : job.maxLate(Duration.ofMillis(ms(request, "maxLateMs")));
    job = (Boolean) request.get("retry") ? job.retry() : job;
    job = (Boolean) request.get("transaction") ? job.inTransaction() : job;
    if (!(request.get("schedule") instanceof Map<?, ?> window)) {
      return new ClaimRequest(job, ms(request, "slotMs"));
    }
    Slots slots = new Slots(new CronSchedule((String) window.get("cron"), ZoneId.of((String) window.get("zone"))));
    return new ClaimRequest(job, slots, ms(window, "fromMs"), ms(request, "slotMs"), ms(window, "sinceMs"), () -> false);
  }

  private static long ms(Map<?, ?> object, String field) {
    return object.get(field) == null ? 0 : Ledger.whole(object.get(field));
  }
}
