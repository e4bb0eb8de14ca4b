"""Starting a run. No branch is made and nothing is committed until `enter`."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace

from ralph.model.budget import Budget
from ralph.model.ending import Halt
from ralph.model.errors import RalphError
from ralph.model.events import Notice, RunLimits, RunStarted
from ralph.model.state import RunState
from ralph.project import file_kinds
from ralph.project.locations import Project
from ralph.project.plans.formats import refuse_without_prd
from ralph.project.runner_files import RunnerFiles
from ralph.project.templates import Templates
from ralph.project.toolchain import Toolchain
from ralph.project.workspace import worktrees
from ralph.project.workspace.hooks import Hooks
from ralph.runner import branch_setup, checkpoint, goals, message_trial, preflight
from ralph.runner.branch import Branch
from ralph.runner.context import Person, Run
from ralph.runner.goals import Goal
from ralph.runner.options import Options
from ralph.runner.settings import settings
from ralph.system.git import branches
from ralph.system.journal import Recorder
from ralph.system.process import Cancel
from ralph.verify.environment import Environments


def open_run(
    project: Project, options: Options, state: RunState, emit: Recorder, cancel: Cancel, person: Person | None
) -> Run:
    """If the feature's branch exists, it is checked out now."""
    if not options.loop:
        refuse_without_prd(project)
    config = settings(project, options)
    if not options.loop and (warning := project.prd_warning()):
        emit(Notice(level="warning", message=warning))
    spec = goals.spec_of(project, options)
    project, own = spec.project, spec.own
    preflight.check_options(project, options, spec.branch, has_terminal=person is not None)
    if not options.worktree:
        branch_setup.refuse_dirty(project.git, own)
    branch_setup.take_from_remote(project, spec.branch, emit)
    branch_setup.catch_up(project, spec.branch, emit)

    git, copies = project.git, []
    if options.worktree:
        git = branch_setup.open_worktree(project, spec.branch, own, emit)
        copies = worktrees.copy_files(project.git, git.root, config.workspace.copies)
    elif branch_setup.switch_if_it_exists(project, spec.branch, own, emit):
        project = project.read_again()  # the branch may have settings of its own
        spec, config = replace(spec, project=project), settings(project, options)

    environments = Environments(
        git, config, own, project.secrets, emit, cancel, person_at_work=options.worktree
    )
    emit.secrets = environments.secrets
    home = environments.open(
        git, fresh=options.worktree, copies=copies, hooks=Hooks(project.git), verifiers=options.verifiers
    )
    for event in project.journal.events(spec.feature):
        state.apply(event)
    branch = Branch(spec, home, config, emit)
    return Run(
        project=project,
        spec=spec,
        options=options,
        config=config,
        templates=Templates.load(project.root),
        budget=Budget.starting_now(config.limits),
        person=person,
        emit=emit,
        cancel=cancel,
        environments=environments,
        home=home,
        branch=branch,
        state=state,
        toolchain=Toolchain.of(config, git.root),
        tolerance=options.tolerance,
        blank=is_blank(git.files(branch.tree), own),
    )


def is_blank(names: list[str], own: RunnerFiles) -> bool:
    """Whether a project with these files has no source yet."""
    return all(_is_scaffolding(name, own) for name in names)


def _is_scaffolding(name: str, own: RunnerFiles) -> bool:
    """What a new project has before it has any source."""
    is_setting = file_kinds.is_manifest(name) or file_kinds.is_check_config(name)
    return is_setting or file_kinds.is_paperwork(name) or own.is_committed_at_start(name)


def announce(run: Run, goal: Goal, slots: int) -> None:
    limits = RunLimits(
        iterations=goal.iterations,
        attempts=goal.attempts,
        seconds=run.config.limits.time,
        cost_usd=run.config.limits.cost,
        tokens=run.config.limits.tokens,
    )
    started = RunStarted(
        mode=goal.mode,
        feature=run.spec.feature,
        title=goal.title,
        branch=run.branch.name,
        base=run.home.workspace.head.commit or "",
        agent=run.config.agent.label,
        jobs=slots,
        pid=os.getpid(),
        checks=run.toolchain.commands,
        detected=run.config.checks is None,
        limits=limits,
        stories=goal.stories(),
        only=list(run.options.stories),
    )
    run.emit(started)
    for event in goal.evidence_from_elsewhere():
        run.emit(event)
    for remark in goal.opening_remarks(slots):
        run.emit(Notice(message=remark))


def enter(run: Run, goal: Goal) -> None:
    """Make the branch if it is new, and commit the runner's own files."""
    project, own = run.project, run.spec.own
    # Up to the commit, a crash leaves a state that the next run can start from as it is.
    checkpoint.remove(project.state_dir)
    with _on_the_branch(run):
        # Here, since a hook may read the branch's name.
        run.undisturbed(lambda: message_trial.try_messages(run, goal))
    goal.begin()
    names = [*own.all, *own.ticked, *(own.plan.story_files if own.plan else [])]
    own_files = [project.root / name for name in names if not name.endswith("/")]
    run.undisturbed(lambda: run.branch.trust([*own_files, run.spec.file]))
    run.undisturbed(lambda: run.branch.chore("add the plan and settings for ralph", {}))


@contextlib.contextmanager
def _on_the_branch(run: Run) -> Iterator[None]:
    """Make the branch if it is new, and take that back if the block fails."""
    workspace, name = run.home.workspace, run.branch.name
    git, commit, came_from = workspace.user_git, workspace.head.commit, workspace.head.branch
    if came_from == name:
        yield
        return
    branches.switch_to_new(git, name)
    workspace.head.expect(commit, name)
    try:
        yield
    except (RalphError, Halt):
        if git.branch() == name and git.resolve("HEAD") == commit:
            if came_from:
                branches.attach_head(git, came_from)
            elif commit:
                branches.detach_head(git, commit)
            git.delete_ref(f"refs/heads/{name}")
            workspace.head.expect(commit, came_from)
        raise
