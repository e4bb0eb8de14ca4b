"""Whatever would keep a run from succeeding is found here, before an agent is paid."""

from collections.abc import Sequence

from ralph.model.errors import RalphError
from ralph.model.events import Notice
from ralph.model.story import Story
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project.locations import Project
from ralph.project.prd.file import Prd
from ralph.runner import final_checks
from ralph.runner.context import Run
from ralph.runner.goal import Goal
from ralph.runner.goals.prd import Stories
from ralph.runner.options import Options
from ralph.runner.prompt import Briefing, feedback
from ralph.system.git import branches
from ralph.verify.baseline import baseline
from ralph.verify.browser import find_browser
from ralph.verify.checks import rules
from ralph.verify.stages.browser import NO_SERVER


def check_options(
    project: Project, options: Options, prd: Prd | None, branch: str, has_terminal: bool
) -> None:
    for id in options.stories:
        if prd and not project.git.resolve(f"refs/heads/{branch}"):  # else the branch's PRD decides
            prd.story(id)
    check_branch(project, branch)
    if options.step and not has_terminal:
        raise RalphError("--step needs a terminal to ask in. Run it in one, or leave out --step.")
    if options.pr:
        from ralph.runner import github

        github.prepare(project, branch)


def check_branch(project: Project, branch: str) -> None:
    git, ref = project.git, f"refs/heads/{branch}"
    for other in git.refs("refs/heads"):
        if other.startswith(f"{ref}/") or ref.startswith(f"{other}/"):
            raise RalphError(
                f"git cannot have a branch {branch} beside {other.removeprefix('refs/heads/')}. "
                "Rename that one, or change `branchName` in the PRD."
            )
    if git.branch() != branch and branches.is_in_a_worktree(git, branch):
        raise RalphError(
            f"{branch} is checked out in another worktree. Run ralph there: see `git worktree list`."
        )


def check_choice(prd: Prd, ids: Sequence[str]) -> None:
    for story in map(prd.story, ids):
        if story.skipped:
            raise RalphError(f"{story.id} is marked as skipped. Reopen it with `ralph prd reset {story.id}`.")
        missing = [id for id in story.depends_on or () if not prd.story(id).passes and id not in ids]
        if missing and not story.passes:
            raise RalphError(
                f"{story.id} depends on {listed(missing)}. Add --story for each, or leave it out."
            )


def check_run(run: Run, goal: Goal) -> list[str]:
    """Returns warnings about what will work only in part."""
    if isinstance(goal, Stories):
        check_choice(goal.prd, run.options.stories)
        final_checks.kept_steps(run.branch.read(run.project.steps_path))
    first = goal.first()
    run.branch.try_committing(first)
    if first is None:
        return []
    goal.prompt(Briefing(first, run.config, run.toolchain, run.own))
    run.templates.compile_all()
    if not isinstance(goal, Stories):
        unchecked = "No checks are configured or detected, so only the guards judge each iteration."
        return [] if run.toolchain.checks else [unchecked]
    stories = goal.open_stories()
    has_judges = run.toolchain.checks or run.options.verifiers or run.config.review.when != "never"
    if not has_judges and not any(story.has_proof for story in stories):
        raise RalphError(
            "Nothing could verify a story: no check is configured or detected, and review is off. Add "
            '[checks] to ralph.toml, give the stories `checks`, or set `when = "auto"` under [review].'
        )
    return _check_browser(run, first, stories)


def _check_browser(run: Run, first: Story, stories: list[Story]) -> list[str]:
    with_steps = [story.id for story in stories if story.browser]
    in_prose = [story.id for story in stories if story.wants_browser and not story.browser]
    if first.browser and not run.toolchain.has_server and not run.blank:
        raise RalphError(f"{first.id} has browser steps. {NO_SERVER}")
    if with_steps or (in_prose and run.toolchain.has_server):
        find_browser(run.config.browser)
    fates = [(with_steps, "fail"), (in_prose, 'be marked "browser not verified"')]
    return [
        f"{NO_SERVER} Unless a story adds one, {listed(ids)} will {fate}."
        for ids, fate in fates
        if ids and not run.toolchain.has_server
    ]


def check_base(run: Run, goal: Goal) -> None:
    """A red base is announced. If nothing could then prove the first story, spend nothing without asking."""
    first, task = goal.first(), run.options.task
    if first is None or run.blank or not (red := _failing_on_the_base(run, first)):
        return
    names = listed([f"{verdict.name} ({verdict.summary})" for verdict in red])
    run.emit(Notice(level="warning", message=f"The base is red: these checks fail before any work: {names}"))
    if run.tolerance == "if-proven" and task and task.until:
        hint = "Work is committed once they pass. With --allow-known-failures, partial progress is too."
        run.emit(Notice(message=hint))
    if run.tolerance != "if-proven" or first.has_proof:
        return
    text = (
        f"The checks fail before any work, and {'the loop' if task else first.id} has no checks of its own."
    )
    if run.person is None:
        raise RalphError(
            f"{text} Mend them, or run with --allow-known-failures (they may keep these failures, but gain "
            f"none) or --fix-base (the agent must make them pass).\n\n{feedback(red)}"
        )
    answer = run.person.red_base(f"{text}\n\n{feedback(red)}")
    if answer == "quit":
        raise RalphError("Not started, as the checks fail. See --allow-known-failures and --fix-base.")
    run.tolerance = "always" if answer == "allow" else "never"


def _failing_on_the_base(run: Run, first: Story) -> list[Verdict]:
    """A project that merely has no tests yet is not red: the first story will bring some."""
    bare = first.model_copy(update={"checks": [], "browser": []})
    base = baseline(run.home, bare, run.config, run.toolchain, run.logs("base"), blank=False, quietly=True)
    return [
        rules.check_verdict(name, run.toolchain.checks[name], result, problem)
        for name, result in base.results.items()
        if (problem := rules.fault(result)) and (result.tests, result.code) != ({}, rules.NO_TESTS_COLLECTED)
    ]
