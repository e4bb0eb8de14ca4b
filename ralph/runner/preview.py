"""Commands that look without running an agent: `ralph prompt`, `ralph verify` and `--dry-run`."""

import contextlib
import os
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ralph import agents, overview, schedule, versions
from ralph.errors import RalphError
from ralph.events import Emit, Notice
from ralph.inbox import Inbox
from ralph.job import Tools
from ralph.prd.file import Prd, load_prd
from ralph.prd.story import Story
from ralph.project import Project
from ralph.prompt import Briefing, story_prompt
from ralph.runner import checkout, final, hold, parking, preflight
from ralph.runner.options import Options
from ralph.runner.settings import settings
from ralph.site import open_site
from ralph.state import RunState
from ralph.system import files
from ralph.system.git import Git
from ralph.system.process import Cancel
from ralph.system.secrets import Secrets
from ralph.templates import OVERRIDES, Templates
from ralph.text import listed
from ralph.verify.pages import NO_SERVER
from ralph.workspace import worktrees


def _state(project: Project, prd: Prd) -> RunState:
    state = project.journal.state(project.feature(prd.branch_name)) if project.repository else RunState()
    state.adopt([story.info() for story in prd.stories])
    return state


def prompt(project: Project, id: str | None) -> str:
    """As the agent would get it, but for what only running the checks would tell."""
    prd = overview.coming_prd(project)
    story = prd.story(id) if id else schedule.next_story(prd.stories)
    if story is None:
        raise RalphError("No story is ready to be worked on. Name one to see its prompt: `ralph prompt ID`.")
    return _prompt(project, prd, story)


def _prompt(project: Project, prd: Prd, story: Story) -> str:
    state, git = _state(project, prd), project.repository
    briefing = Briefing(
        story=story,
        config=project.config,
        tools=Tools.of(project.config, project.root),
        own=checkout.belongings(project, prd).own,
        feedback=state.stories[story.id].feedback,
        continues=bool(git and git.resolve(parking.ref(project.feature(prd.branch_name), story.id))),
        notes=notes(project, state),
    )
    memory = files.read(project.progress_path), files.read(project.guardrails_path)
    text = story_prompt(Templates.load(project.root), briefing, prd, *memory)
    return Secrets(os.environ, lambda value: bool(git and git.holds_text("HEAD", value))).mask(text)


def notes(project: Project, state: RunState) -> list[str]:
    kept = list(state.notes)
    for _, text in Inbox(project.state_dir).pending("note") if project.repository else ():
        kept = [*kept, text] if text else []
    return kept


def eject(project: Project) -> Iterator[str]:
    """Copy the templates into the project. Those that are there already stay as they are."""
    folder = project.root / OVERRIDES
    for source in sorted(files.bundled("prompts").iterdir()):
        if present := next(folder.glob(source.name.split(".")[0] + ".*"), None):
            yield f"kept    {project.name(present)}"
        else:
            files.write(folder / source.name, source.read_bytes())
            yield f"copied  {project.name(folder / source.name)}"


def plan(project: Project, options: Options) -> dict[str, object]:
    """What a run would do."""
    config, prd = settings(project, options, installed=False), overview.coming_prd(project)
    preflight.check_choice(prd, options.stories)
    tools, ours = Tools.of(config, project.root), checkout.belongings(project, prd)
    stories = [
        s for s in schedule.serial_order(prd.stories) if not options.stories or s.id in options.stories
    ]
    branch, warnings = checkout.branch_for(project, prd, prd.project), []
    try:
        settings(project, options)
        preflight.check_branch(project, branch)
        if who := Inbox(project.state_dir).running():
            raise RalphError(f"This checkout is in use by {who}.")
        if hold.read(project.state_dir):
            warnings.append("The last run did not end in good order. A run first saves what it left.")
        elif not options.worktree:
            checkout.refuse_dirty(project.git, ours)
    except RalphError as error:
        warnings.append(f"A run would not start: {error}")
    if not tools.has_server and any(story.browser or story.wants_browser for story in stories):
        warnings.append(NO_SERVER)
    if stories:
        _prompt(project, prd, stories[0])
    return {
        "version": 1,
        "type": "plan",
        "prd": project.name(project.prd_path),
        "branch": branch,
        "agent": shlex.join(agents.command_line(config.agent)),
        "checks": {name: check.run for name, check in tools.checks.items()},
        "detected": config.checks is None,
        "setup": tools.setup,
        "devServer": tools.browser.start,
        "review": config.review.when,
        "iterations": config.limits.iterations or config.limits.attempts * len(stories),
        "stories": [
            {"id": s.id, "title": s.title, "checks": s.checks, "browserSteps": len(s.browser)}
            for s in stories
        ],
        "warnings": warnings,
    }


def verify(
    project: Project, ids: list[str], emit: Emit, cancel: Cancel, *, clean: bool, sandbox: bool
) -> bool:
    """Whether the current commit passes the project's checks, and those of these or of all passed stories."""
    git, config = project.git, Options(sandbox=sandbox).over(project.config)
    prd = load_prd(project.prd_path) if ids or project.named_prd or project.prd_path.exists() else None
    stories = final.standing(prd, _state(project, prd), files.read(project.steps_path), ids) if prd else []
    ours = checkout.belongings(project, prd)
    if prd and prd.branch_name and versions.is_apart(git, prd.branch_name):
        emit(Notice(level="warning", message=f"This commit lacks the work that is on {prd.branch_name}"))
    if not clean and git.resolve("HEAD") and (why := _why_not_here(project, ours)):
        emit(Notice(level="warning", message=f"Verifying the commit in a fresh worktree, as {why}"))
        clean = True
    with contextlib.ExitStack() as stack:
        logs = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ralph-")))
        if clean:
            git = stack.enter_context(_fresh_worktree(git, logs / "checkout"))
            worktrees.copy_files(project.git, git.root, config.workspace.copies)
        else:
            stack.enter_context(Inbox(project.state_dir).own("verify"))
        site = open_site(git, config, ours.own, emit, cancel, fresh=clean, folder=logs / "index")
        site.workspace.snapshot()
        tools = Tools.of(config, git.root)
        if not tools.checks and not stories:
            raise RalphError(
                "There is nothing to verify: no check is configured or detected. Add [checks] to ralph.toml."
            )
        failing, broken = final.verify(site, config, tools, stories, logs, {})
    return not failing and not broken


def _why_not_here(project: Project, ours: checkout.Belongings) -> str | None:
    if who := Inbox(project.state_dir).running():
        return f"this checkout is in use by {who}"
    names = [name for name in checkout.dirty(project.git) if name not in ours]
    return f"there are uncommitted changes to {listed(names)}" if names else None


@contextlib.contextmanager
def _fresh_worktree(git: Git, path: Path) -> Iterator[Git]:
    if not git.resolve("HEAD"):
        raise RalphError("There is no commit to verify yet.")
    try:
        yield worktrees.add_at(git, path, "HEAD")
    finally:
        worktrees.remove(git, path)
