"""Shows that owners live, and renews their gates. All runs on a store share one thread and one connection."""

import os
import threading
import time
from contextlib import suppress

from ._clocks import SECOND, uptime
from ._gate import Gate
from ._guard import lock
from ._ledger import StoreError
from ._sql_store import SqlStore, Table

EVERY = 2 * SECOND
# Of the 60 s for which others watch. Our monotonic clock and theirs may each be slewed by a tenth.
TRUSTED = 48 * SECOND
# A heartbeat that hangs must not keep a `with` from ending.
WAIT_FOR_ANSWER_SECONDS = 5


class Heartbeat:
    """Of one owner."""

    def __init__(self, store: SqlStore, owner_id: str, gate: Gate | None) -> None:
        self._store, self.owner_id, self.gate = store, owner_id, gate
        self._writer: Writer | None = None
        self._confirmed_at = 0
        self.has_row = self._is_lost = False

    def send_before_claim(self, table: Table) -> None:
        if not self.has_row or uptime() - self._confirmed_at >= EVERY:
            self.has_row, self._confirmed_at = True, uptime()
            table.send_heartbeats([self.owner_id])

    def start(self, table: Table) -> None:
        """Takes over the claim's connection, since the work may soon hold all the others of its pool."""
        if not (self.has_row or self.gate):
            table.close()
            return
        with lock:
            self._writer = _writers[self._store] = _writers.get(self._store) or Writer(self._store)
            self._writer.beating.add(self)
            self._writer.working.add(self)
        self._writer.keep(table)

    def table_for_result(self) -> Table:
        """The last run to end gets the writer's connection, so that a pool of one is enough."""
        with lock:
            if writer := self._writer:
                writer.working.discard(self)
            return writer.take() if writer and not writer.working else Table(self._store)

    def stop(self, table: Table) -> None:
        with lock:
            self.is_lost()
            if self._writer:
                self._writer.beating.discard(self)
            has_row, self.has_row = self.has_row, False
        if has_row:
            # One that is on its way could land after the delete, and the process may end before the writer sees that.
            if self._writer and self._writer.sending.acquire(timeout=WAIT_FOR_ANSWER_SECONDS):
                self._writer.sending.release()
            with suppress(StoreError):
                table.delete_heartbeats([self.owner_id])

    def confirm(self, sent_at: int) -> None:
        self.is_lost()
        self._confirmed_at = sent_at

    def is_lost(self) -> bool:
        if self.has_row and uptime() - self._confirmed_at >= TRUSTED:
            self._is_lost = True
        return self._is_lost or bool(self.gate and self.gate.is_lost())


class Writer:
    """It lasts while it has heartbeats to send, and holds a connection while any of their blocks is running."""

    def __init__(self, store: SqlStore) -> None:
        self.beating: set[Heartbeat] = set()
        self.working: set[Heartbeat] = set()
        self.sending = threading.Lock()
        self._store = store
        self._table: Table | None = None
        threading.Thread(target=self._run, name="clockwarden heartbeats", daemon=True).start()

    def take(self) -> Table:
        with lock:
            table, self._table = self._table, None
        return table or Table(self._store)

    def keep(self, table: Table) -> None:
        with lock:
            if self.working and not self._table:
                self._table = table
                return
        table.close()

    def _run(self) -> None:
        while True:
            # Without glibc, the timeout of an Event runs on the wall clock, and a rollback would silence us.
            time.sleep(EVERY / SECOND)
            with lock:
                if not self.beating:
                    if _writers.get(self._store) is self:
                        del _writers[self._store]
                    return
            table = self.take()
            with suppress(StoreError):
                self._send(table)
            for gate in [each.gate for each in self.beating.copy() if each.gate]:
                with suppress(StoreError):
                    gate.renew(table, next_chance=EVERY)
            self.keep(table)

    def _send(self, table: Table) -> None:
        # First, since a run that waits for `sending` may hold the pool's only connection.
        table.open()
        with self.sending:
            batch, sent_at = {each for each in self.beating.copy() if each.has_row}, uptime()
            if batch:
                table.send_heartbeats([each.owner_id for each in batch])
        for each in batch:
            each.confirm(sent_at)
        # They may have given up waiting for our answer.
        if ended := batch - self.beating:
            table.delete_heartbeats([each.owner_id for each in ended])


_writers: dict[SqlStore, Writer] = {}
# Kept from the garbage collector, which would close or roll back the parent's connections.
_inherited: list[Writer] = []


def _leave_to_parent() -> None:
    _inherited.extend(_writers.values())
    _writers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
