"""What a guard uses of the agent's answer."""

import json
from typing import NamedTuple, get_args

from ._clocks import MS, NEVER
from ._verdict import Reason, State


class Answer(NamedTuple):
    safe: bool
    state: State
    reasons: tuple[Reason, ...]
    epoch: str
    error_bound: int | None
    slew_ppm: float = 0
    holdover_remaining: int = NEVER
    retry_after: int = NEVER


def parse_answer(text: bytes) -> Answer | None:
    """None unless it is a whole verdict that agrees with itself."""
    try:
        body = json.loads(text, parse_int=float)
        version, safe, state, epoch = body["version"], body["safe"], body["state"], body["epoch"]
        reasons = tuple(Reason(each["code"], each["message"]) for each in body["reasons"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    is_whole = (
        _number(version) == 1
        and isinstance(safe, bool)
        and state in get_args(State)
        and isinstance(body["reasons"], list)
        and all(isinstance(each, str) for each in (epoch, *(r.code for r in reasons), *(r.message for r in reasons)))
    )
    if not is_whole or (state != "override" and safe != (state in ("ok", "holdover"))):
        return None
    bound, holdover, retry = (
        _number(body.get(name)) for name in ("errorBoundMs", "holdoverRemainingMs", "retryAfterMs")
    )
    return Answer(
        safe,
        state,
        reasons,
        epoch,
        error_bound=None if bound is None or bound < 0 else round(bound * MS),
        slew_ppm=_number(body.get("slewPpm")) or 0,
        holdover_remaining=NEVER if holdover is None else round(holdover * MS),
        retry_after=NEVER if retry is None else round(retry * MS),
    )


def _number(value: object) -> float | None:
    return value if isinstance(value, float) and abs(value) < NEVER else None
