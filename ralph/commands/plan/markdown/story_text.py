"""One story's text, sorted by the field that each label or subheading names."""

import re
from dataclasses import dataclass, field

from ralph.commands.plan.markdown.ids import ID_IN_TEXT, has_story_id, split_id
from ralph.commands.plan.markdown.outline import Block, Label, OutlineSection, label_of, outline
from ralph.project.prd.aliases import LAST_RESORTS, STORY_FIELDS

CRITERIA = "acceptanceCriteria"
FREE_TEXT_FIELDS = ("description", "notes")
_ONE_LINE_FIELDS = ("dependsOn", "priority", "passes", "supersedes")

# A label names a field as a key does in a prd.json, with these exceptions.
_FIELDS_WITHOUT_LABEL = ("id", "title", "passes", "skipped")
_KEYS_THAT_ARE_NO_LABELS = {"details", "successcriteria", "deps", "browser", *LAST_RESORTS}
_FURTHER_LABELS = {
    "ac": CRITERIA,
    "donewhen": CRITERIA,
    "requires": "dependsOn",
    "prerequisites": "dependsOn",
    "status": "passes",
}

_ALL_BUT_LETTERS = re.compile(r"\(.*\)|[\W\d_]")
# "Add import (depends on US-002)"
_DEPENDS_IN_TITLE = re.compile(r"\s*\((?:depends on|blocked by|after):? ([^)]*\d[^)]*)\)", re.IGNORECASE)
# "Depends on US-002", which is a label without its colon
_DEPENDS_WITHOUT_COLON = re.compile(r"^(\W*depends on)\**\s+(?=\S*\s?\d)", re.IGNORECASE)
_ISSUE_NUMBER = re.compile(r"#\d")
_ASIDE_WORDS = re.compile(r"note|detail|technical|scope|files|implement|question", re.IGNORECASE)


@dataclass
class StoryText:
    line: int
    id: str
    title: str
    ticked: bool | None
    """None unless the story is a list item with a checkbox."""
    fields: dict[str, list[Block]] = field(default_factory=dict)
    """By their keys in a prd.json. A field whose label has nothing under it is here too."""
    lines: set[int] = field(default_factory=set)
    """Those on which its headings and blocks begin."""

    def blocks(self, name: str) -> list[Block]:
        return self.fields.get(name, [])

    def add(self, name: str, *blocks: Block) -> None:
        self.fields.setdefault(name, []).extend(blocks)

    def take(self, name: str) -> list[Block]:
        """Removes a field, and returns its blocks that are not blank."""
        return [block for block in self.fields.pop(name, []) if block.text.strip()]

    def note(self, label: str, text: str) -> None:
        """Keeps in the notes what cannot be read as a field, so that it still reaches the agent."""
        self.add("notes", Block("prose", self.line, f"{label}: {text}"))


def read_story_text(
    section: OutlineSection, ticked: bool | None = None, *, in_list: bool = False
) -> StoryText:
    id, title = split_id(section.title, needs_separator=in_list or not has_story_id(section.title))
    story = StoryText(section.line, id, _DEPENDS_IN_TITLE.sub("", title), ticked)
    story.lines = section.first_lines()
    if depends := _DEPENDS_IN_TITLE.search(title):
        story.add("dependsOn", Block("prose", section.line, depends[1]))
    _sort_blocks(story, section.blocks, "description")
    for child in section.children:
        _sort_subsection(story, child)
    return story


def _sort_subsection(story: StoryText, section: OutlineSection) -> None:
    """A heading that names no field is kept as a line: of the criteria if it is under them, else of notes."""
    default = CRITERIA if _field_named(section.title) == CRITERIA else "notes"
    for part in section.walk():
        name = _field_named(part.title)
        if name is None:
            name = default
            story.add(name, Block("prose", part.line, f"{part.title}:"))
        _sort_blocks(story, part.blocks, name)


def _sort_blocks(story: StoryText, blocks: list[Block], current: str) -> None:
    """Files each block under the field that the last label named, beginning with `current`."""
    story.add(current)
    for block in blocks:
        label = _label_on(block)
        named = _field_opened(block, label, current)
        if label is None or named is None:
            current = _field_continued(block, label, current)
            story.add(current, block)
            continue
        story.add(named, Block("prose", block.line, label.value))
        if block.nested_text:
            story.add(named, *outline(block.nested_text, block.line + 1).blocks)
        is_complete = block.kind == "item" or (named in _ONE_LINE_FIELDS and label.value != "")
        if not is_complete:
            current = named


def _label_on(block: Block) -> Label | None:
    if block.kind == "code" or block.has_checkbox:
        return None
    return label_of(_DEPENDS_WITHOUT_COLON.sub(r"\1: ", block.first_line))


def _field_opened(block: Block, label: Label | None, current: str) -> str | None:
    """The field that the block's label names, if any."""
    if label is None:
        return None
    named = _field_named(label.name)
    is_criterion = block.kind == "item" and current == CRITERIA
    if is_criterion and named != "dependsOn":
        return None  # a criterion may well begin with "Status:"
    return named


def _field_continued(block: Block, label: Label | None, current: str) -> str:
    """The field of a block that names none. That is the current one, unless the block plainly ends it."""
    if current in _ONE_LINE_FIELDS and block.has_checkbox and not _starts_with_id(block.text):
        return "description"
    has_bold_label = block.kind == "prose" and block.first_line.startswith("**")
    if label is None or not has_bold_label or current == "description":
        return current
    names_a_group_of_criteria = current == CRITERIA and not (label.value or _ASIDE_WORDS.search(label.name))
    return CRITERIA if names_a_group_of_criteria else "notes"


def _starts_with_id(text: str) -> bool:
    return bool(_ISSUE_NUMBER.match(text) or ID_IN_TEXT.match(text))


def _field_named(label: str) -> str | None:
    key = _ALL_BUT_LETTERS.sub("", label.casefold())
    if key in _FURTHER_LABELS:
        return _FURTHER_LABELS[key]
    if key in _KEYS_THAT_ARE_NO_LABELS:
        return None
    for name, keys in STORY_FIELDS.items():
        if key in keys and name not in _FIELDS_WITHOUT_LABEL:
            return name
    return None
