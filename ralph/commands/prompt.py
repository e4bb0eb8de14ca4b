"""`ralph prompt`: the prompt that the agent would get, and copies of the templates to edit."""

from collections.abc import Iterator

from ralph.model import schedule
from ralph.model.errors import RalphError
from ralph.model.policy import Policy
from ralph.model.state import RunState
from ralph.model.story import Story
from ralph.project import runner_files, status
from ralph.project.inbox import Inbox
from ralph.project.locations import Project
from ralph.project.prd.file import Prd
from ralph.project.templates import OVERRIDES, Templates
from ralph.project.toolchain import Toolchain
from ralph.runner import parking
from ralph.runner.prompt import Briefing, story_prompt
from ralph.system import files


def prompt(project: Project, id: str | None) -> str:
    """As the agent would get it, but for what only running the checks would tell."""
    prd = status.coming_prd(project)
    story = prd.story(id) if id else schedule.next_story(prd.stories)
    if story is None:
        raise RalphError("No story is ready to be worked on. Name one to see its prompt: `ralph prompt ID`.")
    return render(project, prd, story)


def render(project: Project, prd: Prd, story: Story) -> str:
    state, git = status.state_of(project, prd), project.repository
    briefing = Briefing(
        task=story,
        config=project.config,
        toolchain=Toolchain.of_project(project),
        policy=Policy(review=project.config.review.when),
        own=runner_files.for_prd(project, prd),
        feedback=state.stories[story.id].feedback,
        continues=bool(git and git.resolve(parking.ref(project.feature(prd.branch_name), story.id))),
        notes=notes(project, state),
    )
    memory = files.read(project.progress_path), files.read(project.guardrails_path)
    text = story_prompt(Templates.load(project.root), briefing, prd, *memory)
    secrets = project.secrets.except_those_in(git, "HEAD") if git else project.secrets
    return secrets.mask(text)


def notes(project: Project, state: RunState) -> list[str]:
    """Those of earlier runs, and those that still wait in the inbox."""
    kept = list(state.notes)
    if project.repository:
        for _, text in Inbox(project.state_dir).pending("note"):
            kept = [*kept, text] if text else []  # an empty note clears the others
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
