import asyncio
import logging
import math
import os
import queue
import threading
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import suppress
from typing import Self, Unpack

from ._answer import Answer
from ._clocks import END_OF_9999_MS, MS, NEVER, SECOND, SYSTEM_CLOCKS, Clocks, uptime
from ._follower import Follower
from ._judgement import Judgement
from ._options import Options, bad_option, duration, rules_of
from ._sentinel import SMALLEST_STEP
from ._verdict import Interval, Verdict

TICK_SECONDS = 0.1
log = logging.getLogger("clockwarden")

# One lock for all guards, so that a fork can hold it. It is re-entrant for signal handlers.
lock = threading.RLock()
_running: set["ClockGuard"] = set()


class ClockUnsafeError(Exception):
    """`until_safe` ran out of time, or its guard was closed."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict)
        self.verdict = verdict


class ClockGuard:
    """Says, from memory, whether this host's clock may be trusted. It never keeps a process alive."""

    def __init__(self, **options: Unpack[Options]) -> None:
        """Does not wait for the agent, so it is `unknown` at first. Most programs want `connect`."""
        self._set_up(SYSTEM_CLOCKS, options)
        self._start()

    @classmethod
    def connect(cls, **options: Unpack[Options]) -> Self:
        """Returns after the first attempt, even when the agent is down. Durations are seconds."""
        guard = cls(**options)
        try:
            guard._follower.connected.wait()
        except BaseException:
            guard.close()
            raise
        return guard

    @classmethod
    async def connect_async(cls, **options: Unpack[Options]) -> Self:
        guard = cls(**options)
        try:
            await asyncio.to_thread(guard._follower.connected.wait)
        except BaseException:
            guard.close()
            raise
        return guard

    def check(self) -> Verdict:
        """Reads the clocks, so a step is refused at the very next call, whether or not the agent has seen it."""
        verdict, lowest, highest, until = self._cached
        if not (lowest < self._wall() - (monotonic := self._monotonic()) < highest and monotonic < until):
            verdict = self._current()
        if verdict.would_refuse:
            with lock:
                self._refusals += 1
        return verdict

    @property
    def refusals(self) -> int:
        """The calls of `check` and `until_safe` that found the clock unsafe, in report-only mode too."""
        return self._refusals

    def until_safe(self, timeout: float | None = None) -> Verdict:
        """Raises ClockUnsafeError when the time is up."""
        for pause in self._pauses(timeout):
            if isinstance(pause, Verdict):
                return pause
            time.sleep(pause)
        raise ClockUnsafeError(self._cached[0])

    async def until_safe_async(self, timeout: float | None = None) -> Verdict:
        for pause in self._pauses(timeout):
            if isinstance(pause, Verdict):
                return pause
            await asyncio.sleep(pause)
        raise ClockUnsafeError(self._cached[0])

    def now(self) -> Interval | None:
        """The bounds on true time, or None if none are known."""
        with lock:
            self._current()
            return self._judgement.interval()

    def steady_now(self, floor_ms: float = 0) -> int:
        """A Unix time in milliseconds that never goes back in this guard, and never stands still."""
        if not (isinstance(floor_ms, int | float) and 0 <= floor_ms <= END_OF_9999_MS):
            raise bad_option("floor_ms", "milliseconds since 1970, up to the year 9999", floor_ms)
        with lock:
            return self._judgement.steady(self._current().would_refuse, math.ceil(floor_ms) * MS) // MS

    def on_change(self, listener: Callable[[Verdict], object]) -> Callable[[], None]:
        """Calls it, on the guard's thread, when `would_refuse`, `state` or `epoch` changes. Returns what stops that."""
        key = object()
        with lock:
            self._listeners[key] = listener

        def stop() -> None:
            with lock:
                self._listeners.pop(key, None)

        return stop

    async def changes(self) -> AsyncGenerator[Verdict, None]:
        """The verdict as it is, and then as it changes. A slow reader gets the newest."""
        loop, changed, pid = asyncio.get_running_loop(), asyncio.Event(), os.getpid()
        # A forked child must not wake its parent's loop.
        stop = self.on_change(lambda _: os.getpid() == pid and loop.call_soon_threadsafe(changed.set))
        try:
            while True:
                yield (last := self._current())
                while not _is_change(last, self._current()):
                    await changed.wait()
                    changed.clear()
        finally:
            stop()

    def close(self) -> None:
        """Stops asking the agent. After its grace, the guard is `unknown`."""
        with lock:
            self._is_closed = True
            _running.discard(self)
            self._follower.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _warn_if_no_agent(self) -> None:
        def warn() -> None:
            self._follower.connected.wait()
            if not self._judgement.has_heard:
                ways_out = "Install the agent, or leave out the guard: Jobs(store) checks the clock against the store's"
                log.warning("Jobs has a guard with no agent: %s. %s", self._judgement.failure, ways_out)

        if self._judgement.has_heard:
            return
        if self._follower.connected.is_set():
            warn()
        else:
            threading.Thread(target=warn, name="clockwarden", daemon=True).start()

    def _set_up(self, clocks: Clocks, options: Options) -> None:
        self._judgement = Judgement(clocks, rules_of(options))
        self._follower = Follower(options, self._instant, self._hear, self._hear_nothing)
        self._wall, self._monotonic, _ = clocks
        self._listeners: dict[object, Callable[[Verdict], object]] = {}
        # Each with those who were listening when it came.
        self._changes: queue.SimpleQueue[tuple[Verdict, list[object]]] = queue.SimpleQueue()
        self._refusals = 0
        self._is_closed = False
        # A verdict, the range of wall minus monotonic time in which it holds, and the monotonic time at which it ends.
        # It is one value so that `check` needs no lock.
        self._cached = self._judgement.verdict()[0], 0, 0, 0

    def _start(self) -> None:
        with lock:
            _running.add(self)
            for work in (self._follower.run, self._tick):
                threading.Thread(target=work, name="clockwarden", daemon=True).start()

    def _tick(self) -> None:
        while not self._is_closed:
            self._current()
            with suppress(queue.Empty):
                self._tell(*self._changes.get(timeout=TICK_SECONDS))

    def _tell(self, verdict: Verdict, keys: list[object]) -> None:
        for key in keys:
            try:
                if listener := self._listeners.get(key):
                    listener(verdict)
            except Exception:
                log.exception("a listener of the clock guard failed")

    def _pauses(self, timeout: float | None) -> Iterator[float | Verdict]:
        """The seconds to sleep before each further look, and then the safe verdict, if one comes."""
        deadline = NEVER if timeout is None else uptime() + duration("timeout", timeout, 0)
        verdict = self.check()
        while not verdict.safe:
            if (left := deadline - uptime()) <= 0 or self._is_closed:
                return
            yield min(left / SECOND, TICK_SECONDS)
            verdict = self._current()
        yield verdict

    def _instant(self) -> int:
        with lock:
            self._current()
            return self._judgement.at

    def _hear(self, answer: Answer, dated: int, late_at: int) -> None:
        with lock:
            self._judgement.hear(answer, dated, late_at)
            self._judge()

    def _hear_nothing(self, why: str) -> None:
        with lock:
            self._judgement.failure = why
            self._judge()

    def _judge(self, *, has_news: bool = True) -> Verdict:
        with lock:
            judgement, sentinel, (last, lowest, _, until) = self._judgement, self._judgement.sentinel, self._cached
            monotonic, offset = judgement.read() - sentinel.suspended, sentinel.wall_offset
            if not has_news and lowest == offset - SMALLEST_STEP and monotonic < until:
                return last
            verdict, until = judgement.verdict()
            self._cached = verdict, offset - SMALLEST_STEP, offset + SMALLEST_STEP, until - sentinel.suspended
            if _is_change(last, verdict):
                self._changes.put((verdict, list(self._listeners)))
            return verdict

    def _current(self) -> Verdict:
        return self._judge(has_news=False)


def _is_change(last: Verdict, verdict: Verdict) -> bool:
    return (verdict.would_refuse, verdict.state, verdict.epoch) != (last.would_refuse, last.state, last.epoch)


def _restart_in_child() -> None:
    """A child has the verdict, but not the threads. By its first call, which may be hours away, that would be late."""
    lock.release()
    for guard in list(_running):
        guard._follower.request.leave_to_parent()
        guard._follower.connected = threading.Event()
        guard._changes = queue.SimpleQueue()
        guard._start()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=_restart_in_child)
