"""BMAD: `epics.md`, or one story's file. `sprint-status.yaml` says which stories are done."""

import re
from pathlib import Path

from ralph.project.plans import markdown
from ralph.project.plans.base import Format, Mark, Plan, PlannedStory, Remark, existing, text_of
from ralph.project.plans.criteria import split_criteria
from ralph.project.plans.markdown import Section
from ralph.project.prd.aliases import state_of

STATUS_FILE = "sprint-status.yaml"
_STATUS_FOLDERS = (".", "implementation-artifacts", "sprint-artifacts", "stories")
# "Story 1.2: Log in", with that word in any language
_STORY = re.compile(
    r"\W*(?P<word>[^\W\d][^\d:：]{0,20}?)\s*(?P<id>\d+[a-z]?[.-]\d+[a-z]?(?:\.\d+)?)\s*[:：—–-]\s*(?P<title>.+)"
)
# "  1-2-log-in: done". It is found by a pattern, as a YAML parser would not keep the file's other bytes.
_STATUS = re.compile(
    r"""
    (?<![^\r\n]) [ \t]+ ["']?
    (?P<key> (?:story-)? (?P<id>\d+[a-z]?[.-]\d+[a-z]?(?:\.\d+)?) (?:-[^:"'\r\n]*)? )
    ["']? [ \t]* : [ \t]* ["']? (?P<status>\w[\w-]*)
    """,
    re.VERBOSE,
)
_BREAKDOWN_IN_TITLE = re.compile(r"\W*Epic Breakdown\W*", re.IGNORECASE)


class Bmad(Format):
    name = "BMAD"
    unit = "story"
    usual_places: tuple[str, ...] = (
        "_bmad-output/planning-artifacts/epics*.md",
        "_bmad-output/planning-artifacts/epics/epic*.md",
        "_bmad-output/epics*.md",
        "docs/planning-artifacts/epics*.md",
        "docs/epics*.md",
    )
    done_mark, open_mark = "done", "in-progress"

    def recognizes(self, path: Path, text: str) -> bool:
        is_epics = "epic" in path.name.lower()
        is_in_its_folder = any(part.startswith(("_bmad", ".bmad")) for part in path.parts)
        if is_epics:
            is_its_own = is_in_its_folder or "**Given" in text or _status_file(path) is not None
        else:
            is_its_own = is_in_its_folder or path.with_name(STATUS_FILE).is_file()
        return bool(is_its_own and _story_sections(markdown.parse(text)))

    def read(self, path: Path, text: str) -> Plan:
        document, status_file = markdown.parse(text), _status_file(path)
        sections = _story_sections(document)
        stories = [_story(section) for section in sections]
        remarks = markdown.tasks_left_out(path, document, [task for each in sections for task in each.tasks])
        if status_file:
            remarks += _take_statuses(stories, status_file, path)
        else:
            remarks.append(Remark(path, 1, f"there is no {STATUS_FILE} near it, so every story is open"))
        documents = []
        for folder in (path.parent, path.parent.parent / "planning-artifacts"):
            documents += existing(folder, "[pP][rR][dD]", "prds", "[pP][rR][dD].md", "architecture*", "ux*")
        title = _BREAKDOWN_IN_TITLE.sub("", document.first_title)
        return Plan(path.stem, title, stories, status_file, list(dict.fromkeys(documents)), remarks)

    def marks(self, text: str, tag: str) -> list[Mark]:
        return [_mark(found) for found in _STATUS.finditer(text)]


def _status_file(path: Path) -> Path | None:
    """Beside the epics, or in a neighbouring folder. It is not looked for beyond the repository."""
    for top in path.parents[:3]:
        if found := existing(top, *(f"{folder}/{STATUS_FILE}" for folder in _STATUS_FOLDERS)):
            return found[0]
        if (top / ".git").exists():
            break
    return None


def _story_sections(document: Section) -> list[Section]:
    """A list of the stories may come before the stories themselves. Then the ones with criteria count."""
    headings = {section: found for section in document.walk() if (found := _STORY.match(section.title))}
    in_english = {section: found for section, found in headings.items() if "story" in found["word"].lower()}
    with_criteria = {
        section: found for section, found in headings.items() if split_criteria(section.lines)[0]
    }
    headings = in_english or with_criteria
    sections = document.outermost(lambda section: section in headings)
    full = [section for section in sections if section in with_criteria]
    ids = {headings[section]["id"] for section in full}
    return [section for section in sections if section in full or headings[section]["id"] not in ids]


def _story(section: Section) -> PlannedStory:
    heading = _STORY.match(section.title)
    assert heading
    criteria, rest = split_criteria(section.lines)
    description = markdown.as_text(rest)
    id = heading["id"].replace("-", ".")
    return PlannedStory(id, heading["title"], description, criteria or [description or section.title], "open")


def _mark(status: re.Match[str]) -> Mark:
    return Mark(status["key"], "", *status.span("status"), done=state_of(status["status"]) == "done")


def _take_statuses(stories: list[PlannedStory], status_file: Path, path: Path) -> list[Remark]:
    text, by_id = text_of(status_file), {story.id: story for story in stories}
    epics, remarks = {id.partition(".")[0] for id in by_id}, []
    for status in _STATUS.finditer(text):
        id, state = status["id"].replace("-", "."), state_of(status["status"]) or "open"
        story = by_id.get(id)
        if story and not story.marks:
            story.state, story.marks = state, [_mark(status)]
            names = (f"{status['key']}.md", f"stories/{status['key']}.md")
            story.documents = [file for name in names if (file := status_file.parent / name).is_file()]
        elif state == "open" and len(stories) > 1 and id.partition(".")[0] in epics:
            line = len(text[: status.end()].splitlines())
            remarks.append(Remark(status_file, line, f"{status['key']} is no story of {path.name}"))
    if missing := [story.id for story in stories if not story.marks]:
        remarks.append(Remark(status_file, 1, f"no status for {', '.join(missing)}, which count as open"))
    return remarks
