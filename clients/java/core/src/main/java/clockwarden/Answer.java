package clockwarden;

import clockwarden.ClockGuard.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A whole verdict of the agent that agrees with itself. Anything else throws. A number that it lacks is infinite. */
final class Answer {
  private static final List<String> STATES = List.of("override", "settling", "untrusted", "ok", "holdover", "unknown");
  /** Only these end by waiting. Any other reason, a later agent's too, may be a wrong clock behind a hold-down. */
  private static final List<String> TIMED = List.of("step_backward", "step_forward", "resumed", "override");

  /** It is no older than this, on the sentinel's timeline. */
  final double date;
  final double lateAt;
  final boolean safe;
  final String state;
  final String epoch;
  final List<Reason> reasons = new ArrayList<>();
  final double holdoverRemainingMs;
  final double retryAfterMs;
  final double errorBoundMs;
  final double slewPpm;

  Answer(String json, double date, double lateAfterMs) {
    this((Map<?, ?>) new Json(json).whole(), date, lateAfterMs);
  }

  Answer(Map<?, ?> health, double date, double lateAfterMs) {
    this.date = date;
    lateAt = date + lateAfterMs;
    safe = (Boolean) health.get("safe");
    state = (String) health.get("state");
    epoch = (String) Objects.requireNonNull(health.get("epoch"));
    for (Object each : (List<?>) health.get("reasons")) {
      reasons.add(new Reason((String) ((Map<?, ?>) each).get("code"), (String) ((Map<?, ?>) each).get("message")));
    }
    holdoverRemainingMs = orNever(health.get("holdoverRemainingMs"));
    boolean isWrong = reasons.stream().anyMatch(reason -> !TIMED.contains(reason.code()));
    retryAfterMs = orNever(isWrong ? null : health.get("retryAfterMs"));
    Object bound = health.get("errorBoundMs");
    errorBoundMs = orNever(bound instanceof Double && (Double) bound >= 0 ? bound : null);
    slewPpm = health.get("slewPpm") instanceof Double ? (Double) health.get("slewPpm") : 0;
    boolean agrees = "override".equals(state) || safe == List.of("ok", "holdover").contains(state);
    ClockGuard.require(Double.valueOf(1).equals(health.get("version")) && STATES.contains(state) && agrees,
        "the answer is no verdict of version 1");
  }

  private static double orNever(Object ms) {
    return ms == null ? Double.POSITIVE_INFINITY : (Double) ms;
  }
}
