"""What `once` gives, or raises."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

DeferReason = Literal["clock_unsafe", "slot_in_future", "store_unavailable", "job_running", "gate_held"]


class AlreadyClaimedError(Exception):
    """The slot has a claim. `state` is that claim's, or None if it is older than those that are kept."""

    def __init__(
        self, message: str, state: Literal["running", "succeeded", "failed", "abandoned"] | None = None
    ) -> None:
        super().__init__(message)
        self.state = state


class DeferredError(Exception):
    """The slot was not won, and may still be free. Try again."""

    def __init__(self, message: str, reason: DeferReason = "store_unavailable") -> None:
        super().__init__(message)
        self.reason = reason


class TransactionError(Exception):
    """The caller's transaction could not take the claim, or has not kept it. Roll back, and try again in a new one."""


@dataclass(frozen=True)
class Run:
    slot: datetime
    token: int
    """Higher than that of every earlier claim of this job."""
    slot_token: int
    """Rises with the slot, and then with the attempt. Fence with this."""
    attempt: int
    owner: str
    """Unique to this attempt."""
    _is_lost: Callable[[], bool] = field(repr=False, compare=False)

    @property
    def lost(self) -> bool:
        """Whether others may have taken this run for dead, or taken its gate. Long work should look, and stop."""
        return self._is_lost()
