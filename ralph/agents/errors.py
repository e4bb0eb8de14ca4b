"""Sorting a CLI's errors by what to do about them. Only errors come here, never what a model wrote."""

import contextlib
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

Kind = Literal["outage", "login", "credit", "refusal", "overflow", "budget", "other"]

# The first that fits wins: a spent account may answer 429, and a wrong key 400.
_SIGNS: list[tuple[Kind, str, range | tuple[int, ...]]] = [
    ("refusal", r"(unknown|unexpected|unrecognized) (option|argument|flag)", ()),
    (
        "overflow",
        r"context.?(window|length|overflow|limit)|prompt.{0,12}too.long|token count.*exceeds",
        (413,),
    ),
    (
        "credit",
        r"insufficient.(quota|credit|balance|funds)|credit balance|out of credits|billing_error"
        r"|quota exceeded\. ",
        (402,),
    ),
    ("outage", r"usage limit|rate.?limit|too many requests|resource.{1,10}exhausted", (408, 429)),
    ("login", r"authenticat|unauthorized|auth method|api.?key|\blog(ged)? ?in\b|\bsign in\b", (401, 403)),
    (
        "outage",
        r"overloaded|high demand|at capacity|server_error"
        r"|service unavailable|fetch failed|socket hang up|stream disconnected|request timed out"
        r"|connection (error|failed|refused|reset)|(unable to|cannot) connect|error sending request"
        r"|network error|waiting for network|ECONN|ENOTFOUND|ETIMEDOUT|EAI_AGAIN",
        range(500, 600),
    ),
]
_STATUS = re.compile(r"(?:status|HTTP|API Error):? ([45]\d\d)\b", re.I)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = r"(\d{1,6}(?:\.\d+)?) ?(ms|s|m|h|d)[a-z]*[ ,]*(?:and )?"


@dataclass(frozen=True)
class Fault:
    """`message` is in the CLI's own words. `until` is when an outage ends, if the CLI says."""

    kind: Kind
    message: str
    until: float | None = None


def classify(message: str, status: float | None = None, code: str = "", until: float | None = None) -> Fault:
    """`status` is the HTTP status, and `code` whatever else the CLI gives that names the error."""
    message = message[:2000]
    if not status and (stated := _STATUS.search(message)):
        status = int(stated[1])
    for kind, words, statuses in _SIGNS:
        # A proxy's 5xx page may speak of keys or logins, and is an outage all the same.
        misleading = kind == "login" and (status or 0) >= 500
        if status in statuses or (not misleading and re.search(words, f"{code[:2000]} {message} ", re.I)):
            return Fault(kind, message, until or stated_reset(message, datetime.now()))
    return Fault("other", message)


def stated_reset(message: str, now: datetime) -> float | None:
    """The time in "try again in 2 hours 5 minutes" or "try again at 7:30 AM", which is local."""
    if spans := re.search(f"(?:try again|retry|resets?) (?:in|after) ((?:{_SPAN})+)", message.lower()):
        return now.timestamp() + sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_SPAN, spans[1]))
    at = re.search(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d) ?([AP]M)", message, re.I)
    if not at:
        return None
    with contextlib.suppress(ValueError):
        day = datetime.strptime(f"{at[1]} {at[2]}", "%b %d %Y") if at[1] else now
        reset = datetime.combine(day, datetime.strptime(at[3] + at[4], "%I:%M%p").time())
        # A time that has only just passed means now, not this time tomorrow.
        if not at[1] and reset < now - timedelta(minutes=10):
            reset += timedelta(days=1)
        return reset.timestamp()
    return None
