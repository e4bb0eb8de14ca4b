"""What the loop works towards: the stories of a PRD, or the task of `ralph loop`."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

from ralph.model.errors import RalphError
from ralph.model.events import Notice, StoryInfo
from ralph.model.story import Story
from ralph.project import guardrails
from ralph.runner.branch import EventsOf
from ralph.runner.context import Run
from ralph.runner.prompt import Briefing
from ralph.verify.job import Lesson, Outcome, PassedStory


class Goal(ABC):
    mode: Literal["run", "loop"]
    title: str

    def __init__(self, run: Run) -> None:
        self.run = run

    @abstractmethod
    def stories(self) -> list[StoryInfo]:
        """Those known at the start."""

    @abstractmethod
    def first(self) -> Story | None:
        """What the run would begin with. Asking changes nothing."""

    @abstractmethod
    def next(self, busy: Collection[str]) -> Story | None: ...

    @abstractmethod
    def prompt(self, briefing: Briefing) -> str: ...

    @abstractmethod
    def land(self, story: Story, outcome: Outcome, events_of: EventsOf) -> None:
        """Commit the verified work that the home workspace holds."""

    @abstractmethod
    def conclude(self) -> None:
        """Nothing is running and nothing is next. Raise Halt with the run's end, or find more to do."""

    @property
    @abstractmethod
    def iterations(self) -> int:
        """The limit on iterations."""

    @property
    def attempts(self) -> int:
        return self.run.config.limits.attempts

    @property
    def outstanding(self) -> str:
        """What is still missing, where the stories' states do not say it."""
        return ""

    def attempt_number(self, story: Story) -> int:
        return self.run.state.stories[story.id].spent + 1

    def begin(self) -> None:  # noqa: B027
        """The run is on its branch, and about to commit the runner's files."""

    def end(self) -> None:  # noqa: B027
        """The loop is over, for whatever reason."""

    @abstractmethod
    def abandon(self, story: Story, outcome: Outcome, reason: str) -> None:
        """The story has been given up."""

    @abstractmethod
    def skip(self, story: Story) -> None:
        """A person has set the story aside for this run."""

    def add(self, raw: dict[str, Any]) -> None:
        raise RalphError("this run has no PRD")

    def keep_green(self, story: Story, ids: Collection[str]) -> list[PassedStory]:
        """The passed stories that this one must not break: at least those with these ids."""
        return []

    def others(self, story: Story) -> list[Story]:
        """The other stories whose own checks will have to hold once this one has passed."""
        return []

    def with_lesson(self, lesson: Lesson | None) -> dict[Path, bytes]:
        path = self.run.project.guardrails_path
        data = guardrails.added(self.run.branch.read(path), lesson.guardrail) if lesson else None
        if data:
            self.run.emit(
                Notice(message=f"The guardrail helped, so it is kept in {self.run.project.name(path)}")
            )
        return {path: data} if data else {}
