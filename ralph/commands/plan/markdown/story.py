"""One story of a markdown PRD: its id, its labelled fields, and the stories that it names."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from ralph.commands.plan.markdown.outline import Block, Section, label_of, outline, split_item
from ralph.model.errors import RalphError, did_you_mean
from ralph.model.text import one_line
from ralph.project.prd.aliases import PRIORITIES, Raw, fold, state_of
from ralph.project.prd.reading import id_by_position

_ID = (
    r"(?P<prefix>(?i:user story|story|task|us)|[A-Z]{1,10}(?:-[A-Z]{1,10})*)"
    r"[-_ ]?#?(?P<number>\d{1,9}(?:\.\d+)*[a-z]?)\b"
)
_NUMBERED = re.compile(
    r"[^\w\[(]*(?:[\d.]+\s+)?(?i:(?:user )?story:? (?=\D))?"  # an emoji, a section number, "Story:"
    rf"[\[(`]?{_ID}[\])`]?(?P<mark>\s*[:：.|—–-]+|$)?\s*(?P<title>.*)"
)
_STORY_WORD = re.compile(r"(us|userstory|story|task)(-|$)")
_DEPENDS = re.compile(r"\s*\((?:depends on|blocked by|after):? ([^)]*\d[^)]*)\)", re.IGNORECASE)
_PLEDGE = re.compile(
    r"(?i)\W*(yes\W+)?I(['’]\w+| (have|am|agree|confirm|would|will|understand|read|\w+ed))\b"
)
_FIELDS = {
    "description": ("description", "userstory", "story"),
    "criteria": ("acceptancecriteria", "acceptance", "criteria", "ac", "definitionofdone", "donewhen"),
    "depends": (
        "dependson",
        "depends",
        "dependencies",
        "dependency",
        "blockedby",
        "requires",
        "prerequisites",
    ),
    "priority": ("priority",),
    "status": ("status",),
    "notes": ("notes", "note"),
    "checks": ("checks",),
    "browser": ("browsersteps",),
    "mayEdit": ("mayedit",),
    "supersedes": ("supersedes",),
}
_FIELD_OF = {name: field for field, names in _FIELDS.items() for name in names}
_ONE_LINE = ("depends", "priority", "status", "supersedes")


@dataclass
class Entry:
    """A story's text, sorted by field."""

    line: int
    id: str
    title: str
    ticked: bool | None
    fields: dict[str, list[Block]] = field(default_factory=dict)

    def take(self, name: str) -> list[Block]:
        return [block for block in self.fields.pop(name, []) if block.text.strip()]

    def note(self, label: str, text: str) -> None:
        """What cannot be read as a field still reaches the agent."""
        self.fields.setdefault("notes", []).append(Block("prose", self.line, f"{label}: {text}"))


def has_story_id(title: str) -> bool:
    found = _NUMBERED.fullmatch(title)
    return bool(found and _STORY_WORD.match(found["prefix"].lower().replace(" ", "")))


def split_id(title: str, strict: bool) -> tuple[str, str]:
    """With `strict`, a mark must follow the id, so that "S3 uploads" has none."""
    found = _NUMBERED.fullmatch(title)
    if not found or (strict and not found["mark"] and not re.match(r"\W*US", title)):
        return "", re.sub(r"^\d+[.)]\s+", "", title)
    if fold(found["prefix"]) in ("userstory", "story", "task") and not found["prefix"].isupper():
        number = found["number"]
        return id_by_position(int(number)) if number.isdigit() else f"US-{number}", found["title"]
    return title[found.start("prefix") : found.end("number")].replace(" ", "-"), found["title"]


def criteria_in(text: str) -> list[str]:
    """An issue's checklist, or the list under its "Acceptance criteria". A form's boxes are no work."""
    entry = read_entry(outline(text))
    for name in ("description", "notes"):
        blocks = [b for b in entry.fields.get(name, []) if b.ticked is None or not _PLEDGE.match(b.text)]
        has_work = any(block.ticked is False for block in blocks)
        entry.fields[name] = [block for block in blocks if has_work or not block.ticked]
    return [_whole(block) for block in _criteria(entry)]


