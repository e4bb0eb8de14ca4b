"""`ralph run --dry-run`: what a run would do."""

import shlex

from ralph import agents
from ralph.commands import prompt
from ralph.model import schedule
from ralph.model.errors import RalphError
from ralph.project import runner_files, status
from ralph.project.locations import Project
from ralph.project.lock import CheckoutLock
from ralph.project.toolchain import Toolchain
from ralph.runner import branch_setup, checkpoint, preflight
from ralph.runner.goals.prd_checks import check_choice
from ralph.runner.options import Options
from ralph.runner.settings import settings
from ralph.verify.stages.browser import NO_SERVER


def plan(project: Project, options: Options) -> dict[str, object]:
    """What a run would do."""
    config, prd = settings(project, options, installed=False), status.coming_prd(project)
    check_choice(prd, options.stories)
    toolchain, own = Toolchain.of(config, project.root), runner_files.for_prd(project, prd)
    stories = [
        s for s in schedule.serial_order(prd.stories) if not options.stories or s.id in options.stories
    ]
    branch, warnings = branch_setup.branch_for(project, prd, prd.project), []
    try:
        settings(project, options)
        preflight.check_branch(project, branch)
        if who := CheckoutLock(project.state_dir).owner():
            raise RalphError(f"This checkout is in use by {who}.")
        if checkpoint.read(project.state_dir):
            warnings.append("The last run did not end in good order. A run first saves what it left.")
        elif not options.worktree:
            branch_setup.refuse_dirty(project.git, own)
    except RalphError as error:
        warnings.append(f"A run would not start: {error}")
    if not toolchain.has_server and any(story.browser or story.wants_browser for story in stories):
        warnings.append(NO_SERVER)
    if stories:
        prompt.render(project, prd, stories[0])
    return {
        "version": 1,
        "type": "plan",
        "prd": project.name(project.prd_path),
        "branch": branch,
        "agent": shlex.join(agents.command_line(config.agent)),
        "checks": {name: check.run for name, check in toolchain.checks.items()},
        "detected": config.checks is None,
        "setup": toolchain.setup,
        "devServer": toolchain.browser.start,
        "review": config.review.when,
        "iterations": config.limits.iterations or config.limits.attempts * len(stories),
        "stories": [
            {"id": s.id, "title": s.title, "checks": s.checks, "browserSteps": len(s.browser)}
            for s in stories
        ],
        "warnings": warnings,
    }
