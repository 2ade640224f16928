"""Shows that owners live. All runs on a store share one thread, one connection and one statement."""

import os
import threading
import time
from contextlib import suppress

from ._clocks import SECOND, uptime
from ._guard import lock
from ._ledger import StoreError
from ._sql_store import SqlStore, Table

EVERY = 2 * SECOND
# Of the 60 s for which others watch. Our monotonic clock and theirs may each be slewed by a tenth.
TRUSTED = 48 * SECOND


class Heartbeat:
    """Of one owner."""

    def __init__(self, store: SqlStore, owner_id: str) -> None:
        self._store, self.owner_id = store, owner_id
        self._writer: Writer | None = None
        self._confirmed_at = 0
        self._has_row = self._is_lost = False

    def send_before_claim(self, table: Table) -> None:
        if not self._has_row or uptime() - self._confirmed_at >= EVERY:
            self._has_row, self._confirmed_at = True, uptime()
            table.send_heartbeats([self.owner_id])

    def start(self, table: Table) -> None:
        """Takes over the claim's connection, since the work may soon hold all the others of its pool."""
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
            has_row, self._has_row = self._has_row, False
        if has_row:
            with suppress(StoreError):
                table.delete_heartbeats([self.owner_id])

    def confirm(self, sent_at: int) -> None:
        if not self.is_lost():
            self._confirmed_at = sent_at

    def is_lost(self) -> bool:
        if self._has_row and uptime() - self._confirmed_at >= TRUSTED:
            self._is_lost = True
        return self._is_lost


class Writer:
    """It lasts while it has heartbeats to send, and holds a connection while any of their blocks is running."""

    def __init__(self, store: SqlStore) -> None:
        self.beating: set[Heartbeat] = set()
        self.working: set[Heartbeat] = set()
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
                if not (batch := set(self.beating)):
                    if _writers.get(self._store) is self:
                        del _writers[self._store]
                    return
            table, sent_at = self.take(), uptime()
            with suppress(StoreError):
                table.send_heartbeats([each.owner_id for each in batch])
                for each in batch:
                    each.confirm(sent_at)
                # Their own deletes may have come before our write.
                if ended := batch - self.beating:
                    table.delete_heartbeats([each.owner_id for each in ended])
            self.keep(table)


_writers: dict[SqlStore, Writer] = {}
# Kept from the garbage collector, which would close or roll back the parent's connections.
_inherited: list[Writer] = []


def _leave_to_parent() -> None:
    _inherited.extend(_writers.values())
    _writers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