def read_entry(section: Section, ticked: bool | None = None, strict: bool = False) -> Entry:
    id, title = split_id(section.title, strict or not has_story_id(section.title))
    entry = Entry(section.line, id, _DEPENDS.sub("", title), ticked)
    if depends := _DEPENDS.search(title):
        entry.fields["depends"] = [Block("prose", section.line, depends[1])]
    for part in section.walk():
        name = "description" if part is section else _field_named(part.title)
        if not name:
            name = "criteria" if "criteria" in entry.fields and _under_criteria(section, part) else "notes"
            entry.fields.setdefault(name, []).append(Block("prose", part.line, f"{part.title}:"))
        _sort(part.blocks, name, entry.fields)
    return entry


def _under_criteria(story: Section, part: Section) -> bool:
    return any(_field_named(child.title) == "criteria" and part in child.walk() for child in story.children)


def _field_named(label: str) -> str | None:
    return _FIELD_OF.get(re.sub(r"\(.*\)|[\W\d_]", "", label.casefold()))


def _sort(blocks: list[Block], name: str, fields: dict[str, list[Block]]) -> None:
    """Files each block under the field that the last label named."""
    fields.setdefault(name, [])
    for block in blocks:
        text = re.sub(r"(?i)^(\W*depends on)\**\s+(?=\S*\s?\d)", r"\1: ", split_item(block)[0])
        label = label_of(text) if block.kind != "code" and block.ticked is None else None
        named = _field_named(label[0]) if label else None
        if block.kind == "item" and name == "criteria" and named != "depends":
            named = None  # a criterion may well begin with "Status:"
        if label and named:
            value, below = label[1], split_item(block)[1]
            fields.setdefault(named, []).append(Block("prose", block.line, value))
            fields[named] += outline(below, block.line + 1).blocks if below else []
            if block.kind == "prose" and not (named in _ONE_LINE and value):
                name = named
            continue
        if name in _ONE_LINE and block.ticked is not None and not re.match(rf"#\d|{_ID}", block.text):
            name = "description"
        if label and block.kind == "prose" and name != "description" and text.startswith("**"):
            name = name if name == "criteria" and not _is_aside_label(label) else "notes"
        fields.setdefault(name, []).append(block)


def _is_aside_label(label: tuple[str, str]) -> bool:
    """Whether a label among the criteria ends them, rather than naming a group of them."""
    return bool(label[1] or re.search(r"(?i)note|detail|technical|scope|files|implement|question", label[0]))


def _criteria(entry: Entry) -> list[Block]:
    """Takes the criteria: the labelled list and any checkbox; failing those, the description's bullets."""
    labelled = entry.fields.pop("criteria", [])
    kind = "item" if any(block.kind == "item" for block in labelled) else "prose"
    found = [block for block in labelled if block.kind == kind]
    entry.fields.setdefault("notes", []).extend(block for block in labelled if block.kind != kind)
    for name in ("description", "notes"):
        found += [block for block in entry.fields.get(name, []) if block.ticked is not None]
    found = found or [block for block in entry.fields.get("description", []) if block.kind == "item"]
    for name, blocks in entry.fields.items():
        entry.fields[name] = [block for block in blocks if block not in found]
    return sorted((block for block in found if block.text.strip()), key=lambda block: block.line)


def to_story(entry: Entry, entries: list[Entry], path: Path) -> Raw:
    criteria = _criteria(entry)
    ticked = entry.ticked if entry.ticked is not None else bool(criteria) and all(b.ticked for b in criteria)
    extras: Raw = {}
    for name, key in (("depends", "dependsOn"), ("supersedes", "supersedes")):
        if name in entry.fields and (ids := _links(entry, name, entries, path)) is not None:
            extras[key] = ids
    extras |= {name: spans for name in ("checks", "mayEdit") if (spans := _code_spans(entry, name))}
    extras |= _browser_steps(entry)
    priority, state = _priority(entry), _state(entry)
    description = prose(entry.fields.get("description", []))
    return {
        "id": entry.id,
        "title": entry.title or one_line(description.partition("\n")[0]),
        "description": description,
        "acceptanceCriteria": [_whole(block) for block in criteria],
        "priority": priority,
        "passes": "skipped" if state == "skipped" else state == "done" if state else ticked,
        "notes": prose(entry.fields.get("notes", [])),
        **extras,
    }


