"""`ralph prd init`: from an idea to a PRD."""

from functools import partial
from pathlib import Path

from ralph.commands import learn_hint
from ralph.commands.plan import saving
from ralph.commands.plan.approval import approved
from ralph.commands.plan.draft import as_markdown, branch_for, drafted, in_upstream_spelling
from ralph.commands.plan.planner import AgentFlags, Planner
from ralph.commands.plan.questions import ask_for_story
from ralph.commands.plan.source_file import read_source
from ralph.model.errors import RalphError
from ralph.model.text import one_line, slug
from ralph.project.locations import Project
from ralph.project.prd.aliases import Raw
from ralph.project.prd.file import Prd
from ralph.project.toolchain import Toolchain
from ralph.system import files
from ralph.views import ask
from ralph.views.console import say


def plan_feature(
    project: Project, idea: str, source: Path | None, agent: AgentFlags | None, yes: bool
) -> None:
    """With no `agent`, the user writes the stories. Nothing is written until the plan is accepted."""
    may_ask = not yes
    if may_ask and not ask.is_interactive():
        raise RalphError("Planning asks questions, and there is no terminal. Add --yes to ask nothing.")
    if source:
        idea = f"{idea.strip()}\n\n{read_source(source).strip()}"
    with saving.locked(project, "prd init"):
        path = project.prd_path
        prd = _planned(project, idea.strip(), agent, may_ask=may_ask)
        readable = _write_readable_copy(project, prd)
        if source:
            prd = saving.with_source(prd, project, source)
        saving.begin_feature(project, prd)
    command = saving.run_command(project)
    say(f"Wrote {project.name(path)} and {project.name(readable)}. Next: {command}", command=command)


def _planned(project: Project, idea: str, agent: AgentFlags | None, *, may_ask: bool) -> Prd:
    Toolchain.of_project(project)  # a fault in the settings shows before the user has typed anything
    if not project.config_path.exists():
        lines = [
            "There is no ralph.toml, so the checks are detected.",
            *learn_hint.left_out(project),
            learn_hint.POINTER,
        ]
        say("\n".join(lines), stderr=True)
    if may_ask and not idea:
        idea = ask.line("What do you want to build?")
    if not idea:
        raise RalphError('Say what to build: `ralph prd init "IDEA"`, or `ralph prd init --from FILE`.')
    name = one_line(idea.splitlines()[0].lstrip("# "), 80)
    if agent:
        planner = Planner(project, agent, "plan", idea, name, may_ask=may_ask)
        draft = planner.draft()
    else:
        planner = None
        draft = _written_by_hand(project, idea, name, may_ask=may_ask)
    on_new_branch = partial(saving.on_new_branch, project=project)
    return approved(draft, project, planner, may_ask=may_ask, adjust=on_new_branch)


def _written_by_hand(project: Project, idea: str, name: str, *, may_ask: bool) -> Prd:
    """The stories that the user types, or else one story that holds the idea."""
    stories = _ask_for_stories() if may_ask else []
    if not stories:
        stories = [{"title": name, "description": idea, "acceptanceCriteria": [name]}]
    document = {
        "project": project.root.name,
        "branchName": branch_for(name),
        "description": one_line(idea, 500),
        "userStories": stories,
    }
    return drafted(in_upstream_spelling(drafted(document), name))


def _ask_for_stories() -> list[Raw]:
    stories: list[Raw] = []
    while title := ask.line(f"\nTitle of story {len(stories) + 1} (Enter to finish):"):
        stories.append(ask_for_story({"title": title}))
    return stories


def _write_readable_copy(project: Project, prd: Prd) -> Path:
    branch = prd.branch_name or ""
    feature = slug(branch.removeprefix("ralph/")) or "feature"
    path = saving.unused_path(project.root / "tasks" / f"prd-{feature}.md")
    files.write(path, as_markdown(prd).encode())
    return path
