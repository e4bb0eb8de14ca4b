"""`ralph prd import FILE`: markdown and JSON that ralph can read itself, and the rest through the agent."""

import re
from dataclasses import replace
from pathlib import Path

from ralph.commands.plan import display, saving
from ralph.commands.plan.draft import drafted, upstream
from ralph.commands.plan.markdown.document import read_markdown
from ralph.commands.plan.planner import AgentFlags, Planner, approved
from ralph.model.errors import PrdError, RalphError
from ralph.model.text import count, decode, listed, plain
from ralph.project.locations import Project
from ralph.project.prd.features import same_feature, share_a_story
from ralph.project.prd.file import MAX_BYTES, Prd, parse_prd
from ralph.project.prd.reading import find_stories
from ralph.views import ask
from ralph.views.console import say, warn

_CONFLICT = re.compile(r"^<{7} .*?^={7}$.*?^>{7} ", re.MULTILINE | re.DOTALL)


def import_file(project: Project, source: Path, output: Path | None, agent: AgentFlags, yes: bool) -> None:
    target = replace(project, named_prd=output.resolve()) if output else project
    text = read_source(source)
    is_json = source.suffix.lower() in (".json", ".jsonc") or re.match(r'\s*(\{|\[\s*[{"])', text)
    if target.prd_path == source.resolve() and not is_json:
        raise RalphError(f"The PRD would overwrite {source}. Name another file with -o.")
    with saving.owning(project, "prd import"):
        prd = _from_json(source) if is_json else _from_markdown(text, source)
        if prd is None:
            say(f"{source} has no stories that ralph can read alone, so it asks the agent.")
            planner = Planner(project, agent, "convert", text, source.stem)
            may_ask = not yes and ask.is_interactive()
            prd = approved(planner.draft(), project.toolchain, planner, may_ask=may_ask)
        elif any(story.checks for story in prd.stories):
            display.show_prd(prd)
        prd = _write(target, saving.with_source(prd, target, source.resolve()), archive=not output)
    report(target, prd, f"Imported {count(len(prd.stories), 'story', 'stories')} into")


def report(project: Project, prd: Prd, what: str) -> None:
    if done := [story.id for story in prd.stories if story.passes]:
        say(f"Marked as done: {listed(done)}. Reopen one with `ralph prd reset ID`.")
    steps = f"`ralph prd lint`, then `{saving.run_command(project)}`"
    say(f"{what} {project.name(project.prd_path)}. Next: {steps}.")


def read_source(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise RalphError(
            f"Cannot read {path}: {error.strerror}. Name a markdown, JSON or text file."
        ) from None
    if len(data) > MAX_BYTES:
        raise RalphError(f"{path} is over 10 MB, which is the limit for a PRD. Split it into features.")
    try:
        text = decode(data)
    except UnicodeError:
        text = data.decode("cp1252", errors="replace")
        if "\0" not in text:
            warn(f"{path} is not UTF-8, so it was read as Windows-1252. If that is wrong, save it as UTF-8.")
    if "\0" in text or text.startswith("%PDF"):
        raise RalphError(f"{path} is not a text file. Export it as markdown or plain text.")
    if not text.strip():
        raise RalphError(f"{path} is empty. Describe the feature in it first.")
    return plain(re.sub(r"\r\n?", "\n", text))


def _from_json(source: Path) -> Prd | None:
    """None if only its shape is strange. An agent must not paper over a cut-off file or a duplicate id."""
    try:
        return drafted(upstream(parse_prd(source.read_bytes(), source), source.stem))
    except PrdError as error:
        if error.convertible:
            return None
        raise


def _from_markdown(text: str, source: Path) -> Prd | None:
    if "\n>>>>>>> " in text and (conflict := _CONFLICT.search(text)):
        line = text.count("\n", 0, conflict.start()) + 1
        raise RalphError(f"{source}:{line}: there are merge conflict markers. Resolve the conflict first.")
    document = read_markdown(text, source)
    try:
        return drafted(document) if document else None
    except RalphError as error:
        raise RalphError(f"{source}: {error}") from None


def _write(project: Project, prd: Prd, *, archive: bool) -> Prd:
    old = saving.current(project)
    if old and _is_revision(old, prd):
        prd = _updated(old, prd)
        saving.replace_file(project, prd)
    elif archive:
        saving.begin_feature(project, prd := saving.on_new_branch(prd, project))
    else:
        saving.replace_file(project, prd)
    return prd


def _is_revision(old: Prd, new: Prd) -> bool:
    if old.source and (old.source, old.project) == (new.source, new.project):
        # The same document under the same heading. Its branch may have been renamed or numbered since.
        new = replace(new, branch_name=old.branch_name)
    return same_feature(old, new) and share_a_story(old, new)


def _updated(old: Prd, new: Prd) -> Prd:
    """On a second import, stories keep their flags and the fields that the source lacks."""
    earlier = {raw["title"]: raw for raw in upstream(old, new.project)["userStories"]}
    stories = []
    for raw in find_stories(new.document)[1]:
        kept = {key: value for key, value in earlier.get(raw["title"], {}).items() if not raw.get(key)}
        stories.append(raw | {key: kept[key] for key in kept if key not in ("dependsOn", "supersedes")})
    if gone := [raw["id"] for title, raw in earlier.items() if all(s.title != title for s in new.stories)]:
        warn(f"The source no longer has {listed(gone)} under the same title.")
    return drafted(new.document | {"branchName": old.branch_name or new.branch_name, "userStories": stories})
