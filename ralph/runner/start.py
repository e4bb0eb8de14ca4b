"""Starting a run. No branch is made and nothing is committed until `enter`."""

import os
from dataclasses import replace
from pathlib import Path

from ralph.model import schedule
from ralph.model.budget import Budget
from ralph.model.config import Config
from ralph.model.events import Emit, Notice, RunLimits, RunStarted
from ralph.model.state import RunState
from ralph.project import file_kinds, runner_files
from ralph.project.languages import is_manifest
from ralph.project.locations import Project
from ralph.project.prd.file import load_prd
from ralph.project.runner_files import RunnerFiles
from ralph.project.templates import Templates
from ralph.project.toolchain import Toolchain
from ralph.project.workspace import worktrees
from ralph.project.workspace.hooks import Hooks
from ralph.runner import branch_setup, checkpoint, preflight
from ralph.runner.branch import Branch
from ralph.runner.context import Person, Run
from ralph.runner.goal import Goal
from ralph.runner.goals.prd import Stories
from ralph.runner.goals.prompt_loop import Iterations, read_task
from ralph.runner.options import Options
from ralph.runner.settings import settings
from ralph.system.git import branches
from ralph.system.journal import Recorder
from ralph.system.process import Cancel
from ralph.verify.environment import Environment, open_environment


def open_run(
    project: Project, options: Options, state: RunState, emit: Recorder, cancel: Cancel, person: Person | None
) -> tuple[Run, Goal]:
    """The run and its goal. If the branch exists, it is checked out now."""
    config, task, prd = settings(project, options), options.task, None
    if task:
        read_task(Path(task.file))
        feature, words = f"loop:{project.name(Path(task.file))}", f"loop {Path(task.file).stem}"
    else:
        prd, project = load_prd(project.prd_path), replace(project, named_prd=project.prd_path)
        feature, words = project.feature(prd.branch_name), prd.project
    own = runner_files.for_loop(project, Path(task.file)) if task else runner_files.for_prd(project, prd)
    name = branch_setup.branch_for(project, prd, words)
    preflight.check_options(project, options, prd, name, has_terminal=person is not None)
    if not options.worktree:
        branch_setup.refuse_dirty(project.git, own)
    branch_setup.catch_up(project, name, emit)
    if not options.worktree and branch_setup.switch_if_it_exists(project, name, own, emit):
        project = replace(project)  # the branch may have settings of its own
        config = settings(project, options)
    home = _open_home(project, options, config, own, name, emit, cancel)
    emit.secrets = home.shell.secrets
    for event in project.journal.events(feature):
        state.apply(event)
    branch = Branch(project, home, config, own, feature, name, emit)
    run = Run(
        project=project,
        options=options,
        config=config,
        templates=Templates.load(project.root),
        own=own,
        feature=feature,
        state=state,
        emit=emit,
        cancel=cancel,
        person=person,
        home=home,
        branch=branch,
        toolchain=Toolchain.of(config, home.workspace.root),
        tolerance=options.tolerance,
        budget=Budget.starting_now(config.limits),
        blank=all(
            own.is_committed_at_start(name) or _is_scaffolding(name)
            for name in project.git.files(branch.tree)
        ),
    )
    return run, Iterations(run, task) if task else Stories(run, load_prd(branch.place(project.prd_path)))


def _open_home(
    project: Project,
    options: Options,
    config: Config,
    own: RunnerFiles,
    branch: str,
    emit: Emit,
    cancel: Cancel,
) -> Environment:
    if options.worktree:
        git = branch_setup.open_worktree(project, branch, own, emit)
        copies = worktrees.copy_files(project.git, git.root, config.workspace.copies)
        environment = open_environment(git, config, own, emit, cancel, project.secrets, fresh=True)
        environment.workspace.files.ignored.count_as_the_users(copies)
        environment.git_config.shared = True
    else:
        environment = open_environment(project.git, config, own, emit, cancel, project.secrets, fresh=False)
        environment.branches = project.git.refs("refs/heads")
    environment.hooks, environment.verifiers = Hooks(project.git), options.verifiers
    return environment


def _is_scaffolding(name: str) -> bool:
    """What a new project has before it has any source."""
    return file_kinds.is_paperwork(name) or is_manifest(name) or file_kinds.is_check_config(name)


def announce(run: Run, goal: Goal, slots: int) -> None:
    limits = RunLimits(
        iterations=goal.iterations,
        attempts=goal.attempts if goal.mode == "run" else None,
        seconds=run.config.limits.time,
        cost_usd=run.config.limits.cost,
        tokens=run.config.limits.tokens,
    )
    started = RunStarted(
        mode=goal.mode,
        feature=run.feature,
        title=goal.title,
        branch=run.branch.name,
        base=run.home.workspace.head.commit or "",
        agent=run.config.agent.label,
        jobs=slots,
        pid=os.getpid(),
        checks={name: check.run for name, check in run.toolchain.checks.items()},
        detected=run.config.checks is None,
        limits=limits,
        stories=goal.stories(),
        only=list(run.options.stories),
    )
    run.emit(started)
    if run.options.worktree:
        prd = run.project.prd_path
        is_shared = goal.mode == "run" and run.branch.place(prd) == prd
        but = f", but for {run.project.name(prd)}, which git does not hold" if is_shared else ""
        run.emit(Notice(message=f"Working in {run.home.workspace.root}. Your checkout is left alone{but}."))
    elif goal.first():
        in_use = "This checkout is in use: edits made now cannot be told from the agent's."
        run.emit(Notice(message=in_use if run.options.task else f"{in_use} To work here, use --worktree."))
    if slots > 1 and isinstance(goal, Stories) and not schedule.has_dependencies(goal.prd.stories):
        why = "No story has `dependsOn`, so each waits for the one before it, and they run in order."
        run.emit(Notice(message=f'{why} Give independent stories "dependsOn": [] to run them at once.'))


def enter(run: Run, goal: Goal) -> None:
    """Make the branch if it is new, and commit the runner's own files."""
    workspace, project = run.home.workspace, run.project
    # Up to the commit, each step leaves a state that a run can start from as it is.
    checkpoint.release(project.state_dir)
    if workspace.head.branch != run.branch.name:
        branches.switch_to_new(workspace.user_git, run.branch.name)
        workspace.head.expect(workspace.head.commit, run.branch.name)
    goal.begin()
    own = [project.root / name for name in run.own.all if not name.endswith("/")]
    task = run.options.task
    run.branch.trust([*own, Path(task.file) if task else project.prd_path])
    run.branch.chore("add the plan and settings for ralph", {})
