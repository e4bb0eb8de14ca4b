"""Which agents cannot be used just now."""

from ralph.model.config import AgentSettings

PATIENCE_IF_OPTIONAL = 120.0
"""The seconds of an outage that an optional request sits through."""


class Outages:
    """Share one among several `Agents`, and all of them wait or fall back once one has met an outage."""

    def __init__(self) -> None:
        self._ends: dict[str, float] = {}
        self._ends_if_optional: dict[str, float] = {}
        self._dropped: set[str] = set()
        self.too_old: set[str] = set()
        """The labels of the CLIs that do not know the flag of their preset's `hand_over`."""

    def record(self, agent: AgentSettings, until: float, *, optional: bool = False) -> None:
        """What an `optional` request has met makes no other kind of request wait."""
        ends = self._ends_if_optional if optional else self._ends
        ends[identity(agent)] = until

    def has_answered(self, agent: AgentSettings) -> None:
        self._ends_if_optional.pop(identity(agent), None)

    def end_of(self, agent: AgentSettings, *, optional: bool = False) -> float:
        """When the agent may be tried again, in seconds since the epoch. 0 if it was never out."""
        end = self._ends.get(identity(agent), 0)
        return max(end, self._ends_if_optional.get(identity(agent), 0)) if optional else end

    def drop_fallback(self, agent: AgentSettings) -> None:
        """Never fall back to this agent again. It may still be the first choice of another role."""
        self._dropped.add(identity(agent))

    def is_dropped(self, agent: AgentSettings) -> bool:
        return identity(agent) in self._dropped


def identity(agent: AgentSettings) -> str:
    """Settings with the same program, model and arguments are out at the same times."""
    program = agent.command or [agent.label]
    return " ".join([*program, agent.model or "", *agent.args])
