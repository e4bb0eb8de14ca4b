"""Answers requests in the server's place, as `route` steps ask."""

import json
import re
from dataclasses import dataclass
from typing import Any

from playwright.sync_api import BrowserContext, Request, Route

from ralph.verify.browser.waiting import StepFailed

_WILDCARDS = {"**": ".*", "*": "[^/]*"}


@dataclass
class _Rule:
    step: dict[str, Any]
    was_used: bool = False


class CannedAnswers:
    def __init__(self, context: BrowserContext) -> None:
        self._context = context
        self._rules: list[_Rule] = []
        self.requests: set[Request] = set()
        """Those that never reached a server."""

    def add(self, step: dict[str, Any]) -> None:
        """The latest rule that fits a request answers it."""
        rule = _Rule(step)
        self._rules.append(rule)
        self._context.route(_addresses(step["pattern"]), lambda route: self._answer(route, rule))

    def remove(self, pattern: str) -> None:
        if all(rule.step["pattern"] != pattern for rule in self._rules):
            raise StepFailed('no earlier "route" has this very pattern')
        self._context.unroute(_addresses(pattern))

    def unused(self) -> list[str]:
        return [rule.step["pattern"] for rule in self._rules if not rule.was_used]

    def _answer(self, route: Route, rule: _Rule) -> None:
        step, request = rule.step, route.request
        if step.get("method", request.method).upper() != request.method:
            route.fallback()
            return
        rule.was_used = True
        self.requests.add(request)
        if step.get("abort"):
            route.abort()
        elif "json" in step:
            body = json.dumps(step["json"])
            route.fulfill(status=step.get("status", 200), content_type="application/json", body=body)
        else:
            route.fulfill(status=step["status"], content_type="text/plain", body="")


def _addresses(pattern: str) -> re.Pattern[str]:
    """`*` stays within a part of the path, and `**` does not. The origin and the query may be left out."""
    parts = re.split(r"(\*\*|\*|\{port\}|\{[^{}]*,[^{}]*\})", pattern)
    spelled = "".join(_spelled(part) for part in parts)
    if not pattern.startswith(("*", "http://", "https://")):
        spelled = "[a-z]+://[^/]*/?" + spelled
    return re.compile(f"^{spelled}([?&].*)?$")


def _spelled(part: str) -> str:
    if part == "{port}":
        return r"\d+"
    if part.startswith("{") and part.endswith("}"):  # {png,jpg}
        return "(" + "|".join(map(re.escape, part[1:-1].split(","))) + ")"
    return _WILDCARDS.get(part) or re.escape(part)
