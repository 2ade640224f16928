"""The slot that a start belongs to, for schedulers that do not tell. `clockwarden run` takes the same."""

import re
from bisect import bisect_left
from datetime import UTC, date, datetime, time, timedelta
from time import time_ns
from zoneinfo import ZoneInfo

from ._clocks import MS, SECOND
from ._options import bad_option, unix_ms

# A host that is this far behind still agrees with the rest. So `once` always waits for a slot that is this near.
ALLOWANCE = 60 * SECOND
LONGEST_PERIOD_SECONDS = 366 * 86_400


def interval_slot(every: int | timedelta, *, now: datetime | int | None = None) -> datetime:
    """The latest multiple of `every` seconds since 1970, or the next if that is within 60 s and is the nearer."""
    seconds = every.total_seconds() if isinstance(every, timedelta) else every
    if type(seconds) not in (int, float) or not 1 <= seconds <= LONGEST_PERIOD_SECONDS or seconds % 1:
        raise bad_option("every", "whole seconds or a timedelta, from 1 s to 366 days", seconds)
    at, period = _instant(now), int(seconds) * SECOND
    return _slot_among([at - at % period, at - at % period + period], at)


def daily_slot(at: str, zone: str, *, now: datetime | int | None = None) -> datetime:
    """The latest time that it was `at` ("03:00") in `zone` ("Europe/Berlin"), or the next if that is within 60 s."""
    if not isinstance(at, str) or not re.fullmatch(r"([01]?[0-9]|2[0-3])(:[0-5][0-9]){1,2}", at):
        raise bad_option("at", 'a time of day such as "03:00"', at)
    try:
        rules = ZoneInfo(zone)
    except (KeyError, ValueError, TypeError, OSError):
        raise bad_option("zone", 'a name such as "Europe/Berlin" that the system or tzdata has', zone) from None
    instant, (hour, minute, *second) = _instant(now), map(int, at.split(":"))
    today, of_day = datetime.fromtimestamp(instant // SECOND, rules).date(), time(hour, minute, sum(second))
    return _slot_among([_on(today + timedelta(days), of_day, rules) for days in range(-2, 3)], instant)


def _instant(now: datetime | int | None) -> int:
    return time_ns() if now is None else unix_ms("now", now) * MS


def _on(day: date, of_day: time, zone: ZoneInfo) -> int:
    """A time that happens twice is its first. One that is skipped is the end of the gap."""
    by_old, by_new = (int(datetime.combine(day, of_day.replace(fold=fold), zone).timestamp()) for fold in (0, 1))
    if by_old <= by_new:
        return by_old * SECOND

    def has_new_offset(second: int) -> bool:
        return datetime.fromtimestamp(second, zone).utcoffset() == datetime.fromtimestamp(by_old, zone).utcoffset()

    return (by_new + bisect_left(range(by_new, by_old), True, key=has_new_offset)) * SECOND


def _slot_among(slots: list[int], at: int) -> datetime:
    latest, coming = max(each for each in slots if each <= at), min(each for each in slots if each > at)
    slot = coming if coming - at <= min(ALLOWANCE, (coming - latest) // 2) else latest
    return datetime.fromtimestamp(slot // SECOND, UTC)
