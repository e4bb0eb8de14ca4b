"""A task is what an agent is asked to do. A story is a task with a place in a PRD."""

import re

from ralph.model.base import Model
from ralph.model.browser_steps import Step
from ralph.model.events import StoryInfo

_IN_BROWSER = re.compile(
    r"""
    # "Verify in browser", "checked by hand with a real browser"
      \b (verif|check|test|confirm|validat) \w* \b [^.\n]{0,40}
      \b (in|with|using|via) \ (the\ |a\ )? (real\ |web\ |dev-)? browser
    # The names of the skills that other Ralph loops use
    | \b (dev|agent)-browser \b
    | \b browser\ verification \b
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Task(Model):
    """All that an attempt and its verification know of the work: a story, or one round of `ralph loop`."""

    id: str
    title: str
    description: str = ""
    acceptance_criteria: list[str] = []
    checks: list[str] = []
    may_edit: list[str] = []
    browser: list[Step] = []

    @property
    def wants_browser(self) -> bool:
        """Whether a criterion asks in prose for a look in the browser."""
        return any(_IN_BROWSER.search(criterion) for criterion in self.acceptance_criteria)

    @property
    def criteria_to_review(self) -> list[str]:
        """A task without criteria is judged by its description."""
        return self.acceptance_criteria or [self.description or self.title]

    @property
    def has_proof(self) -> bool:
        """Whether it comes with checks or browser steps of its own."""
        return bool(self.checks or self.browser)

    def as_story(self) -> "Story":
        """For people's templates and verifiers, whose `story` has every field of a story."""
        return Story(**dict(self))


class Story(Task):
    """In ralph's own spelling, whatever the file's."""

    # A new field also needs its names in project/prd/aliases.py, a line in reading.py, and one in schema.py.
    priority: float | None = None
    """Lower goes first. Stories without one go last."""
    passes: bool = False
    skipped: bool = False
    notes: str = ""
    depends_on: list[str] | None = None
    """None if the story has no dependency list at all, which differs from an empty one."""
    supersedes: list[str] = []
    made_by: str = ""
    """Unless the story was planned as a part of the feature: `audit` or `feedback`."""
    remark_ids: list[str] = []
    """The review threads and failed jobs of a pull request that it was made of."""

    @property
    def is_fix(self) -> bool:
        return self.made_by == "audit"

    def info(self) -> StoryInfo:
        return StoryInfo(
            id=self.id,
            title=self.title,
            criteria=self.acceptance_criteria,
            passes=self.passes,
            skipped=self.skipped,
            is_fix=self.is_fix,
            supersedes=self.supersedes,
        )


def in_force(stories: list[Story]) -> list[Story]:
    """The passed stories that no passed story supersedes."""
    passed = [story for story in stories if story.passes]
    superseded = {id for story in passed for id in story.supersedes}
    return [story for story in passed if story.id not in superseded]


def others_with_checks(stories: list[Story], story: Story) -> list[Story]:
    """The stories whose checks the work on this one may not weaken."""
    left_out = {story.id, *story.supersedes}
    for other in stories:
        if other.passes:
            left_out.update(other.supersedes)
    return [other for other in stories if other.checks and not other.skipped and other.id not in left_out]
