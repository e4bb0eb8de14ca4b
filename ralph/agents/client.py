"""Getting an answer from an agent, through outages and within a budget."""

import random
import time
from collections import Counter
from dataclasses import replace

from ralph.agents import launch
from ralph.agents.errors import AgentFault
from ralph.agents.outages import PATIENCE_IF_OPTIONAL, Outages, identity
from ralph.agents.process import Call
from ralph.agents.protocol import Request, Response
from ralph.model.budget import Budget
from ralph.model.config import AgentSettings, Limits
from ralph.model.ending import Ending, Halt, StopReason
from ralph.model.errors import RalphError
from ralph.model.events import AgentFinished, Emit, Notice, StageStarted, Waiting
from ralph.model.text import duration, listed, one_line
from ralph.model.verdict import Usage
from ralph.system.process import Shell

_LONGEST_BACKOFF = 15 * 60
LONGEST_OUTAGE = 25 * 3600.0
"""The seconds after which an agent that still fails is given up. A daily quota has reset by then."""
_UNLIMITED = Budget()
_TRIES_IF_OPTIONAL = 3
_REST_IF_OPTIONAL = 4
"""An agent that has kept an optional request waiting in vain is left alone for this many times as long."""
_TIME_TO_LAND = 120.0
"""The seconds that an optional request leaves of the time limit, so that the work can land without it."""


