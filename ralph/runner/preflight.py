"""Whatever would keep a run from succeeding is found here, before an agent is paid."""

from ralph.model.ending import Ending
from ralph.model.errors import RalphError
from ralph.model.events import Notice
from ralph.model.story import Task
from ralph.model.text import listed
from ralph.model.verdict import Verdict
from ralph.project.locations import Project
from ralph.project.workspace import worktrees
from ralph.runner import github, untried_tests
from ralph.runner.context import Run
from ralph.runner.goals import Goal
from ralph.runner.message_forms import Subjects
from ralph.runner.options import Options
from ralph.runner.prompt import Briefing, feedback
from ralph.system.git import branches, settings
from ralph.verify.baseline import baseline
from ralph.verify.checks import rules


def check_options(project: Project, options: Options, branch: str, has_terminal: bool) -> None:
    check_branch(project, branch)
    if options.step and not has_terminal:
        raise RalphError("--step needs a terminal to ask in. Run it in one, or leave out --step.")
    if options.pr:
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


def check_run(run: Run, goal: Goal) -> list[str]:
    """Try a signature and the templates. Returns warnings about what will work only in part."""
    warnings, first = goal.check(), goal.first()
    if settings.author(run.home.workspace.git) is None:
        raise RalphError(
            'git does not know who you are. Run `git config --global user.name "Your Name"` and '
            "`git config --global user.email you@example.com`."
        )
    run.branch.try_signing()
    if first and run.options.jobs not in (None, 1) and not run.options.scheduler:
        warnings += worktrees.try_submodules(run.project.git)
    if first:
        next(Subjects(run.config.commit).for_task(first))
        goal.prompt(
            Briefing(
                task=first, config=run.config, toolchain=run.toolchain, own=run.spec.own, policy=goal.policy
            )
        )
        run.templates.check_syntax()
    return warnings


def check_base(run: Run, goal: Goal) -> Ending | None:
    """A red base is announced. If nothing could then prove the first story, spend nothing without asking."""
    first = goal.first()
    if first is None or run.blank:
        return None
    red = _failing_on_the_base(run, first)
    if not red or untried_tests.are_at_fault(run):
        return None
    names = listed([f"{verdict.name} ({verdict.summary})" for verdict in red])
    run.emit(Notice(level="warning", message=f"The base is red: these checks fail before any work: {names}"))
    hiding = " ".join(warning for verdict in red for warning in verdict.warnings)
    if hiding and (run.tolerance == "always" or (run.tolerance == "if-proven" and not first.has_proof)):
        fix = "Or run with --fix-base, and the agent must make the checks pass."
        return Ending("refused", f"{hiding} {fix}\n\n{feedback(red)}")
    if hiding and run.tolerance == "if-proven":
        until_then = "Until then, work lands only if it makes that check pass."
        run.emit(Notice(level="warning", message=f"{hiding} {until_then}"))
    if advice := goal.advice_on_a_red_base():
        run.emit(Notice(message=advice))
    if run.tolerance != "if-proven" or first.has_proof:
        return None

    problem = f"The checks fail before any work, and {goal.noun(first)} has no checks of its own."
    if run.person is None:
        return Ending(
            "refused",
            f"{problem} Mend them, or run with --allow-known-failures (they may keep these failures, "
            f"but gain none) or --fix-base (the agent must make them pass).\n\n{feedback(red)}",
        )
    answer = run.person.red_base(f"{problem}\n\n{feedback(red)}")
    if answer == "quit":
        return Ending(
            "refused", "Not started, as the checks fail. See --allow-known-failures and --fix-base."
        )
    run.tolerance = "always" if answer == "allow" else "never"
    return None


def _failing_on_the_base(run: Run, first: Task) -> list[Verdict]:
    """A project that merely has no tests yet is not red: the first story will bring some."""
    without_own_checks = first.model_copy(update={"checks": [], "browser": []})
    base = baseline(run.checks(run.logs("base")), without_own_checks, quietly=True)
    verdicts = []
    for name, result in base.results.items():
        problem = rules.fault(result)
        if problem and not rules.found_no_tests(result):
            verdict = rules.check_verdict(name, run.toolchain.checks[name], result, problem)
            if why := result.unfinished:
                warning = f"The check {name} has to pass, as its failure may hide new ones: {why}."
                verdict = verdict.model_copy(update={"warnings": [warning]})
            verdicts.append(verdict)
    return verdicts
