"""A job's claims, as spec/jobs-and-locks.md stores them. They stay plain dicts, so that unknown fields are kept."""

import json
from operator import itemgetter
from typing import Any

Entry = dict[str, Any]
Ledger = dict[str, Any]
STATES = ("running", "succeeded", "failed", "abandoned")


class StoreError(Exception):
    """The store failed, or holds claims that cannot be read."""


def parse_ledger(text: str | bytes | None) -> Ledger:
    """A ledger that cannot be read stops the job. Starting afresh could run a slot twice."""
    if text is None:
        return {"version": 1, "lastToken": 0, "claimedThroughMs": None, "entries": []}
    try:
        ledger: Ledger = json.loads(text.encode() if isinstance(text, str) else text)
        if _is_whole(ledger["version"]) and ledger["version"] != 1:
            raise StoreError(f"the claims are of format version {ledger['version']}; upgrade clockwarden")
        if (
            _is_whole(ledger["version"], ledger["lastToken"])
            and (ledger["claimedThroughMs"] is None or _is_whole(ledger["claimedThroughMs"]))
            and isinstance(ledger["entries"], list)
            and all(map(_is_entry, attempts_in(ledger)))
            and all(_is_time(each["fromMs"], each["toMs"]) for each in ledger.get("missed") or [])
            and (not (dropped := ledger.get("dropped")) or _is_time(dropped["count"], dropped["throughMs"]))
            and (not (schedule := ledger.get("schedule")) or _is_time(schedule["sinceMs"]))
        ):
            return ledger
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    raise StoreError("the claims are damaged; restore them, or move them away to begin again")


def _is_whole(*values: object) -> bool:
    return all(type(value) is int and abs(value) < 2**53 for value in values)


def _is_time(*values: object) -> bool:
    return all(isinstance(value, int | float) and abs(value) < 2**53 for value in values)


def _is_entry(entry: Entry) -> bool:
    counts = entry["token"], entry["attempt"], entry["owner"]["pid"]
    return (
        _is_whole(entry["slotMs"], entry["startedAtMs"], *counts)
        and min(counts) > 0
        and entry["state"] in STATES
        and isinstance(entry["owner"]["id"], str)
        and isinstance(entry["durationMs"], int | float | None)
        and isinstance(entry.get("lastHeartbeatMs"), int | float | None)
    )


def attempts_in(ledger: Ledger) -> list[Entry]:
    return ledger["entries"] + (ledger.get("superseded") or [])  # type: ignore[no-any-return]


def entry_at(ledger: Ledger, slot_ms: int) -> Entry | None:
    return next((entry for entry in ledger["entries"] if entry["slotMs"] == slot_ms), None)


def attempt_of(ledger: Ledger, owner_id: str) -> Entry | None:
    return next((each for each in attempts_in(ledger) if each["owner"]["id"] == owner_id), None)


def is_dropped(ledger: Ledger, slot_ms: int) -> bool:
    return (
        slot_ms <= (ledger["claimedThroughMs"] or 0)
        and not entry_at(ledger, slot_ms)
        and not any(each["fromMs"] <= slot_ms <= each["toMs"] for each in ledger.get("missed") or [])
    )


def with_attempt(ledger: Ledger, attempt: Entry) -> Ledger:
    """Adds an attempt, or changes the one of the same owner."""
    slot_ms = attempt["slotMs"]
    missed = [
        part
        for each in ledger.get("missed") or []
        for part in (
            each | {"toMs": min(each["toMs"], slot_ms - 1)},
            each | {"fromMs": max(each["fromMs"], slot_ms + 1)},
        )
        if part["fromMs"] <= part["toMs"]
    ]
    changed = _replaced(ledger, attempt, [attempt]) | {"lastToken": max(ledger["lastToken"], attempt["token"])}
    return with_missed(changed, missed)


def without_attempt(ledger: Ledger, attempt: Entry) -> Ledger:
    """Leaves its slot as it was before, even if pruning has passed it meanwhile."""
    changed, slot_ms = _replaced(ledger, attempt, []), attempt["slotMs"]
    # A retry leaves no free slot behind, even if the attempt before it is no longer kept.
    if attempt["attempt"] == 1 and is_dropped(changed, slot_ms):
        return with_missed(changed, [*(ledger.get("missed") or []), {"fromMs": slot_ms, "toMs": slot_ms}])
    return changed


def with_missed(ledger: Ledger, ranges: list[dict[str, Any]]) -> Ledger:
    return _with_list(ledger, "missed", sorted(ranges, key=itemgetter("fromMs")))


def _replaced(ledger: Ledger, attempt: Entry, by: list[Entry]) -> Ledger:
    """The attempt with the highest token is its slot's entry."""
    slot_ms, owner_id = attempt["slotMs"], attempt["owner"]["id"]
    here = [each for each in attempts_in(ledger) if each["slotMs"] == slot_ms and each["owner"]["id"] != owner_id]
    here = sorted(here + by, key=itemgetter("token"))
    entries = [each for each in ledger["entries"] if each["slotMs"] != slot_ms] + here[-1:]
    superseded = [each for each in ledger.get("superseded") or [] if each["slotMs"] != slot_ms] + here[:-1]
    return _with_list(ledger | {"entries": sorted(entries, key=itemgetter("slotMs"))}, "superseded", superseded)


def _with_list(ledger: Ledger, name: str, items: list[dict[str, Any]]) -> Ledger:
    """An optional list is left out while it is empty."""
    return ledger | {name: items} if items else {key: value for key, value in ledger.items() if key != name}