class Agents:
    """Starts agents in one workspace.

    `budget` is what they may spend in all. Pass `outages` to share what is known of them with other threads.
    """

    def __init__(
        self,
        shell: Shell,
        limits: Limits,
        emit: Emit,
        *,
        budget: Budget = _UNLIMITED,
        outages: Outages | None = None,
    ) -> None:
        self.shell = shell
        self._limits = limits
        self._emit = emit
        self._budget = budget
        self._outages = outages or Outages()
        self._warned_of_low_total = False
        self.spent = Usage()
        self.unaccounted: Ending | None = None
        """Set once an agent has spent an unknown amount under a limit. No other is started after that."""

    def ask(self, settings: AgentSettings, request: Request) -> Response:
        """Raises Halt if no agent can answer. An outage is waited out, and never returned.

        An `optional` request gets the trouble "unavailable" instead. Only a stop raises Halt then.
        """
        if request.optional:
            return self._ask_if_possible(settings, request)
        first_outage: float | None = None
        outages_met: Counter[str] = Counter()
        why_waiting = f"{settings.label} is unavailable"
        while True:
            self._require_budget()
            agent = self._next_available(settings, request, why_waiting)
            is_fallback = agent is not settings
            if is_fallback:
                response, fault = self._call_fallback(agent, request)
            else:
                response, fault = self._call(agent, request)

            if not fault or fault.kind in ("overflow", "other"):
                return response
            if fault.kind == "budget":
                raise Halt(_limit_reached(self._budget.used_up_by(self.spent) or "cost"))
            if fault.kind == "outage":
                why_waiting = f"{agent.label} is unavailable: {one_line(fault.message)}"
                first_outage = first_outage or time.monotonic()
                _require_hope(why_waiting, time.monotonic() - first_outage)
                self._outages.record(agent, until=self._retry_time(fault, outages_met[identity(agent)]))
                outages_met[identity(agent)] += 1
            elif is_fallback:
                self._outages.drop_fallback(agent)
                self._warn(request, f"The fallback is dropped for this run, as {_complaint(agent, fault)}.")
            elif fault.kind == "refusal" and request.session:
                self._warn(request, f"{agent.label} could not resume its session, so it starts a new one.")
                request = replace(request, session=None)
            else:
                raise Halt(Ending("agent", f"{_complaint(agent, fault)}, then run again."))

    def _ask_if_possible(self, settings: AgentSettings, request: Request) -> Response:
        """Tries the agent and its fallbacks a few times, and waits only briefly."""
        candidates = self._with_fallbacks(settings)
        why = f"{settings.label} is unavailable"
        wait_until = time.time() + min(PATIENCE_IF_OPTIONAL, self._seconds_for(request))
        outages_met: Counter[str] = Counter()
        while candidates:
            agent, until = self._soonest(candidates, request)
            if obstacle := self._why_not_affordable(agent, request):
                why = obstacle
                candidates.remove(agent)
                continue
            if until > max(wait_until, time.time()):
                break
            self._wait(until, request, why)
            if agent is not settings:
                self._warn(request, f"{why.rstrip('.')}. Falling back to {agent.label}.")

            began = time.monotonic()
            response, fault = self._call(agent, request)
            seconds = time.monotonic() - began
            if fault and fault.kind == "outage":
                why = f"{agent.label} is unavailable: {one_line(fault.message)}"
                self._rest(agent, seconds, self._retry_time(fault, outages_met[identity(agent)]))
                outages_met[identity(agent)] += 1
                if outages_met[identity(agent)] < _TRIES_IF_OPTIONAL:
                    continue
            elif fault and fault.kind == "budget":
                limit = self._budget.used_up_by(self.spent) or "cost"
                return _unavailable(f"the limit on {limit} is reached")
            elif fault and fault.kind not in ("overflow", "other"):
                why = _complaint(agent, fault)
            elif response.trouble == "idle" and response.reply is None:  # as when its service never answers
                why = response.message
                self._rest(agent, seconds, time.time())
            elif response.trouble == "timeout" and response.reply is None:
                return _unavailable(response.message)
            else:
                return response
            candidates.remove(agent)
        return _unavailable(why)

    def _rest(self, agent: AgentSettings, seconds_lost: float, until: float) -> None:
        """Keep optional requests from the agent for a while, so that not every story loses that time."""
        if seconds_lost > PATIENCE_IF_OPTIONAL:
            until = max(until, time.time() + seconds_lost * _REST_IF_OPTIONAL)
        self._outages.record(agent, until, optional=True)

    def _why_not_affordable(self, agent: AgentSettings, request: Request) -> str | None:
        if used_up := self._budget.used_up_by(self.spent):
            return f"the limit on {used_up} is reached"
        if self.unaccounted:
            return f"it is not known how much is left of the limit on {self.unaccounted.reason}"
        if self._seconds_for(request) <= 0:
            return "the limit on time is reached"
        try:
            launch.check_budget(agent.model_copy(update={"fallback": None}), self._limits)
        except RalphError as error:
            return str(error)
        return None

    def _seconds_for(self, request: Request) -> float:
        """How much of the time limit the request may use."""
        left = self._budget.seconds_left()
        return left - min(_TIME_TO_LAND, left / 4) if request.optional else left

    def _call_fallback(self, agent: AgentSettings, request: Request) -> tuple[Response, AgentFault | None]:
        """A fallback cannot take up another CLI's session, so that is kept for when the first is back."""
        response, fault = self._call(agent, replace(request, keep_session=False, session=None))
        return replace(response, session=request.session), fault

    def _call(self, agent: AgentSettings, request: Request) -> tuple[Response, AgentFault | None]:
        call = Call(agent, request, self._emit, self._budget.after(self.spent), self._limits.context_tokens)
        self._emit(StageStarted(story=request.story, stage="agent", name=request.role))
        began = time.monotonic()
        time_left = self._seconds_for(request)
        timeout = min(agent.timeout, max(time_left, 0.001))
        try:
            response = call.run(self.shell, timeout, hand_over=agent.label not in self._outages.too_old)
        finally:
            self._record(call, time.monotonic() - began)
        if flag := call.refused_hand_over:
            self._note_too_old(agent, request, flag)
            return self._call(agent, request)
        if response.trouble == "timeout" and time_left < agent.timeout:
            message = f"The time limit ran out while {agent.label} worked."
            if not request.optional:
                raise Halt(Ending("time", f"{message} Run again to go on."))
            response = replace(response, message=message)
        if not response.trouble:
            self._outages.has_answered(agent)
        return response, call.stream.fault

    def _note_too_old(self, agent: AgentSettings, request: Request, flag: str) -> None:
        if agent.label not in self._outages.too_old:
            self._outages.too_old.add(agent.label)
            risk = "so it gets its prompts on stdin, and may rewrite parts of them"
            self._warn(request, f"This {agent.label} is too old for {flag}, {risk}. Update it.")

    def _record(self, call: Call, seconds: float) -> None:
        """Count what the call spent, and tell the views that it has ended."""
        self.spent += call.usage
        self._emit(
            AgentFinished(
                story=call.request.story,
                role=call.request.role,
                agent=call.agent.label,
                seconds=seconds,
                usage=call.usage,
                denied=call.stream.denied,
                optional=call.request.optional,
            )
        )
        if call.stream.denied:
            self._warn(call.request, _denials(call))

        ending = self._ending_if_unreported(call)
        fault = call.stream.fault
        was_cut_off = fault is not None and fault.kind in ("outage", "credit", "cap", "login")
        if not was_cut_off and not call.request.optional:
            self.unaccounted = ending
        elif ending and not self._warned_of_low_total:
            self._warned_of_low_total = True
            what = f"(role: {call.request.role}) did not report its {ending.reason}"
            if was_cut_off:
                what = "was cut off before it reported its usage"
            self._warn(call.request, f"{call.agent.label} {what}, so the total may be low.")

    def _ending_if_unreported(self, call: Call) -> Ending | None:
        """How the run ends, if the call spent an unknown amount of something that has a limit."""
        resource = self._budget.missing_from(call.usage)
        if resource is None or not call.stream.worked:
            return None
        if call.usage.tokens is not None:
            fix = "Set its `prices` in ralph.toml, and its tokens will be counted instead."
        elif call.agent.command:
            keys = '"costUsd"' if resource == "cost" else '"inputTokens" and "outputTokens"'
            fix = f'Add "usage" with {keys} to its reply, or run without that limit.'
        elif call.stream.exit_by() is not None and not call.stream.fault:
            fix = "Update it, or run without that limit."
        else:
            fix = "It was cut short before it could. Run again to go on."
        who = f"{call.agent.label} (role: {call.request.role})"
        message = f"{who} did not report its {resource}, so the limit cannot be kept. {fix}"
        return Ending(resource, message, unreported=True)

    def _require_budget(self) -> None:
        if used_up := self._budget.used_up_by(self.spent):
            raise Halt(_limit_reached(used_up))
        if self.unaccounted:
            raise Halt(self.unaccounted)

    def _next_available(self, settings: AgentSettings, request: Request, why: str) -> AgentSettings:
        """The first of the agent and its fallbacks that is not out, once there is one."""
        agents = self._with_fallbacks(settings)
        while True:
            agent, until = self._soonest(agents, request)
            now = time.time()
            if until <= now:
                break
            if until - now > self._budget.seconds_left():
                wait = f"The next try, in {duration(until - now)}, would be past the time limit."
                raise Halt(Ending("time", f"{why.rstrip('.')}. {wait} Run again later."))
            self._wait(until, request, why)
        if agent is not settings:
            self._warn(request, f"{why.rstrip('.')}. Falling back to {agent.label}.")
        return agent

    def _with_fallbacks(self, settings: AgentSettings) -> list[AgentSettings]:
        _, *fallbacks = launch.with_fallbacks(settings)
        return [settings, *(agent for agent in fallbacks if not self._outages.is_dropped(agent))]

    def _soonest(self, agents: list[AgentSettings], request: Request) -> tuple[AgentSettings, float]:
        """The agent that can be tried first, and from when. Of those that are available now, the first."""
        now = time.time()
        ends = [(agent, self._outages.end_of(agent, optional=request.optional)) for agent in agents]
        return min(ends, key=lambda pair: max(now, pair[1]))

    def _wait(self, until: float, request: Request, why: str) -> None:
        if (seconds := until - time.time()) > 0:
            self._emit(Waiting(story=request.story, reason=why, until=until))
            self.shell.cancel.sleep(seconds)

    def _retry_time(self, fault: AgentFault, earlier_outages: int) -> float:
        """The time that the CLI named, or else after a wait that doubles. Jitter keeps threads apart."""
        now = time.time()
        first_wait = self._limits.backoff
        if fault.until and fault.until > now:
            return fault.until + random.uniform(0, min(first_wait, 5))
        doubled = first_wait * 2.0 ** min(earlier_outages, 30)
        longest = max(first_wait, _LONGEST_BACKOFF)
        return now + min(doubled, longest) * random.uniform(1, 1.25)

    def _warn(self, request: Request, message: str) -> None:
        self._emit(Notice(story=request.story, level="warning", message=message))


