"""What a caller can ask of a run, beyond ralph.toml."""

from collections.abc import Sequence
from dataclasses import dataclass

from ralph.model.config import Config
from ralph.model.errors import RalphError
from ralph.model.policy import Tolerance
from ralph.project.config_file import overridden
from ralph.verify.environment import Verifier


@dataclass(frozen=True)
class LoopOptions:
    """What `ralph loop` works on, and what ends it."""

    file: str
    until: str | None = None
    judge: str | None = None
    promise: str | None = None
    keep_session: bool = False

    def __post_init__(self) -> None:
        for flag, value in (("--until", self.until), ("--judge", self.judge), ("--promise", self.promise)):
            if value is not None and not value.strip():
                raise RalphError(f"{flag} is empty. Give it a value, or leave it out.")


@dataclass(frozen=True)
class Options:
    agent: str | None = None
    model: str | None = None
    stories: Sequence[str] = ()
    max_iterations: int | None = None
    max_time: str | float | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    keep_going: bool = False
    allow_known_failures: bool = False
    fix_base: bool = False
    step: bool = False
    jobs: int | None = None
    worktree: bool = False
    scheduler: str | None = None
    sandbox: bool = False
    pr: bool = False
    audit: bool = False
    """Audit the feature, even if it has been audited."""
    verifiers: Sequence[Verifier] = ()
    loop: LoopOptions | None = None

    def __post_init__(self) -> None:
        if self.allow_known_failures and self.fix_base:
            raise RalphError("--allow-known-failures and --fix-base contradict each other. Give one of them.")
        if self.jobs is not None and self.jobs < 1:
            raise RalphError(f"--jobs is {self.jobs}, but must be at least 1.")

    @property
    def command(self) -> str:
        return "loop" if self.loop else "run"

    @property
    def tolerance(self) -> Tolerance:
        if self.allow_known_failures:
            return "always"
        if self.fix_base:
            return "never"
        return "if-proven"

    def over(self, config: Config) -> Config:
        """Flags beat ralph.toml."""
        flags = {
            "agent.name": self.agent,
            "agent.model": self.model,
            "limits.iterations": self.max_iterations,
            "limits.time": self.max_time,
            "limits.cost": self.max_cost,
            "limits.tokens": self.max_tokens,
            "sandbox.enabled": self.sandbox or None,
        }
        return overridden(config, flags)
