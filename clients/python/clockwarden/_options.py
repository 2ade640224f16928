"""What callers pass in. A message names the option and never shows a string, which could hold a password."""

import re
import ssl
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, TypedDict

from ._clocks import END_OF_9999_MS, SECOND, UNIX_EPOCH

LONGEST_HOLD_DOWN = 600 * SECOND
# In 1973. Anything less is a time in seconds, passed by mistake.
EARLIEST_MS = 10**11


class Options(TypedDict, total=False):
    """Durations are seconds."""

    url: str | None
    token: str | None
    ssl_context: ssl.SSLContext | None
    max_error: float | None
    when_unknown: Literal["refuse", "proceed"]
    report_only: bool
    grace: float
    settle: float
    step_threshold: float
    poll: float | None
    timeout: float


class Rules(NamedTuple):
    step_threshold: int
    settle: int
    grace: int
    proceeds_when_unknown: bool
    report_only: bool


def rules_of(options: Options) -> Rules:
    # A misspelt option would otherwise leave its default in force, unnoticed.
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(
            f"clockwarden: there is no option {min(unknown)}; there are {', '.join(Options.__annotations__)}"
        )
    when_unknown = options.get("when_unknown", "refuse")
    if when_unknown not in ("refuse", "proceed"):
        raise bad_option("when_unknown", '"refuse" or "proceed"', when_unknown)
    return Rules(
        step_threshold=duration("step_threshold", options.get("step_threshold", 0.1), 0.005),
        settle=duration("settle", options.get("settle", 30), 0, LONGEST_HOLD_DOWN // SECOND),
        grace=duration("grace", options.get("grace", 30), 0),
        proceeds_when_unknown=when_unknown == "proceed",
        report_only=flag("report_only", options.get("report_only", False)),
    )


def bad_option(name: str, expected: str, value: object) -> ValueError:
    shown = value if isinstance(value, int | float | None) else f"this {type(value).__name__}"
    return ValueError(f"clockwarden: {name} must be {expected}, not {shown}")


def duration(name: str, seconds: object, least: float, most: float = 10**9) -> int:
    if isinstance(seconds, int | float) and not isinstance(seconds, bool) and least <= seconds <= most:
        return round(seconds * SECOND)
    raise bad_option(name, f"from {least} to {most} seconds", seconds)


def unix_ms(name: str, instant: object) -> int:
    # With no zone, hosts in two zones would each have slots of their own.
    if isinstance(instant, datetime) and instant.utcoffset() is not None:
        instant = (instant - UNIX_EPOCH) // timedelta(milliseconds=1)
    if isinstance(instant, int) and EARLIEST_MS <= instant < END_OF_9999_MS:
        return instant
    raise bad_option(name, "a datetime with a time zone, or whole milliseconds since 1970", instant)


def slot_ms(slot: object) -> int:
    ms = unix_ms("slot", slot)
    if ms % 1000 or (isinstance(slot, datetime) and slot.microsecond):
        raise ValueError(
            "clockwarden: slot has a fraction of a second, as datetime.now() has, so every host would run its own;"
            " give the scheduled instant, or use interval_slot() or daily_slot()"
        )
    return ms


def short_name(name: str, value: object) -> str:
    if (
        isinstance(value, str)
        and re.fullmatch(r"[^\0-\x1f\x7f-\x9f\ud800-\udfff]+", value)
        and len(value.encode()) <= 64
    ):
        return value
    raise bad_option(name, "a name of 1 to 64 bytes, with no control characters", value)


def flag(name: str, value: object) -> bool:
    """The text "false", as from an environment variable, would count as true."""
    if isinstance(value, bool):
        return value
    raise bad_option(name, "True or False", value)
