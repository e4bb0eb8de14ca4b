"""Which agents cannot be used just now."""

from ralph.model.config import AgentSettings


class Outages:
    """Share one among several `Agents`, and all of them wait or fall back once one has met an outage."""

    def __init__(self) -> None:
        self._ends: dict[str, float] = {}
        self._dropped: set[str] = set()
        self.too_old: set[str] = set()
        """The labels of the CLIs that do not know the flag of their preset's `hand_over`."""

    def record(self, agent: AgentSettings, until: float) -> None:
        self._ends[identity(agent)] = until

    def end_of(self, agent: AgentSettings) -> float:
        """When the agent may be tried again, in seconds since the epoch. 0 if it was never out."""
        return self._ends.get(identity(agent), 0)

    def drop_fallback(self, agent: AgentSettings) -> None:
        """Never fall back to this agent again. It may still be the first choice of another role."""
        self._dropped.add(identity(agent))

    def is_dropped(self, agent: AgentSettings) -> bool:
        return identity(agent) in self._dropped


def identity(agent: AgentSettings) -> str:
    """Settings with the same program, model and arguments are out at the same times."""
    program = agent.command or [agent.label]
    return " ".join([*program, agent.model or "", *agent.args])
