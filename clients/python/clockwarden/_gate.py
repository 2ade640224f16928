"""A gate: the SQL lock of spec/jobs-and-locks.md, which `clockwarden run --gate` takes too."""

import json
import os
import socket
import time
import uuid
from contextlib import closing, suppress
from typing import Any

from ._clocks import MS, SECOND, uptime
from ._ledger import StoreError
from ._run import DeferredError
from ._sql_store import SqlStore, Table, to_json

TTL = 30 * SECOND


class Gate:
    """Of one `once`, through all its tries."""

    def __init__(self, store: SqlStore, name: str) -> None:
        self._store, self._name = store, name
        self._owner = f"{uuid.uuid4()}:{socket.gethostname()}:{os.getpid()}"
        self._own: dict[str, Any] | None = None
        self._confirmed_at = 0
        self._is_lost = False
        self._seen: tuple[int, str] | None = None
        self._seen_since = 0
        self._has_changed = False

    def take(self, table: Table, job: str) -> bool:
        """False while its holder must still be watched. One that has shown life gives a DeferredError."""
        revision, text = table.read_row("lock", self._name)
        row = self._parse(text)
        if row["owner"] not in (None, self._owner):
            if self._seen != (revision, row["owner"]):
                self._has_changed = self._seen is not None
                self._seen, self._seen_since = (revision, row["owner"]), uptime()
            if uptime() - self._seen_since < row["ttlMs"] * MS:
                if self._has_changed:
                    raise DeferredError(f"{job}: the gate {self._name} is held by {row['owner']}", "gate_held")
                return False
        # Before the write, so that one whose answer is lost is released.
        self._confirmed_at, self._is_lost = uptime(), False
        taken = {"token": row["token"] + 1, "owner": self._owner, "ttlMs": TTL // MS, "takenAtMs": time.time_ns() // MS}
        self._own = row | taken
        try:
            return table.propose("lock", self._name, revision, to_json(self._own))
        except StoreError:
            newest, text = table.read_row("lock", self._name)
            # Otherwise the error was a lost race, or the write took effect and its answer was lost.
            if newest == revision:
                raise
            return self._parse(text) == self._own

    def renew(self, table: Table, next_chance: int) -> None:
        own, sent_at = self._own, uptime()
        if own and not self.is_lost() and sent_at + next_chance - self._confirmed_at >= TTL // 3:
            is_held = table.replace("lock", self._name, to_json(own), to_json(own))
            if self._own is own and not self.is_lost():
                self._confirmed_at, self._is_lost = sent_at, not is_held

    def release(self) -> None:
        """If this fails, the gate is free after its TTL."""
        self.is_lost()
        own, self._own = self._own, None
        if own:
            with suppress(StoreError), closing(Table(self._store)) as table:
                table.replace("lock", self._name, to_json(own), to_json(own | {"owner": None}))

    def is_lost(self) -> bool:
        # Our monotonic clock and a contender's may each be slewed by a tenth.
        if self._own and uptime() - self._confirmed_at >= TTL * 8 // 10:
            self._is_lost = True
        return self._is_lost

    def _parse(self, text: str | bytes | None) -> dict[str, Any]:
        if text is None:
            return {"version": 1, "token": 0, "owner": None}
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            row: dict[str, Any] = json.loads(text)
            if row["version"] == 1 and type(row["token"]) is int and row["ttlMs"] >= 0 and "owner" in row:
                return row
        raise StoreError(f"the row of the gate {self._name} is damaged, or newer than this release")
