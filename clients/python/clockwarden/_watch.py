"""Tells dead owners from live ones by watching their heartbeats. The store's clock may be wrong, so it only labels."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from ._clocks import MS, SECOND
from ._ledger import Entry, Ledger
from ._owner import has_exited_here

DEAD_AFTER = 60 * SECOND
# An owner cannot show life while the store is down, so no more than this counts between two looks.
LONGEST_GAP = 3 * SECOND
SAME_HEARTBEAT_MS = 500
# An owner of another release may send its first heartbeat 2 s after its claim, and safe clocks differ a little.
JUST_STARTED_MS = 5000


@dataclass
class Seen:
    heartbeat_ms: float
    """The last one, or 0."""
    at: int
    silence: int = 0
    has_changed: bool = False


class Watch:
    def __init__(self) -> None:
        self._seen: dict[str, Seen] = {}

    def look(self, ledger: Ledger, heartbeats: Mapping[str, int], store_ms: int, at: int) -> Ledger:
        """Labels the unfinished entries. Those of dead owners, and no others, have `lastHeartbeatMs`."""

        def judged(entry: Entry) -> Entry:
            found_dead_ms = entry.get("lastHeartbeatMs")
            entry = {name: value for name, value in entry.items() if name != "lastHeartbeatMs"}
            if entry["durationMs"] is not None:
                return entry
            heartbeat_ms = heartbeats.get(entry["owner"]["id"], 0)
            seen = self._see(entry["owner"]["id"], heartbeat_ms, at)
            if seen.silence >= DEAD_AFTER or has_exited_here(entry["owner"]):
                return entry | {"state": "abandoned", "lastHeartbeatMs": seen.heartbeat_ms}
            if found_dead_ms is not None and not seen.has_changed and not _differs(seen.heartbeat_ms, found_dead_ms):
                return entry | {"state": "abandoned", "lastHeartbeatMs": found_dead_ms}
            if heartbeat_ms:
                is_recent = abs(store_ms - heartbeat_ms) * MS < DEAD_AFTER
            else:
                is_recent = abs(time.time() * 1000 - entry["startedAtMs"]) < JUST_STARTED_MS
            return entry | {"state": "running" if is_recent else "abandoned"}

        return ledger | {"entries": [judged(entry) for entry in ledger["entries"]]}

    def is_beating(self, entry: Entry) -> bool:
        seen = self._seen[entry["owner"]["id"]]
        return seen.has_changed and seen.silence < LONGEST_GAP

    def _see(self, owner_id: str, heartbeat_ms: int, at: int) -> Seen:
        seen = self._seen.setdefault(owner_id, Seen(heartbeat_ms, at))
        if _differs(heartbeat_ms, seen.heartbeat_ms):
            seen.heartbeat_ms, seen.silence, seen.has_changed = heartbeat_ms, 0, True
        else:
            seen.silence += min(at - seen.at, LONGEST_GAP)
        seen.at = at
        return seen


def _differs(heartbeat_ms: float, last_ms: float) -> bool:
    return heartbeat_ms != 0 and abs(heartbeat_ms - last_ms) > SAME_HEARTBEAT_MS
