package clockwarden;

import clockwarden.ClockGuard.Interval;
import clockwarden.ClockGuard.Options;
import clockwarden.ClockGuard.Reason;
import clockwarden.ClockGuard.Verdict;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The verdict and the time, from the agent's answers and our own sentinel. It mirrors judgement.ts of the Node guard. */
final class Judgement {
  static final long LONGEST_HOLD_DOWN_MS = 600_000;
  private static final double NEVER = Double.POSITIVE_INFINITY;
  private static final double DRIFT_PPM = 100;

  private final Sentinel sentinel;
  private final SteadyTime steady;
  private final long stepThresholdMs;
  private final long settleMs;
  private final long graceMs;
  private final boolean proceeds;
  private final boolean reportOnly;
  private final boolean hasTimer;

  private long jumps;
  private double jumpedAt = -NEVER;
  /** The sizes of the jumps that the newest answer may not know of. */
  private double untoldJumpsMs;
  private double replayUntil = -NEVER;
  private double holdDownAt = -NEVER;
  private double holdDownUntil = -NEVER;
  private Reason holdDownReason;
  private Answer answer;
  private String failure = "the agent has not answered yet";
  private Verdict last;
  private double lastHoldsUntil = -NEVER;

  Judgement(Options options, Clocks clocks) {
    stepThresholdMs = options.stepThresholdMs;
    settleMs = options.settleMs;
    graceMs = options.graceMs;
    proceeds = options.proceedWhenUnknown;
    reportOnly = options.reportOnly;
    hasTimer = options.hasTimer;
    sentinel = new Sentinel(clocks);
    steady = new SteadyTime(sentinel.at, sentinel.wallMs);
  }

  /** The present, on the sentinel's timeline. */
  synchronized double now() {
    double lastAt = sentinel.at;
    if (sentinel.read()) {
      jumps++;
      jumpedAt = sentinel.at;
      untoldJumpsMs += Math.abs(sentinel.stepMs) + sentinel.sleptMs;
      lastHoldsUntil = -NEVER;
      if (sentinel.sleptMs > 0 || !isLeapSecond(sentinel.stepMs, sentinel.wallMs - sentinel.stepMs, sentinel.at - lastAt)) {
        holdDown(hasTimer ? sentinel.at : lastAt, sentinel.stepMs, sentinel.sleptMs);
      }
    }
    return sentinel.at;
  }

  synchronized long wallMs() {
    now();
    return (long) sentinel.wallMs;
  }

  synchronized void hear(Answer heard) {
    answer = heard;
    if (heard.date >= jumpedAt) {
      untoldJumpsMs = 0;
    }
    hearNothing("the agent's answer is late");
  }

  synchronized void hearNothing(String why) {
    failure = why;
    lastHoldsUntil = -NEVER;
  }

  synchronized Verdict verdict() {
    double at = now();
    if (at >= lastHoldsUntil) {
      last = judge(at);
    }
    return last;
  }

  synchronized Optional<Interval> interval() {
    double at = now();
    if (answer == null || answer.errorBoundMs == NEVER || at >= answer.lateAt + graceMs) {
      return Optional.empty();
    }
    double doubtMs = answer.errorBoundMs + (at - answer.date) * (DRIFT_PPM + Math.abs(answer.slewPpm)) / 1e6 + untoldJumpsMs;
    double wallMs = Math.floor(sentinel.wallMs);
    return Optional.of(new Interval((long) Math.floor(wallMs - doubtMs), (long) Math.ceil(wallMs + 1 + doubtMs)));
  }

  synchronized long steadyNow(long floorMs) {
    boolean wouldRefuse = verdict().wouldRefuse();
    return steady.read(sentinel.at, sentinel.wallMs, wouldRefuse, floorMs);
  }

  private Verdict judge(double at) {
    if (at < holdDownUntil) {
      return holding(holdDownUntil, false, "settling", List.of(holdDownReason));
    }
    List<Reason> reasons = new ArrayList<>(List.of(new Reason("agent_unreachable", failure)));
    // A safe answer from before a step spoke of another clock.
    if (answer == null || answer.safe && answer.date < holdDownAt) {
      return holding(NEVER, proceeds, "unknown", reasons);
    }
    boolean isUnknown = "unknown".equals(answer.state);
    if (at < answer.lateAt) {
      return holding(answer.lateAt, answer.safe || proceeds && isUnknown, answer.state, answer.reasons);
    }
    double graceEnd = Math.min(answer.lateAt + graceMs, answer.date + answer.holdoverRemainingMs);
    if (answer.safe && at < graceEnd) {
      reasons.addAll(0, answer.reasons);
      return holding(graceEnd, true, answer.state, reasons);
    }
    // Losing the agent does not make a clock good that it had called bad.
    if (!answer.safe && !isUnknown && at < answer.date + answer.retryAfterMs) {
      reasons.addAll(answer.reasons);
      return holding(answer.date + answer.retryAfterMs, false, "unknown", reasons);
    }
    return holding(NEVER, proceeds, "unknown", reasons);
  }

  private Verdict holding(double until, boolean safe, String state, List<Reason> reasons) {
    lastHoldsUntil = until;
    String epoch = answer == null ? "none" : answer.epoch;
    return new Verdict(safe || reportOnly, !safe, state, reasons, jumps == 0 ? epoch : epoch + "/" + jumps);
  }

  private void holdDown(double at, double stepMs, double sleptMs) {
    replayUntil = Math.max(at, Math.max(replayUntil, at) - stepMs);
    if (Math.abs(stepMs) >= stepThresholdMs - Sentinel.SIZE_NOISE_MS) {
      String message = "this process saw the clock step " + (stepMs < 0 ? "back " : "forward ") + seconds(stepMs);
      holdDownReason = new Reason(stepMs < 0 ? "step_backward" : "step_forward", message);
    } else if (sleptMs >= stepThresholdMs) {
      holdDownReason = new Reason("resumed", "this process saw the host resume from " + seconds(sleptMs) + " of suspend");
    } else {
      return;
    }
    holdDownAt = at;
    holdDownUntil = at + Math.min(LONGEST_HOLD_DOWN_MS, replayUntil - at + settleMs);
  }

  /** One second, at the midnight that ends June or December in UTC. It hits every host at once, and must stop none. */
  private static boolean isLeapSecond(double stepMs, double unsteppedWall, double sinceLastReadingMs) {
    // A deleted second is skipped at 23:59:59.
    LocalDate justAfter = LocalDate.ofInstant(Instant.ofEpochMilli((long) unsteppedWall + 1100), ZoneOffset.UTC);
    long midnight = LocalDate.of(justAfter.getYear(), justAfter.getMonthValue() < 7 ? 1 : 7, 1).toEpochDay() * 86_400_000L;
    return Math.abs(Math.abs(stepMs) - 1000) <= 50 && unsteppedWall - sinceLastReadingMs <= midnight + 2000;
  }

  static String seconds(double ms) {
    return String.format(Locale.ROOT, "%.1f s", Math.abs(ms) / 1e3);
  }
}
