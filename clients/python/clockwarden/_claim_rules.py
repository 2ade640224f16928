"""What a ledger answers to a request for a slot, as in spec/claim-scenarios.yaml."""

from typing import Literal, NamedTuple

from ._ledger import Entry, Ledger, attempts_in, entry_at, is_dropped, with_attempt
from ._pruning import pruned
from ._watch import Watch


class Request(NamedTuple):
    job: str
    slot_ms: int
    retry: bool
    keep: int
    in_transaction: bool


class Decision(NamedTuple):
    outcome: Literal["claimed", "already_claimed", "watching"]
    entry: Entry | None = None
    """The new claim, or the one in its way if that is still kept."""
    ledger: Ledger | None = None
    """To store."""


def decide(ledger: Ledger, watch: Watch, request: Request, owner: Entry, wall_ms: int) -> Decision:
    """`ledger` is as the watch last gave it."""
    # An attempt that was taken for dead can still succeed, and then the slot is done, whatever came of its retry.
    for each in attempts_in(ledger):
        if (each["slotMs"], each["state"]) == (request.slot_ms, "succeeded"):
            return Decision("already_claimed", each)
    last = entry_at(ledger, request.slot_ms)
    # Nothing of an attempt that was rolled back took effect.
    may_replace = request.retry or (request.in_transaction and last and last.get("result") == "rolled back")
    if is_dropped(ledger, request.slot_ms) or (last and not may_replace):
        return Decision("already_claimed", last)
    if last and last["durationMs"] is None and "lastHeartbeatMs" not in last:
        return Decision("already_claimed" if watch.is_beating(last) else "watching", last)
    entry = {
        "slotMs": request.slot_ms,
        "state": "running",
        "token": ledger["lastToken"] + 1,
        "attempt": last["attempt"] + 1 if last else 1,
        "owner": owner,
        "startedAtMs": wall_ms,
        "durationMs": None,
        "result": None,
    }
    return Decision("claimed", entry, pruned(with_attempt(ledger, entry), request.keep))
