"""The rules of spec/guard.md. Nothing here does I/O, or is safe for two threads at once."""

import time
from calendar import timegm

from ._answer import Answer
from ._clocks import MS, NEVER, SECOND, Clocks
from ._options import LONGEST_HOLD_DOWN, Rules
from ._sentinel import SIZE_NOISE, Jump, Sentinel
from ._verdict import Interval, Reason, State, Verdict

# Only these end by waiting. Any other reason, a later agent's too, may be a wrong clock behind a hold-down.
TIMED = ("step_backward", "step_forward", "resumed", "override")
DRIFT_PPM = 100


class Judgement:
    """`read` takes the clocks' readings, and the other methods work from those."""

    def __init__(self, clocks: Clocks, rules: Rules) -> None:
        self._rules = rules
        self.sentinel = Sentinel(clocks)
        self._answer: Answer | None = None
        self._dated = self._late_at = 0
        self.failure = "the agent has not answered yet"
        self._jumps = self._jumped_by = 0
        self._hold_down: Reason | None = None
        self._jumped_at = self._held_from = self._held_until = self._replay_until = -NEVER
        self.read()
        self._trusted, self._steady, self._steady_at = self._wall, -NEVER, self.at

    @property
    def has_heard(self) -> bool:
        return self._answer is not None

    def read(self) -> int:
        self.at, self._wall, jump = self.sentinel.read()
        if jump:
            self._note(jump)
        return self.at

    def hear(self, answer: Answer, dated: int, late_at: int) -> None:
        self._answer, self._dated, self._late_at = answer, dated, late_at
        self.failure = "the agent's answer is late"
        if dated > self._jumped_at:
            self._jumped_by = 0

    def verdict(self) -> tuple[Verdict, int]:
        """With the instant until which it holds, if no answer and no jump comes."""
        safe, state, reasons, until = self._judge()
        epoch = (self._answer.epoch if self._answer else "none") + (f"/{self._jumps}" if self._jumps else "")
        return Verdict(safe or self._rules.report_only, state, reasons, epoch, not safe), until

    def interval(self) -> Interval | None:
        answer = self._answer
        if not answer or answer.error_bound is None or self.at >= self._late_at + self._rules.grace:
            return None
        drift = round((self.at - self._dated) * (DRIFT_PPM + abs(answer.slew_ppm)) / 1e6)
        doubt = answer.error_bound + drift + self._jumped_by
        wall = self._wall // MS * MS
        return Interval((wall - doubt) // MS, -(-(wall + MS + doubt) // MS))

    def steady(self, would_refuse: bool, floor: int) -> int:
        elapsed, self._steady_at = self.at - self._steady_at, self.at
        carried_on = max(self._trusted, self._steady) + elapsed
        self._trusted = min(self._wall, carried_on) if would_refuse else self._wall
        self._steady = max(self._steady + elapsed * 9 // 10, self._trusted, floor)
        return self._steady

    def _judge(self) -> tuple[bool, State, tuple[Reason, ...], int]:
        at, answer, proceeds = self.at, self._answer, self._rules.proceeds_when_unknown
        if self._hold_down and at < self._held_until:
            return False, "settling", (self._hold_down,), self._held_until
        silence = Reason("agent_unreachable", self.failure)
        # A safe answer from before a step spoke of another clock.
        if not answer or (answer.safe and self._dated < self._held_from):
            return proceeds, "unknown", (silence,), NEVER
        if at < self._late_at:
            return answer.safe or (answer.state == "unknown" and proceeds), answer.state, answer.reasons, self._late_at

        grace_end = min(self._late_at + self._rules.grace, self._dated + answer.holdover_remaining)
        if answer.safe and at < grace_end:
            return True, answer.state, (*answer.reasons, silence), grace_end
        # Losing the agent does not make a clock good that it had called bad.
        is_wrong = any(reason.code not in TIMED for reason in answer.reasons)
        bad_until = NEVER if is_wrong else self._dated + answer.retry_after
        if not answer.safe and answer.state != "unknown" and at < bad_until:
            return False, "unknown", (silence, *answer.reasons), bad_until
        return proceeds, "unknown", (silence,), NEVER

    def _note(self, jump: Jump) -> None:
        at, (step, suspended, _) = self.at, jump
        self._jumps += 1
        self._jumped_by += abs(step) + suspended
        self._jumped_at = at
        if _is_leap_second(jump, self._wall - step):
            return
        self._replay_until = max(at, max(self._replay_until, at) - step)
        if abs(step) >= self._rules.step_threshold - SIZE_NOISE:
            code, way = ("step_backward", "back") if step < 0 else ("step_forward", "forward")
            what = f"the clock step {way} {abs(step) / SECOND:.1f} s"
        elif suspended >= self._rules.step_threshold:
            code, what = "resumed", f"the host resume from {suspended / SECOND:.1f} s of suspend"
        else:
            return
        self._hold_down = Reason(code, f"this process saw {what}")
        self._held_from, self._held_until = at, min(at + LONGEST_HOLD_DOWN, self._replay_until + self._rules.settle)


def _is_leap_second(jump: Jump, unstepped_wall: int) -> bool:
    """One second, at the midnight that ends June or December in UTC. It hits every host at once, and must stop none."""
    if jump.suspended or abs(abs(jump.step) - SECOND) > 50 * MS:
        return False
    # A deleted second is skipped at 23:59:59.
    year, month, *_ = time.gmtime(unstepped_wall / SECOND + 1.1)
    midnight = timegm((year, 1 if month < 7 else 7, 1, 0, 0, 0)) * SECOND
    return unstepped_wall - jump.since_last_reading <= midnight + 2 * SECOND