def _unavailable(why: str) -> Response:
    return Response(trouble="unavailable", message=f"{why.rstrip('.')}.")


def _require_hope(why_waiting: str, seconds_out: float) -> None:
    if seconds_out > LONGEST_OUTAGE:
        lasted = f"That has lasted for {duration(seconds_out)}"
        fix = "Check its service and your account, or choose another agent, then run again"
        raise Halt(Ending("agent", f"{why_waiting.rstrip('.')}. {lasted}. {fix}."))


def _complaint(agent: AgentSettings, fault: AgentFault) -> str:
    """What only a person can mend, and how."""
    preset = launch.preset_of(agent)
    what, fix = "would not start", "Check its settings in ralph.toml with `ralph run --dry-run`"
    if fault.kind == "login" and preset:
        what, fix = "could not log in", preset.login
    elif fault.kind == "refusal" and preset:
        fix += f", or update it with `{preset.install}`"
    elif fault.kind == "credit":
        what, fix = "is out of credit", "Add credit or choose another agent"
    elif fault.kind == "cap":
        what = "has reached a spending or monthly limit"
        fix = "Raise the limit, wait for it to reset, or choose another agent"
    return f"{agent.label} {what}: {one_line(fault.message, 600).rstrip('.')}. {fix}"


def _denials(call: Call) -> str:
    commands = listed([f"`{command}`" for command in call.stream.denied], 5)
    if call.request.read_only:
        return f"{call.agent.label} was denied {commands} (it was read-only)."
    return f"{call.agent.label} was denied {commands}. Allow them in its settings if it needs them."


def _limit_reached(reason: StopReason) -> Ending:
    return Ending(reason, f"The limit on {reason} was reached. Run again to go on, or raise --max-{reason}.")
