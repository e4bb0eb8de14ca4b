"""The questions that the loop asks of its goal, in the order in which they come up."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from ralph.model.ending import Ending
from ralph.model.events import Event, Notice, StoryInfo
from ralph.model.policy import Policy
from ralph.model.story import Story, Task
from ralph.project import guardrails
from ralph.runner.branch import EventsOf
from ralph.runner.context import Run
from ralph.runner.prompt import Briefing
from ralph.verify.job import Lesson, Outcome, PassedStory

IN_USE = "This checkout is in use: edits made now cannot be told from the agent's."


class Goal(ABC):
    mode: Literal["run", "loop"]
    """For the journal."""
    title: str
    keeps_session = False
    """Whether one conversation with the agent goes on from attempt to attempt."""

    def __init__(self, run: Run) -> None:
        self.run = run

    @property
    @abstractmethod
    def policy(self) -> Policy:
        """What its work must meet in order to land."""

    @property
    @abstractmethod
    def iterations(self) -> int:
        """The limit for the run."""

    @property
    @abstractmethod
    def attempts(self) -> int | None:
        """The limit for each story, if there is one."""

    # Before the run

    @abstractmethod
    def first(self) -> Task | None:
        """What the run would begin with. Asking changes nothing."""

    @abstractmethod
    def check(self) -> list[str]:
        """Raises RalphError if the goal cannot be reached. Returns warnings about what works only in part."""

    @abstractmethod
    def stories(self) -> list[StoryInfo]:
        """Those known at the start."""

    def evidence_from_elsewhere(self) -> list[Event]:
        """What the journal has to be told of the passed stories, as it has in a clone."""
        return []

    @abstractmethod
    def opening_remarks(self, slots: int) -> list[str]:
        """What a person should know as the run starts."""

    @abstractmethod
    def noun(self, task: Task) -> str:
        """What to call this piece of work in a message."""

    def advice_on_a_red_base(self) -> str | None:
        return None

    def begin(self) -> None:  # noqa: B027
        """The run is on its branch, and about to commit the runner's files."""

    # Each attempt

    def take_added_stories(self) -> None:  # noqa: B027
        """The home workspace is free, so stories from `ralph prd add` can be committed."""

    @abstractmethod
    def next(self, busy: Collection[str]) -> Task | None:
        """What can start now, beside the stories that are `busy`."""

    @abstractmethod
    def attempt_number(self, task: Task) -> int: ...

    @abstractmethod
    def prompt(self, briefing: Briefing) -> str: ...

    def keep_green(self, task: Task, ids: Collection[str]) -> list[PassedStory]:
        """The passed stories that this one must not break: at least those with these ids."""
        return []

    def others(self, task: Task) -> list[Story]:
        """The other stories whose own checks will have to hold once this one has passed."""
        return []

    def later_stories(self, task: Task) -> list[str]:
        """For the reviewer, who must not demand their work."""
        return []

    def head_start(self, task: Task) -> str | None:
        """A commit on top of the tip, with failing tests that the task's first attempt is to find."""
        return None

    def cited_tests(self, task: Task | None = None) -> list[str]:
        """The tests that the passed stories cite, unless they are superseded, or will be by this `task`."""
        return []

    def without_evidence_of(
        self, tests: Collection[str], caveat: str
    ) -> tuple[dict[Path, bytes], list[Event]]:
        """The files and events for `Branch.chore` that take these tests out of the evidence.

        A criterion that has nothing else falls to `read`, for the reason that `caveat` gives.
        """
        return {}, []

    @abstractmethod
    def land(self, task: Task, outcome: Outcome, events_of: EventsOf) -> None:
        """Commit the verified work that the home workspace holds."""

    @abstractmethod
    def abandon(self, task: Task, outcome: Outcome, reason: str) -> None:
        """The story has been given up."""

    @abstractmethod
    def skip(self, task: Task) -> Ending | None:
        """A person has set the story aside for this run. That may be the end of it."""

    # The end

    @abstractmethod
    def conclude(self) -> Ending | None:
        """Nothing is running and nothing is next. Returns the run's end, or None if it found more to do."""

    def at_the_limit(self, ending: Ending) -> Ending:
        """The ending for a limit, with what is still missing where the stories' states do not say it."""
        return ending

    def beyond_the_budget(self, ending: Ending) -> Ending:
        """A limit has ended the loop. The goal may have been reached all the same."""
        return ending

    @abstractmethod
    def end(self) -> None:
        """The loop is over, for whatever reason."""

    def guardrails_with(self, lesson: Lesson | None) -> dict[Path, bytes]:
        """guardrails.md with the lesson that helped, to be committed. Empty if it has nothing new."""
        if lesson is None:
            return {}
        project = self.run.project
        data = guardrails.added(self.run.branch.files.read(project.guardrails_path), lesson.guardrail)
        if data is None:
            return {}
        where = project.name(project.guardrails_path)
        self.run.emit(Notice(message=f"The guardrail helped, so it is kept in {where}"))
        return {project.guardrails_path: data}
