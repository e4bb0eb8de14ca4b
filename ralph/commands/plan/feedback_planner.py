"""The planner, for stories that join a PRD which exists. Its reply holds only the new ones."""

from dataclasses import dataclass, field, replace
from typing import Any

from ralph.commands.plan.display import show_prd
from ralph.commands.plan.lint import lint
from ralph.commands.plan.planner import Planner
from ralph.model import schedule
from ralph.model.browser_steps import describe
from ralph.model.errors import PrdError, RalphError
from ralph.model.text import clip, one_line
from ralph.project.prd import aliases
from ralph.project.prd.aliases import Raw
from ralph.project.prd.file import Prd
from ralph.project.templates import Templates
from ralph.project.toolchain import Toolchain
from ralph.runner.github.remarks import Remark
from ralph.views.console import warn

_STORIES_BYTES = 20_000
_OF_A_STORY = (
    "id",
    "title",
    "description",
    "acceptanceCriteria",
    "notes",
    "dependsOn",
    "mayEdit",
    "supersedes",
)
_RUN_BY_RALPH = ("checks", "browser")


@dataclass(kw_only=True)
class FeedbackPlanner(Planner):
    before: Prd
    remarks: list[Remark]
    """Those of a pull request. Empty for the person's own words."""
    last_stories: Any = field(default_factory=list)
    """The new stories of the last valid draft, as they were given."""

    def revise(self, prd: Prd, comment: str) -> Prd:
        self.comments.append(comment)
        return self.draft({"userStories": self.last_stories})

    def new_stories(self, prd: Prd) -> Prd:
        """Only to be shown or linted."""
        return replace(prd, stories=prd.stories[len(self.before.stories) :])

    def show(self, prd: Prd) -> None:
        show_prd(self.new_stories(prd))
        for warning in lint(
            self.new_stories(prd), Toolchain.of_project(self.project), self.project.config.review.when
        ):
            warn(warning)

    def with_new(self, stories: Any) -> Prd:
        """The PRD with these at its end, each under an id that is free."""
        if not isinstance(stories, list) or not all(isinstance(story, dict) for story in stories):
            raise RalphError("The new stories must be a list of objects.")
        prd, new_ids = self.before, dict[str, str]()
        any_names_remarks = any("remarks" in story for story in stories)
        for given in stories:
            story = self._fields_of(given)
            wanted = str(story.pop("id", ""))
            is_free = wanted and all(other.id != wanted for other in prd.stories)
            story = {"id": wanted if is_free else prd.next_id(), **story, "madeBy": "feedback"}
            if isinstance(links := story.get("dependsOn"), list):
                story["dependsOn"] = [new_ids.get(str(id), id) for id in links]
            numbers = given.get("remarks") if any_names_remarks else range(1, len(self.remarks) + 1)
            if ids := [each.id for place, each in enumerate(self.remarks, 1) if _is_among(place, numbers)]:
                story["remarkIds"] = ids
            try:
                prd = prd.with_story(story)
            except PrdError as error:  # its place is a line that was never written
                raise RalphError(error.problem) from None
            new_ids[wanted] = story["id"]
        self.last_stories = stories
        return prd

    def _fields_of(self, given: Raw) -> Raw:
        """No command and no address is taken from a pull request's text."""
        wanted = _OF_A_STORY if self.remarks else _OF_A_STORY + _RUN_BY_RALPH
        keys = aliases.story_keys(tuple(given))
        story = {name: given[aliases.preferred(keys[name])[0]] for name in wanted if keys.get(name)}
        if not schedule.has_dependencies(self.before.stories):  # one list would change the order of all
            story.pop("dependsOn", None)
        return {
            name: value for name, value in story.items() if value not in (None, "", []) or name == "dependsOn"
        }

    def _validated(self, document: Any) -> Prd:
        if isinstance(document, dict):
            keys = aliases.keys_by_field(tuple(document), aliases.PRD_FIELDS).get("userStories")
            document = document[keys[0]] if keys else None
        return self.with_new(document)

    def _faults_of(self, prd: Prd, toolchain: Toolchain) -> list[str]:
        return super()._faults_of(self.new_stories(prd), toolchain)

    def _prompt(self, toolchain: Toolchain, last_draft: Any, faults: list[str]) -> str:
        stories = []
        for story in self.before.stories:
            stories.append(one_line(f"{story.id} {story.title} ({'done' if story.passes else 'not done'})"))
            stories += [f"  - {one_line(text, 400)}" for text in story.acceptance_criteria]
            stories += [f"  $ {one_line(check)}" for check in story.checks]
            if story.browser:
                stories.append(f"  Browser steps: {one_line('; '.join(map(describe, story.browser)), 600)}")
        preface = Templates.load(self.project.root).render(
            "feedback",
            feature=one_line(self.before.description, 1000),
            stories=clip("\n".join(stories), _STORIES_BYTES),
            next_id=self.before.next_id(),
            from_pull_request=bool(self.remarks),
        )
        return f"{preface}\n{super()._prompt(toolchain, last_draft, faults)}"


def _is_among(place: int, numbers: object) -> bool:
    return isinstance(numbers, list | range) and str(place) in map(str, numbers)
