"""With no agent, the store's clock is the witness: "With no agent" in spec/jobs-and-locks.md. It needs no thread."""

from ._clocks import MS, NEVER, SECOND, SYSTEM_CLOCKS, Clocks
from ._guard import lock
from ._options import LONGEST_HOLD_DOWN
from ._sentinel import SIZE_NOISE, Sentinel
from ._sql_store import Table
from ._verdict import Reason, State, Verdict

FRESH = 5 * SECOND
SETTLE = 30 * SECOND


class StoreClock:
    def __init__(self, limit: int, clocks: Clocks = SYSTEM_CLOCKS) -> None:
        self._limit, self._sentinel = limit, Sentinel(clocks)
        self._at, self._wall, _ = self._sentinel.read()
        self._store_time, self._answered_at = 0, -NEVER
        self._step, self._held_until = 0, -NEVER

    def compare(self, table: Table) -> None:
        """Reads the store's time, unless a recent reading agrees. Raises StoreError."""
        with lock:
            if abs(self._offset()) <= self._limit and self._at - self._answered_at < FRESH:
                return
            sent_at = self._at
        # A reading is dated at its answer, so a stall looks like a host that is ahead. Such a one gets a second try.
        for is_last in False, True:
            store_time = table.now_ms() * MS
            with lock:
                self._offset()
                if is_last or not 0 < self._wall - store_time - self._limit <= self._at - sent_at:
                    self._store_time, self._answered_at = store_time, self._at
                    return

    def check(self) -> Verdict:
        with lock:
            offset = self._offset()
            if abs(offset) > self._limit:
                way = "ahead of" if offset > 0 else "behind"
                why = f"it is {abs(offset) / SECOND:.3f} s {way} the store's, and max_error is {self._limit / SECOND:g}"
                return _refusal("untrusted", "witness_disagrees", why)
            if self._at < self._held_until:
                code, way = ("step_backward", "back") if self._step < 0 else ("step_forward", "forward")
                why = f"this process saw the clock step {way} {abs(self._step) / SECOND:.1f} s"
                return _refusal("settling", code, why)
        return Verdict(safe=True, state="ok", reasons=(), epoch="store", would_refuse=False)

    def _offset(self) -> int:
        """Reads the clocks. The wall clock, less the store's time carried forward."""
        before = self._at
        self._at, self._wall, jump = self._sentinel.read()
        if jump and abs(jump.step) > self._limit + SIZE_NOISE:
            until = before + min(SETTLE + max(0, -jump.step), LONGEST_HOLD_DOWN)
            self._step, self._held_until = jump.step, max(until, self._held_until)
        return self._wall - (self._store_time + self._at - self._answered_at)


def _refusal(state: State, code: str, why: str) -> Verdict:
    return Verdict(safe=False, state=state, reasons=(Reason(code, why),), epoch="store", would_refuse=True)
