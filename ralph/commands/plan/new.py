"""`ralph prd init`: from an idea to a PRD."""

from pathlib import Path

from ralph.commands.plan import saving
from ralph.commands.plan.draft import as_markdown, branch_for, drafted, upstream
from ralph.commands.plan.edit import ask_story
from ralph.commands.plan.import_file import read_source
from ralph.commands.plan.planner import AgentFlags, Planner, approved
from ralph.model.errors import RalphError
from ralph.model.text import one_line, slug
from ralph.project.locations import Project
from ralph.project.prd.aliases import Raw
from ralph.project.prd.file import Prd
from ralph.system import files
from ralph.views import ask
from ralph.views.console import say


def plan_feature(
    project: Project, idea: str, source: Path | None, agent: AgentFlags | None, yes: bool
) -> None:
    """With no `agent`, the user writes the stories. Nothing is written until the plan is accepted."""
    if not yes and not ask.is_interactive():
        raise RalphError("Planning asks questions, and there is no terminal. Add --yes to ask nothing.")
    idea = "\n\n".join(filter(None, [idea.strip(), read_source(source).strip() if source else ""]))
    with saving.owning(project, "prd init"):
        toolchain, path = project.toolchain, project.prd_path
        idea = idea or ("" if yes else ask.line("What do you want to build?"))
        if not idea:
            raise RalphError('Say what to build: `ralph prd init "IDEA"`, or `ralph prd init --from FILE`.')
        name = one_line(idea.splitlines()[0].lstrip("# "), 80)
        planner = Planner(project, agent, "plan", idea, name, may_ask=not yes) if agent else None
        draft = planner.draft() if planner else _by_hand(project, idea, name, may_ask=not yes)
        prd = approved(
            draft, toolchain, planner, may_ask=not yes, settle=lambda prd: saving.on_new_branch(prd, project)
        )
        feature = slug((prd.branch_name or "").removeprefix("ralph/")) or "feature"
        readable = saving.unused(project.root / "tasks" / f"prd-{feature}.md")
        files.write(readable, as_markdown(prd).encode())
        saving.begin_feature(project, saving.with_source(prd, project, source and source.resolve()))
    say(
        f"Wrote {project.name(path)} and {project.name(readable)}. Next: {saving.run_command(project)}",
        command=saving.run_command(project),
    )


def _by_hand(project: Project, idea: str, name: str, *, may_ask: bool) -> Prd:
    stories: list[Raw] = []
    while may_ask and (title := ask.line(f"\nTitle of story {len(stories) + 1} (Enter to finish):")):
        stories.append(ask_story({"title": title}))
    skeleton = {"title": name, "description": idea, "acceptanceCriteria": [name]}
    document = {
        "project": project.root.name,
        "branchName": branch_for(name),
        "description": one_line(idea, 500),
        "userStories": stories or [skeleton],
    }
    return drafted(upstream(drafted(document), name))
