"""What would keep a PRD's stories from passing, as far as can be told before any work."""

from collections.abc import Sequence

from ralph.model.errors import RalphError
from ralph.model.story import Story
from ralph.model.text import listed
from ralph.project.prd.file import Prd
from ralph.runner.context import Run
from ralph.runner.settings import check_reviewer
from ralph.verify.browser.find import find_browser
from ralph.verify.stages.browser import NO_SERVER


def check_choice(prd: Prd, ids: Sequence[str]) -> None:
    """The stories of --story."""
    for id in ids:
        story = prd.story(id)
        if story.skipped:
            raise RalphError(f"{id} is marked as skipped. Reopen it with `ralph prd reset {id}`.")
        missing = [
            other for other in story.depends_on or () if not prd.story(other).passes and other not in ids
        ]
        if missing and not story.passes:
            raise RalphError(f"{id} depends on {listed(missing)}. Add --story for each, or leave it out.")


def check_judges(run: Run, stories: list[Story]) -> list[str]:
    """Returns warnings."""
    has_judges = run.toolchain.checks or run.options.verifiers or run.config.review.when != "never"
    if not has_judges and not any(story.has_proof for story in stories):
        raise RalphError(
            "Nothing could verify a story: no check is configured or detected, and review is off. Add "
            '[checks] to ralph.toml, give the stories `checks`, or set `when = "auto"` under [review].'
        )
    return check_reviewer(run.config, run.project.root, stories, installed=not run.options.scheduler)


def check_browser(run: Run, first: Story, stories: list[Story]) -> list[str]:
    """Returns warnings."""
    has_server = run.toolchain.has_server
    with_steps = [story.id for story in stories if story.browser]
    in_prose = [story.id for story in stories if story.wants_browser and not story.browser]
    if first.browser and not has_server and not run.blank:
        raise RalphError(f"{first.id} has browser steps. {NO_SERVER}")
    if with_steps or (in_prose and has_server):
        find_browser(run.config.browser)
    warnings = []
    if with_steps and not has_server:
        warnings.append(f"{NO_SERVER} Unless a story adds one, {listed(with_steps)} will fail.")
    if in_prose and not has_server:
        fate = 'be marked "browser not verified"'
        warnings.append(f"{NO_SERVER} Unless a story adds one, {listed(in_prose)} will {fate}.")
    return warnings
