"""Says whether a program may trust this host's clock, and runs each slot of a job once."""

from ._guard import ClockGuard, ClockUnsafeError
from ._jobs import Jobs
from ._run import AlreadyClaimedError, DeferredError, Run, TransactionError
from ._slots import daily_slot, interval_slot
from ._sql_store import SqlStore, mysql_store, postgres_store
from ._verdict import Interval, Reason, State, Verdict

__all__ = [
    "AlreadyClaimedError",
    "ClockGuard",
    "ClockUnsafeError",
    "DeferredError",
    "Interval",
    "Jobs",
    "Reason",
    "Run",
    "SqlStore",
    "State",
    "TransactionError",
    "Verdict",
    "daily_slot",
    "interval_slot",
    "mysql_store",
    "postgres_store",
]
