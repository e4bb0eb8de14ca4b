"""Sorting a CLI's errors by what to do about them. Only errors come here, never what a model wrote."""

import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

FaultKind = Literal[
    "outage",  # wait, or fall back to another agent
    "login",  # a person has to log in
    "credit",  # a person has to pay
    "cap",  # a person has to raise a spending limit, or a limit that runs by the month
    "refusal",  # the CLI would not start, as with a flag that it does not know
    "overflow",  # the context is full, so a fresh agent takes over
    "budget",  # it spent what it was allowed
    "other",
]


@dataclass(frozen=True)
class AgentFault:
    """`message` is in the CLI's own words. `until` is when an outage ends, if the CLI says."""

    kind: FaultKind
    message: str
    until: float | None = None


@dataclass(frozen=True)
class _Symptoms:
    """An error is of this kind if it has one of the HTTP statuses, or matches one of the patterns."""

    kind: FaultKind
    statuses: Collection[int]
    patterns: list[str]

    def are_named_in(self, text: str) -> bool:
        return any(re.search(pattern, text, re.IGNORECASE) for pattern in self.patterns)


# The first that fits wins: a spent account may answer 429, and a wrong key 400.
_SYMPTOMS = [
    _Symptoms("refusal", [], ["(unknown|unexpected|unrecognized) (option|argument|flag)"]),
    _Symptoms(
        "overflow",
        [413],
        ["context.?(window|length|overflow|limit)", "prompt.{0,12}too.long", "token count.*exceeds"],
    ),
    _Symptoms(
        "credit",
        [402],
        [
            "insufficient.(quota|credit|balance|funds)",
            "credit balance",
            "out of credits",
            "billing_error",
            r"quota exceeded\. ",
            r"limit: 0(?!\d|\.\d)",  # the plan has no quota at all for this model
            "usage_not_included|upgrade to plus: ",
        ],
    ),
    _Symptoms(
        "cap",
        [],
        [
            "(spend(ing)?|billing|budget|credit)[ _-](hard[ _-])?(cap|limit)",
            r"monthly\b.{0,30}(limit|cap\b|quota|cycle|budget|allowance)",
            "(limit|quota).{0,30}(per|this) month",
            "specified.{0,20} usage limit|exceeded your usage (quota|limit) of",
            "increase your limits to continue|budget (has been )?exceeded",
        ],
    ),
    _Symptoms(
        "outage",
        [408, 429],
        [
            "usage limit",
            "exhausted your (daily quota|capacity)",
            "rate.?limit",
            "too many requests",
            "resource.{1,10}exhausted",
        ],
    ),
    _Symptoms(
        "login",
        [401, 403],
        ["authenticat", "unauthorized", "auth method", "api.?key", r"\blog(ged)? ?in\b", r"\bsign in\b"],
    ),
    _Symptoms(
        "outage",
        range(500, 600),
        [
            "overloaded|high demand|at capacity|server_error|service unavailable",
            "internal server error|internal error encountered|bad gateway|server had an error",
            "fetch failed|socket hang up|error sending request|other side closed|^ terminated $",
            "(stream|request|response|connection|operation).{0,12}(timed? ?out|stalled|disconnected|closed)",
            "no data received",
            "connection (error|failed|refused|reset)|(unable to|cannot) (connect|reach)",
            "network error|waiting for network",
            "ECONN|ENOTFOUND|ETIMEDOUT|EAI_AGAIN",
        ],
    ),
]
_STATUS = re.compile(r"(?:status|HTTP|API Error):? ([45]\d\d)\b", re.IGNORECASE)

_DAY = 86400
_LONGEST_OUTAGE = 8 * _DAY  # a weekly limit is the longest that is worth waiting for

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": _DAY}
# One part of a wait, such as "2 hours and " or "30s".
_AMOUNT_AND_UNIT = r"(\d{1,6}(?:\.\d+)?) ?(ms|s|m|h|d)[a-z]*[ ,]*(?:and )?"
_RESET_IN = re.compile(f"(?:try again|retry|resets?) (?:in|after) (?P<wait>(?:{_AMOUNT_AND_UNIT})+)")
_RESET_AT = re.compile(
    r"""
    try\ again\ at\x20
    (?: (?P<day>\w{3}\ \d+) \w\w,\ (?P<year>\d{4})\x20 )?  # Jan 3rd, 2030
    (?P<time>\d+:\d\d) \ ? (?P<half>[AP]M)                 # 7:30 AM
    """,
    re.IGNORECASE | re.VERBOSE,
)


def classify(
    message: str, status: float | None = None, code: str = "", until: float | None = None
) -> AgentFault:
    """`status` is the HTTP status, and `code` whatever else the CLI gives that names the error."""
    message = message[:2000]
    if not status:
        status = _stated_status(message)
    text = f"{code[:2000]} {message} "
    for symptoms in _SYMPTOMS:
        # A proxy's 5xx page may speak of keys or logins, and is an outage all the same.
        if symptoms.kind == "login" and status >= 500:
            continue
        if status in symptoms.statuses or symptoms.are_named_in(text):
            until = until or stated_reset(message, datetime.now())
            return AgentFault(_in_view_of_reset(symptoms.kind, until), message, until)
    return AgentFault("other", message)


def _in_view_of_reset(kind: FaultKind, until: float | None) -> FaultKind:
    """When a limit resets says more than what it is called.

    Claude, for one, speaks of the monthly limit on extra usage when its five-hour limit is reached.
    """
    if until is None:
        return kind
    wait = until - time.time()
    if kind == "outage" and wait > _LONGEST_OUTAGE:
        return "cap"
    if kind == "cap" and 0 < wait < _DAY:
        return "outage"
    return kind


def _stated_status(message: str) -> int:
    """The HTTP status that the message names, or 0."""
    stated = _STATUS.search(message)
    return int(stated[1]) if stated else 0


def stated_reset(message: str, now: datetime) -> float | None:
    """The time in "try again in 2 hours 5 minutes" or "try again at 7:30 AM", which is local."""
    if stated := _RESET_IN.search(message.lower()):
        parts = re.findall(_AMOUNT_AND_UNIT, stated["wait"])
        return now.timestamp() + sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
    if stated := _RESET_AT.search(message):
        try:
            return _moment(stated, now).timestamp()
        except ValueError:
            return None
    return None


def _moment(stated: re.Match[str], now: datetime) -> datetime:
    time_of_day = datetime.strptime(stated["time"] + stated["half"], "%I:%M%p").time()
    if stated["day"]:
        day = datetime.strptime(f"{stated['day']} {stated['year']}", "%b %d %Y")
        return datetime.combine(day, time_of_day)
    today = datetime.combine(now, time_of_day)
    # A time that has only just passed means now, not this time tomorrow.
    if today < now - timedelta(minutes=10):
        return today + timedelta(days=1)
    return today
