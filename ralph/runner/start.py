"""Starting a run: whatever could refuse it does so before a branch is made or an agent is paid."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ralph import agents, schedule
from ralph.config import Config
from ralph.errors import RalphError
from ralph.events import Emit, Notice, RunLimits, RunStarted
from ralph.job import OwnFiles, Tools
from ralph.prd.file import Prd, load_prd
from ralph.prd.story import Story
from ralph.project import Project
from ralph.prompt import Briefing, feedback
from ralph.runner import checkout, final
from ralph.runner import hold as holds
from ralph.runner.branch import Branch
from ralph.runner.goal import Goal
from ralph.runner.iterations import Iterations, protecting_until, read_task
from ralph.runner.options import Options
from ralph.runner.run import Person, Run
from ralph.runner.stories import Stories
from ralph.site import Site, Verifier
from ralph.state import RunState
from ralph.system import sandbox
from ralph.system.git import Git
from ralph.system.journal import Recorder
from ralph.system.process import Cancel, Shell
from ralph.system.secrets import Secrets
from ralph.templates import Templates
from ralph.text import listed
from ralph.verify import rules
from ralph.verify.browser import find_browser
from ralph.verify.pages import NO_SERVER
from ralph.verify.standing import baseline, is_blank
from ralph.workspace import Workspace, worktrees
from ralph.workspace.fence import Fence
from ralph.workspace.hooks import Hooks

_NO_TESTS_COLLECTED = 5


def settings(project: Project, options: Options, *, installed: bool = True) -> Config:
    """ralph.toml with the flags over it and the agents chosen. From here on it is frozen."""
    config = options.over(project.config)
    installed = installed and not options.scheduler
    agent = agents.resolve(config.agent, project.root, installed=installed)
    agents.check_budget(agent, config.limits)
    if (reviewer := config.review.agent) and (config.review.when != "never" or options.task):
        if not reviewer.name and not reviewer.command:
            reviewer = agent.model_copy(
                update={key: getattr(reviewer, key) for key in reviewer.model_fields_set}
            )
        reviewer = agents.resolve(reviewer, project.root, installed=installed)
        agents.check_budget(reviewer, config.limits)
    if options.task and options.task.keep_session and not agents.can_resume(agent):
        raise RalphError(f"--keep-session works with claude and codex, but the agent is {agent.label}.")
    config = config.model_copy(
        update={"agent": agent, "review": config.review.model_copy(update={"agent": reviewer})}
    )
    return protecting_until(config, options.task, project.root) if options.task else config


def open_site(
    git: Git,
    config: Config,
    own: OwnFiles,
    emit: Emit,
    cancel: Cancel,
    *,
    fresh: bool,
    verifiers: Sequence[Verifier] = (),
    folder: Path | None = None,
) -> Site:
    workspace = Workspace(git, emit, folder)
    tree = workspace.tree
    shell = Shell(
        git.root, cancel=cancel, secrets=Secrets(os.environ, lambda text: git.holds_text(tree, text))
    )
    site = Site(workspace, shell, Fence(git), None if fresh else tree, verifiers=verifiers)
    if config.sandbox.enabled:
        sandbox.require(config.sandbox)
        site.confine(config, own)
    return site


def check_choice(prd: Prd, ids: Sequence[str]) -> None:
    for story in map(prd.story, ids):
        if story.skipped:
            raise RalphError(f"{story.id} is marked as skipped. Reopen it with `ralph prd reset {story.id}`.")
        if missing := [id for id in story.depends_on or () if not prd.story(id).passes and id not in ids]:
            if not story.passes:
                raise RalphError(
                    f"{story.id} depends on {listed(missing)}, which must pass first. Add --story for each."
                )


def open_run(
    project: Project, options: Options, state: RunState, emit: Recorder, cancel: Cancel, person: Person | None
) -> tuple[Run, Goal, str]:
    """The run, its goal and the name of its branch, which is checked out now if it exists."""
    git, task = project.git, options.task
    config, prd = settings(project, options), None if task else load_prd(project.prd_path)
    if task:
        read_task(Path(task.file))
    elif prd:
        check_choice(prd, [id for id in options.stories if id not in (story.id for story in prd.stories)])
    if options.step and not person:
        raise RalphError("--step needs a terminal to ask in. Run it in one, or leave out --step.")
    ours = checkout.belongings(project, prd, Path(task.file) if task else None)
    if not options.worktree:
        checkout.refuse_dirty(git, ours)
    name = checkout.branch_for(
        project, prd, f"loop {Path(task.file).stem}" if task else prd.project if prd else ""
    )
    if options.worktree:
        git = checkout.open_worktree(project, name, ours)
        copies = worktrees.copy_files(project.git, git.root, config.workspace.copies)
    elif git.branch() != name and git.resolve(f"refs/heads/{name}"):
        checkout.switch(project, name, ours, emit)
        project = replace(project, named_prd=project.prd_path if prd else None)
        config = settings(project, options)
    site = open_site(git, config, ours.own, emit, cancel, fresh=options.worktree, verifiers=options.verifiers)
    site.workspace.private.update(copies if options.worktree else ())
    site.hooks, emit.secrets = Hooks(project.git), site.shell.secrets
    site.branches = {} if options.worktree else git.refs("refs/heads")
    feature = f"loop:{project.name(Path(task.file))}" if task else project.feature(prd and prd.branch_name)
    for event in project.journal.events(feature):
        state.apply(event)
    branch = Branch(project, site, config, ours.own, feature, emit)
    run = Run(
        project=project,
        options=options,
        config=config,
        templates=Templates.load(project.root),
        own=ours.own,
        feature=feature,
        state=state,
        emit=emit,
        cancel=cancel,
        person=person,
        home=site,
        branch=branch,
        tools=Tools.of(config, git.root),
        tolerance=options.tolerance,
        blank=is_blank(git.files(branch.tree)),
    )
    if task:
        return run, Iterations(run, task), name
    prd = load_prd(branch.place(project.prd_path))
    check_choice(prd, options.stories)
    return run, Stories(run, prd), name


def refuse_what_cannot_work(run: Run, goal: Goal) -> list[Notice]:
    """Returns warnings about what will work only in part."""
    if not (first := goal.first()):
        return []
    run.branch.try_committing(first)
    goal.prompt(Briefing(first, run.config, run.tools, run.own))
    run.templates.compile_all()
    if isinstance(goal, Stories):
        final.kept_steps(run.branch.read(run.project.steps_path))
        return _warnings(
            run, first, [story for story in goal.prd.stories if not story.passes and not story.skipped]
        )
    unchecked = "No checks are configured or detected, so only the guards judge each iteration."
    return [] if run.tools.checks else [Notice(level="warning", message=unchecked)]


def _warnings(run: Run, first: Story, stories: list[Story]) -> list[Notice]:
    proofs = run.tools.checks or run.options.verifiers or any(story.has_proof for story in stories)
    if not proofs and run.config.review.when == "never":
        raise RalphError(
            "Nothing could verify a story: no check is configured or detected, and review is off. Add [checks] to "
            'ralph.toml, give the stories `checks`, or set `when = "auto"` under [review].'
        )
    stepped = [story.id for story in stories if story.browser]
    in_prose = [story.id for story in stories if story.wants_browser and not story.browser]
    if stepped or (in_prose and run.tools.has_server):
        find_browser(run.config.browser)
    if run.tools.has_server:
        return []
    if first.browser and not run.blank:
        raise RalphError(f"{first.id} has browser steps. {NO_SERVER}")
    warnings = [
        f"{NO_SERVER} Unless a story adds one, {listed(ids)} will {fate}."
        for ids, fate in ((stepped, "fail"), (in_prose, 'be marked "browser not verified"'))
        if ids
    ]
    return [Notice(level="warning", message=warning) for warning in warnings]


def announce(run: Run, goal: Goal, branch: str, slots: int) -> None:
    limits = run.config.limits
    run.emit(
        RunStarted(
            mode=goal.mode,
            feature=run.feature,
            title=goal.title,
            branch=branch,
            base=run.home.workspace.head or "",
            agent=run.config.agent.label,
            jobs=slots,
            pid=os.getpid(),
            checks={name: check.run for name, check in run.tools.checks.items()},
            detected=run.config.checks is None,
            limits=RunLimits(
                iterations=goal.iterations,
                attempts=goal.attempts if goal.mode == "run" else None,
                seconds=limits.time,
                cost_usd=limits.cost,
                tokens=limits.tokens,
            ),
            stories=goal.stories(),
        )
    )
    if run.options.worktree:
        run.emit(Notice(message=f"Working in {run.home.workspace.root}. Your checkout is left alone."))
    elif goal.first():
        advice = "" if run.options.task else " To go on working here, use --worktree."
        run.emit(
            Notice(
                message=f"This checkout is in use: edits made now cannot be told from the agent's.{advice}"
            )
        )
    if slots > 1 and isinstance(goal, Stories) and not schedule.has_dependencies(goal.prd.stories):
        why = "No story has `dependsOn`, so each waits for the one before it, and they run in order."
        run.emit(Notice(message=f'{why} Give independent stories "dependsOn": [] to run them at once.'))


def judge_the_base(run: Run, goal: Goal) -> None:
    """A red base is announced. If nothing could then prove the first story, spend nothing without asking."""
    if not (first := goal.first()) or run.blank:
        return
    bare = first.model_copy(update={"checks": [], "browser": []})
    results = baseline(
        run.home, bare, run.config, run.tools, run.logs("base"), blank=False, quietly=True
    ).results
    red = [
        rules.check_verdict(name, run.tools.checks[name], result, problem)
        for name, result in results.items()
        if (problem := rules.fault(result))
        and not (result.tests == {} and result.code == _NO_TESTS_COLLECTED)
    ]
    if not red:
        return
    names = listed([f"{verdict.name} ({verdict.summary})" for verdict in red])
    run.emit(Notice(level="warning", message=f"The base is red: these checks fail before any work: {names}"))
    if run.tolerance != "if-proven" or first.has_proof or (run.options.task and run.options.task.until):
        return
    text = f"The project's checks fail before any work, and {first.id if goal.mode == 'run' else 'the loop'} has no checks of its own."
    details = feedback(red)
    if run.person is None:
        raise RalphError(
            f"{text} Mend them, or run with --allow-known-failures (they may keep these failures, but gain none) "
            f"or --fix-base (the agent must make them pass).\n\n{details}"
        )
    answer = run.person.red_base(f"{text}\n\n{details}")
    if answer == "quit":
        raise RalphError("Not started, as the checks fail. See --allow-known-failures and --fix-base.")
    run.tolerance = "always" if answer == "allow" else "never"


def enter(run: Run, goal: Goal, name: str) -> None:
    """Make the branch if it is new, and commit the runner's own files."""
    workspace, before = run.home.workspace, run.branch.tree
    holds.release(
        run.project.state_dir
    )  # up to the commit, each step leaves a state that a run can start from
    if workspace.branch != name:
        workspace.user_git.run("switch", "-q", "--no-track", "-c", name)
        workspace.branch = name
    goal.begin()
    run.branch.forget_files()
    run.branch.tree = workspace.snapshot()
    workspace.accept_ignored()
    workspace.accept_hidden()
    run.home.same_code(run.branch.tree, before)
    for name in run.own.all:
        if not name.endswith("/"):
            run.branch.read(run.project.root / name)
    if goal.mode == "run":
        run.branch.read(run.project.prd_path)
    run.branch.chore("add the plan and settings for ralph", {})