def _links(entry: Entry, name: str, entries: list[Entry], path: Path) -> list[str] | None:
    """The ids that a field names; None if it speaks only of something else, such as libraries."""
    found: list[str] = []
    understood = True
    for block in entry.take(name):
        try:
            named = _named(block.text.strip(), entries)
        except LookupError as unknown:
            id, ids = unknown.args[0], [other.id for other in entries]
            hint = did_you_mean(id, ids) or " Use a story's id, or remove it."
            message = f'{path}:{block.line}: {entry.id} names "{id}", which is not a story.{hint}'
            raise RalphError(message) from None
        if not named and not re.match(r"(?i)\W*(none\b|nothing\b|n/?a\b|$)", block.text):
            entry.note(name.capitalize(), block.text)
            understood = False
        found += named
    return list(dict.fromkeys(found)) if found or understood else None


def _named(text: str, entries: list[Entry]) -> list[str]:
    """Stories by title, by number, by id in any spelling, or as a range such as "US-1 to US-3"."""
    order = [entry.id for entry in entries]
    ids, titles = {_id_key(id): id for id in order}, {fold(entry.title): entry.id for entry in entries}
    prefixes = [re.sub(r"[\d.]+[a-z]?$", "", id) for id in order]
    if re.fullmatch(r"(#?\d+|,|and|\s)+", text):
        text = re.sub(r"#?(\d+)", rf"{prefixes[0]}\1", text)
    named = [titles[fold(part)] for part in text.split(",") if fold(part) in titles]
    end = 0
    for mention in re.finditer(rf"\b{_ID}", text):
        id = split_id(mention[0], strict=False)[0]
        if _id_key(id) in ids:
            id = id if id in order else ids[_id_key(id)]
            if end and text[end : mention.start()].strip() in ("through", "to", "..", "–"):
                named += order[order.index(named[-1]) : order.index(id)]
            named.append(id)
            end = mention.end()
        elif _id_key(re.sub(r"[\d.]+[a-z]?$", "", id)) in map(_id_key, prefixes):
            raise LookupError(id)
    return named


def _id_key(id: str) -> str:
    return re.sub(r"[-_ ]|(?<!\d)0+(?=\d)", "", id.casefold())


def _priority(entry: Entry) -> int | None:
    text = prose(entry.take("priority"))
    if number := re.match(r"(?i)\W*p?(\d{1,9})\b", text):
        return int(number[1])
    priority = PRIORITIES.get(fold(re.sub(r"\(.*|[^\w\s]", "", text)))
    if text and priority is None:
        entry.note("Priority", text)
    return priority


def _state(entry: Entry) -> str | None:
    text = prose(entry.take("status"))
    state = state_of(re.sub(r"\(.*|[^\w\s]", "", text) or text) if text else None
    if text and not state:
        entry.note("Status", text)
    return state


def _code_spans(entry: Entry, name: str) -> list[str]:
    """Only what is written as code, alone on its line, is taken for a command or a path."""
    spans = []
    for block in entry.take(name):
        if span := re.fullmatch(
            r"(`+) ?((?:(?!\1).)+?) ?\1", "\n".join(split_item(block)).strip(), re.DOTALL
        ):
            spans.append(span[2])
        else:
            entry.note(name.capitalize(), _whole(block))
    return spans


def _browser_steps(entry: Entry) -> Raw:
    blocks = entry.take("browser")
    try:
        return {"browser": [json.loads(block.text.strip().strip("`")) for block in blocks]} if blocks else {}
    except ValueError:
        entry.note("Browser steps", prose(blocks))
        return {}


def _whole(block: Block) -> str:
    """An item with what is under it. Lines that were only wrapped are joined again."""
    first, rest = split_item(block)
    return f"{first} {rest}" if rest[:1].isalpha() else f"{first}\n{rest}".strip()


def prose(blocks: list[Block]) -> str:
    lines = (f"- {block.text}" if block.kind == "item" else block.text for block in blocks)
    text = re.sub(r"\*\*(As an?|I want(?: to)?|So that)\*\*", r"\1", "\n".join(lines))
    return re.sub(r"\n{3,}", "\n\n", text).strip()
