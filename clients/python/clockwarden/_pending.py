"""The writes that this process still owes to a store: results, and claims to take back."""

import atexit
import os
import threading
import time
from contextlib import suppress
from typing import Protocol

from ._clocks import SECOND, uptime
from ._guard import lock, log
from ._ledger import Ledger

RETRY_SECONDS = 0.5
WAIT_AT_EXIT = 5 * SECOND


class Write(Protocol):
    def applied_to(self, ledger: Ledger) -> Ledger: ...
    def try_again(self) -> bool: ...
    def failure(self) -> str: ...


# The next to try comes first. Each has its job's name.
_writes: dict[Write, str] = {}
_has_thread = False


def add(write: Write, job: str) -> None:
    global _has_thread  # noqa: PLW0603
    with lock:
        _writes[write] = job
        # Python 3.12 starts no thread while it shuts down. The caller's own tries must still go ahead.
        with suppress(RuntimeError):
            if not _has_thread:
                threading.Thread(target=_keep_trying, name="clockwarden pending", daemon=True).start()
                _has_thread = True


def remove(write: Write) -> None:
    with lock:
        _writes.pop(write, None)


def of_job(job: str) -> list[Write]:
    with lock:
        return [write for write, name in _writes.items() if name == job]


def _keep_trying() -> None:
    global _has_thread  # noqa: PLW0603
    has_failed = True
    while True:
        if has_failed:
            time.sleep(RETRY_SECONDS)
        with lock:
            if not (write := next(iter(_writes), None)):
                _has_thread = False
                return
            # To the back, so that one damaged job cannot hold up the others.
            _writes[write] = _writes.pop(write)
        has_failed = not write.try_again()


@atexit.register
def _wait_at_exit() -> None:
    """A script ends right after its `with`, and a short outage should not cost it the slot."""
    deadline = uptime() + WAIT_AT_EXIT
    while _writes and uptime() < deadline:
        time.sleep(0.05)
    for write in list(_writes):
        log.error("%s. The process is ending, so the slot may look abandoned", write.failure())


def _leave_to_parent() -> None:
    global _has_thread  # noqa: PLW0603
    _writes.clear()
    _has_thread = False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
