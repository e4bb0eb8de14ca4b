"""Getting an answer from an agent, through outages and within a budget."""

import math
import random
import time
from collections import Counter
from dataclasses import replace

from ralph.agents import launch
from ralph.agents.errors import Fault
from ralph.agents.process import Call
from ralph.agents.protocol import Request, Response
from ralph.model.budget import Budget
from ralph.model.config import AgentSettings, Limits
from ralph.model.ending import Ending, Halt, StopReason
from ralph.model.events import AgentFinished, Emit, Notice, StageStarted, Waiting
from ralph.model.text import duration, listed, one_line
from ralph.model.verdict import Usage
from ralph.system.process import Shell

_LONGEST_BACKOFF = 15 * 60
_UNLIMITED = Budget()
_DROPPED = "as a fallback: "


class Agents:
    """Starts agents in one workspace.

    `budget` is what they may spend in all. `outages` says until when each agent is out; share it, and other
    threads wait or fall back too.
    """

    def __init__(
        self,
        shell: Shell,
        limits: Limits,
        emit: Emit,
        *,
        budget: Budget = _UNLIMITED,
        outages: dict[str, float] | None = None,
    ) -> None:
        self.shell, self._limits, self._emit, self._budget = shell, limits, emit, budget
        self._outages = {} if outages is None else outages
        self._undercounted = False
        self.spent = Usage()
        self.unaccounted: Ending | None = None
        """Set once an agent has spent an unknown amount under a limit. No other is started after that."""

    def ask(self, settings: AgentSettings, request: Request) -> Response:
        """Raises Halt if no agent can answer. An outage is waited out, and never returned."""
        failures: Counter[str] = Counter()
        why = ""
        while True:
            self._require_budget()
            agent = self._next_available(settings, request, why)
            own = agent is settings  # a fallback cannot take up another CLI's session
            asked = request if own else replace(request, keep_session=False, session=None)
            response, fault = self._call(agent, asked)
            if not fault or fault.kind in ("overflow", "other"):
                return response if own else replace(response, session=request.session)
            if fault.kind == "outage":
                why = f"{agent.label} is unavailable: {one_line(fault.message)}"
                self._outages[_key(agent)] = self._retry_time(fault, failures[_key(agent)])
                failures[_key(agent)] += 1
            elif fault.kind == "refusal" and asked.session:
                self._warn(request, f"{agent.label} could not resume its session, so it starts a new one.")
                request = replace(request, session=None)
            elif own or fault.kind == "budget":
                raise Halt(self._ending(agent, fault))
            else:
                self._outages[_DROPPED + _key(agent)] = math.inf
                self._warn(request, f"The fallback is dropped for this run, as {_complaint(agent, fault)}.")

    def _call(self, agent: AgentSettings, request: Request) -> tuple[Response, Fault | None]:
        call = Call(agent, request, self._emit, self._budget.after(self.spent), self._limits.context_tokens)
        self._emit(StageStarted(story=request.story, stage="agent", name=request.role))
        began, time_left = time.monotonic(), self._budget.seconds_left()
        try:
            response = call.run(self.shell, min(agent.timeout, max(time_left, 0.001)))
        finally:
            self._record(call, time.monotonic() - began)
        if response.trouble == "timeout" and time_left < agent.timeout:
            raise Halt(
                Ending("time", f"The time limit ran out while {agent.label} worked. Run again to go on.")
            )
        return response, call.stream.fault

    def _record(self, call: Call, seconds: float) -> None:
        name, request, usage, denied = call.agent.label, call.request, call.usage, call.stream.denied
        self.spent += usage
        self._emit(
            AgentFinished(
                story=request.story,
                role=request.role,
                agent=name,
                seconds=seconds,
                usage=usage,
                denied=denied,
            )
        )
        if denied:
            fix = (
                " (it was read-only)."
                if request.read_only
                else ". Allow them in its settings if it needs them."
            )
            self._warn(request, f"{name} was denied {listed([f'`{command}`' for command in denied], 5)}{fix}")
        halt = self._unaccounted(call.agent, request.role, usage) if call.stream.worked else None
        fault = call.stream.fault
        if not (fault and fault.kind in ("outage", "credit", "login")):
            self.unaccounted = halt
        elif halt and not self._undercounted:
            self._undercounted = True
            self._warn(request, f"{name} was cut off before it reported its usage, so the total may be low.")

    def _unaccounted(self, agent: AgentSettings, role: str, usage: Usage) -> Ending | None:
        reason = self._budget.missing_from(usage)
        if reason is None:
            return None
        fix = "It was cut short before it could. Run again to go on."
        if usage.tokens is not None:
            fix = "Set its `prices` in ralph.toml, and its tokens will be counted instead."
        elif agent.command:
            key = '"costUsd"' if reason == "cost" else '"inputTokens" and "outputTokens"'
            fix = f'Add "usage" with {key} to its reply, or run without that limit.'
        who = f"{agent.label} (role: {role})"
        return Ending(
            reason, f"{who} did not report its {reason}, so the limit cannot be kept. {fix}", unreported=True
        )

    def _require_budget(self) -> None:
        if used_up := self._budget.used_up_by(self.spent):
            raise Halt(_limit_reached(used_up))
        if self.unaccounted:
            raise Halt(self.unaccounted)

    def _next_available(self, settings: AgentSettings, request: Request, why: str) -> AgentSettings:
        """The first of the agent and its fallbacks that is not out, once there is one."""
        _, *fallbacks = launch.with_fallbacks(settings)
        agents = [settings, *(agent for agent in fallbacks if _DROPPED + _key(agent) not in self._outages)]
        why = why or f"{settings.label} is unavailable"
        while True:
            now = time.time()
            agent = min(agents, key=lambda agent: max(now, self._outages.get(_key(agent), 0)))
            until = self._outages.get(_key(agent), 0)
            if until <= now:
                break
            if until - now > self._budget.seconds_left():
                wait = f"The next try, in {duration(until - now)}, would be past the time limit."
                raise Halt(Ending("time", f"{why.rstrip('.')}. {wait} Run again later."))
            self._emit(Waiting(story=request.story, reason=why, until=until))
            self.shell.cancel.sleep(until - now)
        if agent is not settings:
            self._warn(request, f"{why.rstrip('.')}. Falling back to {agent.label}.")
        return agent

    def _retry_time(self, fault: Fault, failures: int) -> float:
        now, first = time.time(), self._limits.backoff
        if fault.until and fault.until > now:
            return fault.until + random.uniform(0, min(first, 5))
        wait = min(first * 2.0 ** min(failures, 30), max(first, _LONGEST_BACKOFF))
        return now + wait * random.uniform(1, 1.25)

    def _ending(self, agent: AgentSettings, fault: Fault) -> Ending:
        if fault.kind == "budget":
            return _limit_reached(self._budget.used_up_by(self.spent) or "cost")
        return Ending("agent", f"{_complaint(agent, fault)}, then run again.")

    def _warn(self, request: Request, message: str) -> None:
        self._emit(Notice(story=request.story, level="warning", message=message))


def _complaint(agent: AgentSettings, fault: Fault) -> str:
    """What only a person can mend, and how."""
    preset = launch.preset_of(agent)
    what, fix = "would not start", "Check its settings in ralph.toml with `ralph run --dry-run`"
    if fault.kind == "login" and preset:
        what, fix = "could not log in", preset.login
    elif fault.kind == "credit":
        what, fix = "is out of credit", "Add credit or choose another agent"
    return f"{agent.label} {what}: {one_line(fault.message, 600).rstrip('.')}. {fix}"


def _key(agent: AgentSettings) -> str:
    return " ".join([*(agent.command or [agent.label]), agent.model or "", *agent.args])


def _limit_reached(reason: StopReason) -> Ending:
    return Ending(reason, f"The limit on {reason} was reached. Run again to go on, or raise --max-{reason}.")
