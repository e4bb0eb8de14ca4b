"""BMAD: `epics.md`, a folder of epics, or one story's file. `sprint-status.yaml` says what is done."""

import re
from pathlib import Path

from ralph.project.plans import markdown
from ralph.project.plans.base import Format, Mark, Plan, PlannedStory, Remark, existing, text_of
from ralph.project.plans.criteria import split_criteria
from ralph.project.plans.markdown import Section
from ralph.project.prd.aliases import state_of

STATUS_FILE = "sprint-status.yaml"
_STATUS_FOLDERS = (".", "implementation-artifacts", "sprint-artifacts", "stories")
_ID = r"\d+[a-z]?(?:[.-]\d+[a-z]?)+"
# "Story 1.2: Log in", with that word in any language
_STORY = re.compile(rf"\W*(?P<word>[^\W\d][^\d:：]{{0,20}}?)\s*(?P<id>{_ID})\s*[:：—–-]\s*(?P<title>.+)")
# "  1-2-log-in: done". It is found by a pattern, as a YAML parser would not keep the file's other bytes.
_STATUS = re.compile(
    rf"""
    (?<![^\r\n]) [ \t]+ ["']?
    (?P<key> (?:story-)? (?P<id>{_ID}) (?:-[^:"'\r\n]*)? )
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
        "_bmad-output/planning-artifacts/epics",
        "_bmad-output/epics*.md",
        "docs/planning-artifacts/epics*.md",
        "docs/planning-artifacts/epics",
        "docs/epics*.md",
        "docs/epics",
        "docs/prd",
    )
    done_mark, open_mark = "done", "in-progress"

    def recognizes(self, path: Path, text: str) -> bool:
        if path.is_dir():
            return any(self.recognizes(file, text_of(file)) for file in _epics_in(path))
        is_epics = "epic" in path.name.lower()
        is_in_its_folder = any(part.startswith(("_bmad", ".bmad")) for part in path.parts)
        if is_epics:
            is_its_own = is_in_its_folder or "**Given" in text or _status_file(path) is not None
        else:
            is_its_own = is_in_its_folder or path.with_name(STATUS_FILE).is_file()
        return bool(is_its_own and _story_sections(markdown.parse(text)))

    def read(self, path: Path, text: str) -> Plan:
        texts = {file: text_of(file) for file in _epics_in(path)} or {path: text}
        status_file = _status_file(next(iter(texts)))
        stories, remarks = [], []
        for file, content in texts.items():
            document = markdown.parse(content)
            sections = _story_sections(document)
            stories += [_story(section) for section in sections]
            remarks += _left_out(file, document, sections)
        if status_file:
            remarks += _take_statuses(stories, status_file, path)
        else:
            remarks.append(Remark(path, 1, f"there is no {STATUS_FILE} near it, so every story is open"))
        documents = [file for file in texts if file != path]
        for folder in (path.parent, path.parent.parent / "planning-artifacts"):
            documents += existing(folder, "[pP][rR][dD]", "prds", "[pP][rR][dD].md", "architecture*", "ux*")
        title = _BREAKDOWN_IN_TITLE.sub("", markdown.parse(text).first_title)
        return Plan(path.stem, title, stories, status_file, list(dict.fromkeys(documents)), remarks)

    def marks(self, text: str, tag: str) -> list[Mark]:
        return [_mark(found) for found in _STATUS.finditer(text)]


def _epics_in(folder: Path) -> list[Path]:
    """The files over which the epics were split, with epic 2 before epic 10."""
    files = existing(folder, "[eE]pic*.md") if folder.name.lower() in ("epics", "prd") else []
    return sorted(files, key=lambda file: [int(number) for number in re.findall(r"\d+", file.name)])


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
    with_criteria = {section for section in headings if split_criteria(section.lines)[0]}
    in_english = {section for section, found in headings.items() if "story" in found["word"].lower()}
    english_ids = {headings[section]["id"] for section in in_english}
    known = in_english or with_criteria
    beside = {child for parent in document.walk() if known & {*parent.children} for child in parent.children}

    def is_story(section: Section) -> bool:
        if section in known or section not in headings:
            return section in known
        is_new = headings[section]["id"] not in english_ids and known.isdisjoint(section.walk())
        return is_new and (section in with_criteria or section in beside)

    sections = document.outermost(is_story)
    ids = {headings[section]["id"] for section in sections if section in with_criteria}
    return [section for section in sections if section in with_criteria or headings[section]["id"] not in ids]


def _left_out(path: Path, document: Section, stories: list[Section]) -> list[Remark]:
    """Checkboxes outside the stories, and criteria under a heading that does not read as a story's."""
    remarks = markdown.tasks_left_out(path, document, [task for story in stories for task in story.tasks])
    levels = {story.level for story in stories}
    for section in document.outermost(lambda section: section in stories or section.level in levels):
        if {*stories}.isdisjoint(section.walk()) and split_criteria(section.lines)[0]:
            problem = f'this has criteria, but no heading like "Story 1.2: Title" of its own: {section.title}'
            remarks.append(Remark(path, section.number, problem))
    return remarks


def _story(section: Section) -> PlannedStory:
    heading = _STORY.match(section.title)
    assert heading
    criteria, rest = split_criteria(section.lines)
    description = markdown.as_text(rest)
    id = heading["id"].replace("-", ".")
    story = PlannedStory(
        id, heading["title"], description, criteria or [description or section.title], "open"
    )
    if "~~" in section.title[: heading.start("word")]:  # struck out, as in "~~Story 1.2: Log in~~ (dropped)"
        story.title, story.state = story.title.replace("~~", ""), "skipped"
    return story


def _mark(status: re.Match[str]) -> Mark:
    return Mark(status["key"], "", *status.span("status"), done=state_of(status["status"]) == "done")


def _stories_by_key(stories: list[PlannedStory], statuses: list[re.Match[str]]) -> dict[str, PlannedStory]:
    """A key is an id and a title, so "1-2-3-columns" may be story 1.2.3, or story 1.2, "3 columns"."""

    def words(text: str) -> list[str]:
        return re.findall(r"[^\W_]+", text.casefold())

    def fit(story: PlannedStory, status: re.Match[str]) -> int:
        id, title, numbers = words(story.id), words(story.title), words(status["id"])
        if numbers[: len(id)] != id:
            return 0
        if words(status["key"].removeprefix("story-")) == id + title:
            return 3
        return 2 if numbers == id else int(numbers[len(id)] in title)

    pairs = [
        (score, story, status) for story in stories for status in statuses if (score := fit(story, status))
    ]
    found: dict[str, PlannedStory] = {}
    for _, story, status in sorted(pairs, key=lambda pair: (-pair[0], pair[1].state == "skipped")):
        if not any(story is other for other in found.values()):
            found.setdefault(status["key"], story)
    return found


def _take_statuses(stories: list[PlannedStory], status_file: Path, path: Path) -> list[Remark]:
    text = text_of(status_file)
    statuses = list(_STATUS.finditer(text))
    by_key = _stories_by_key(stories, statuses)
    epics, remarks = {story.id.partition(".")[0] for story in stories}, []
    for status in statuses:
        id, state = status["id"].replace("-", "."), state_of(status["status"]) or "open"
        story = by_key.get(status["key"])
        if story and not story.marks:
            story.marks = [_mark(status)]
            if state != "open":  # one that is struck out is often left in the backlog
                story.state = state
            names = (f"{status['key']}.md", f"stories/{status['key']}.md")
            story.documents = [file for name in names if (file := status_file.parent / name).is_file()]
        elif state == "open" and len(stories) > 1 and id.partition(".")[0] in epics:
            line = len(text[: status.end()].splitlines())
            remarks.append(Remark(status_file, line, f"{status['key']} is no story of {path.name}"))
    if missing := [story.id for story in stories if not story.marks and story.state == "open"]:
        problem = f"a story without a status counts as open: {', '.join(missing)}"
        remarks.append(Remark(status_file, 1, problem))
    return remarks
