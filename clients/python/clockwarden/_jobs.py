import asyncio
import os
import random
import re
import threading
import time
from datetime import datetime
from functools import partial
from typing import Literal, NoReturn

from ._claim_rules import Request
from ._claimant import Claimant
from ._clocks import MS, SECOND, uptime
from ._guard import ClockGuard
from ._options import bad_option, duration, flag, unix_ms
from ._run import DeferredError, Run
from ._sql_store import SqlStore
from ._watch import Watch

# Timers can fire a moment early, so a slot this near is waited for even with no `wait`.
EARLY = SECOND
RETRY_SECONDS = 0.2
WATCH_SECONDS = 0.5


class Jobs:
    """Runs each scheduled instant of a job at most once, by claiming it durably first."""

    def __init__(self, store: SqlStore, clock: ClockGuard, *, keep: int = 200) -> None:
        if not isinstance(store, SqlStore):
            raise bad_option("store", "postgres_store(connect) or mysql_store(connect)", store)
        if not isinstance(clock, ClockGuard):
            raise bad_option("clock", "a ClockGuard", clock)
        if type(keep) is not int or not 1 <= keep <= 10_000:
            raise bad_option("keep", "a whole number from 1 to 10000", keep)
        self._store, self._clock, self._keep = store, clock, keep

    def once(self, job: str, slot: datetime | int, *, wait: float = 0, retry: bool = False) -> "Once":
        """For `with` or `async with`. Unless the slot is won, entering raises AlreadyClaimedError or DeferredError.

        `slot` is the instant that the run was scheduled for, and must be the same on every host. `wait` is the seconds
        to wait for a safe clock, the slot and the store. `retry` runs the slot again if it failed or was abandoned.
        """
        if (
            not isinstance(job, str)
            or not re.fullmatch(r"[^\0-\x1f\x7f-\x9f\ud800-\udfff]+", job)
            or len(job.encode()) > 64
        ):
            raise bad_option("job", "a name of 1 to 64 bytes, with no control characters", job)
        request = Request(job, unix_ms("slot", slot), flag("retry", retry), self._keep)
        return Once(self._store, self._clock, request, duration("wait", wait, 0))


class Once:
    """Python cannot skip the block of a `with`, except by raising. So a slot that was not won raises."""

    def __init__(self, store: SqlStore, clock: ClockGuard, request: Request, wait: int) -> None:
        self._clock, self._slot, self._wait = clock, request.slot_ms * MS, wait
        self._new_claimant = partial(Claimant, store, request, Watch())
        self._pid, self._first_use = os.getpid(), threading.Lock()

    def __enter__(self) -> Run:
        self._begin()
        try:
            while not isinstance(outcome := self._attempt(), Run):
                time.sleep(outcome)
                self._claimant = self._new_claimant()
            return outcome
        except BaseException:
            self._end(None)
            raise

    def __exit__(self, kind: type[BaseException] | None, _error: object, _traceback: object) -> None:
        # Not even sys.exit(0) is a success: a handler of SIGTERM calls it in the middle of the work.
        self._end("failed" if kind else "succeeded")

    async def __aenter__(self) -> Run:
        self._begin()
        try:
            while not isinstance(outcome := await asyncio.to_thread(self._attempt), Run):
                await asyncio.sleep(outcome)
                self._claimant = self._new_claimant()
            return outcome
        except BaseException:
            await self._end_async(None)
            raise

    async def __aexit__(self, kind: type[BaseException] | None, _error: object, _traceback: object) -> None:
        await self._end_async("failed" if kind else "succeeded")

    def __bool__(self) -> NoReturn:
        raise TypeError("clockwarden: `if jobs.once(...)` would claim nothing; write `with jobs.once(...):`")

    def _begin(self) -> None:
        if os.getpid() != self._pid or not self._first_use.acquire(blocking=False):
            raise RuntimeError("clockwarden: call jobs.once() again for each `with`, in the process that runs it")
        self._claimant, self._deadline = self._new_claimant(), uptime() + self._wait

    def _end(self, state: Literal["succeeded", "failed"] | None) -> None:
        # A child that the work forked may leave the block too. The claim is its parent's.
        if os.getpid() == self._pid and self._claimant.end(state):
            self._claimant.settle()

    async def _end_async(self, state: Literal["succeeded", "failed"] | None) -> None:
        if os.getpid() == self._pid and self._claimant.end(state):
            await asyncio.to_thread(self._claimant.settle)

    def _attempt(self) -> Run | float:
        """The run, or the seconds to sleep before the next attempt."""
        try:
            if run := self._claimant.claim(self._check_clock):
                return run
            self._end(None)
            return WATCH_SECONDS
        except DeferredError as deferral:
            self._end(None)
            left, early_by = self._deadline - uptime(), max(0, self._slot - time.time_ns())
            if deferral.reason == "slot_in_future" and early_by <= max(EARLY, left):
                return min(early_by / SECOND, RETRY_SECONDS)
            if deferral.reason != "slot_in_future" and left > 0:
                return min(left / SECOND, RETRY_SECONDS * random.uniform(0.5, 1))
            # A slot that another host has run needs no safe clock here, and has not been missed.
            if deferral.reason == "clock_unsafe":
                self._claimant.raise_if_claimed()
            raise

    def _check_clock(self) -> None:
        # In this order, a step between the two readings is refused. In the other it would pass for the slot's arrival.
        is_early, verdict = time.time_ns() < self._slot, self._clock.check()
        if not verdict.safe:
            raise DeferredError(f"{self._claimant.name}: {verdict}", "clock_unsafe")
        if is_early:
            raise DeferredError(f"{self._claimant.name}: the clock has not reached it", "slot_in_future")
