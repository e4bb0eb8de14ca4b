"""`ralph run --dry-run`: what a run would do."""

import shlex

from ralph import agents
from ralph.commands import prompt
from ralph.model import schedule
from ralph.model.config import Config
from ralph.model.errors import RalphError
from ralph.model.story import Story
from ralph.project import feature_branch, runner_files, status
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.project.plans.formats import refuse_without_prd
from ralph.project.prd.file import Prd
from ralph.project.toolchain import Toolchain
from ralph.runner import branch_setup, checkpoint, preflight
from ralph.runner.goals.prd_checks import check_choice
from ralph.runner.options import Options
from ralph.runner.settings import check_reviewer, settings
from ralph.verify.stages.browser import NO_SERVER


def plan(project: Project, options: Options) -> dict[str, object]:
    """The object that `--dry-run --json` prints."""
    refuse_without_prd(project)
    config, prd = settings(project, options, installed=False), status.coming_prd(project)
    check_choice(prd, options.stories)
    toolchain = Toolchain.of(config, project.root)
    stories = schedule.serial_order(prd.stories)
    if options.stories:
        stories = [story for story in stories if story.id in options.stories]
    branch = feature_branch.branch_for(project, prd, prd.project)
    warnings = _obstacles(project, options, prd, stories, branch)
    warnings += filter(None, [project.prd_warning(), feature_branch.remote_is_ahead(project.git, branch)])
    if not toolchain.has_server and any(story.browser or story.wants_browser for story in stories):
        warnings.append(NO_SERVER)
    if stories:
        prompt.render(project, prd, stories[0])  # raises if a template is broken
    return {
        "version": 1,
        "type": "plan",
        "prd": project.name(project.prd_path),
        "branch": branch,
        "agent": shlex.join(agents.command_line(config.agent)),
        "checks": toolchain.commands,
        "detected": config.checks is None,
        "setup": toolchain.setup,
        "devServer": toolchain.browser.start,
        "review": config.review.when,
        "reviewer": _reviewer(config),
        "iterations": config.limits.iterations or config.limits.attempts * len(stories),
        "stories": [
            {"id": story.id, "title": story.title, "checks": story.checks, "browserSteps": len(story.browser)}
            for story in stories
        ],
        "warnings": warnings,
    }


def _reviewer(config: Config) -> str | None:
    review = config.review
    if review.when == "never":
        return None
    agent = review.agent or config.agent
    return shlex.join(agents.command_line(agent, review.read_only, may_add_tests=not review.read_only))


def _obstacles(project: Project, options: Options, prd: Prd, stories: list[Story], branch: str) -> list[str]:
    try:
        config = settings(project, options)
        warnings = check_reviewer(config, project.root, stories, installed=not options.scheduler)
        preflight.check_branch(project, branch)
        if owner := CheckoutLock(project.state_dir).owner():
            raise RalphError(f"This checkout is in use by {owner}.")
        if checkpoint.read(project.state_dir):
            return [*warnings, "The last run did not end in good order. A run first saves what it left."]
        if not options.worktree:
            branch_setup.refuse_dirty(project.git, runner_files.for_prd(project, prd))
    except RalphError as error:
        return [f"A run would not start: {error}"]
    return warnings
