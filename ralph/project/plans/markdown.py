"""A plan's markdown, line by line, with the place of each checkbox in the text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from textwrap import dedent

from ralph.model.text import one_line, plain
from ralph.project.plans.base import Mark, Remark

_LINE = re.compile(r"\ufeff?([^\r\n]*)(?:\r\n?|\n|\Z)")
_FENCE = re.compile(r"\s*(?:[-*+] )?(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*?)(?:\s#+)?")
_RULE = re.compile(r"\s*([-*_=])(\s*\1){2,}")
_BULLET = re.compile(r"\s*(?:[-*+•]|(?P<number>\d{1,4}(?:\.\d+)*)(?:[.)]|(?<=\.\d)|(?<=\.\d\d)))\s+")
# "- [x] Text", "1. [ ] Text" or "### [-] Text". Kiro's "- [ ]* Text" is optional.
_CHECKBOX = re.compile(
    r"""
    [\s>]* (?: [-*+•] | \d{1,4}[.)] | \#{1,6} (?:\s-)? ) \s*
    \[ (?P<mark> [\sxX✓✔✅~/!?>-]? ) \] (?!\()
    (?P<optional> \\?\* (?!\S) )?
    """,
    re.VERBOSE,
)
_TICKS = ("x", "X", "✓", "✔", "✅")
_BOLD = re.compile(r"(?<![\w`/*])\*\*(?=\S)([^*]+)\*\*")
_BLANK_LINES = re.compile(r"\n{3,}")


@dataclass(frozen=True)
class Line:
    number: int
    start: int
    raw: str
    is_code: bool = False

    @cached_property
    def indent(self) -> int:
        wide = self.raw.expandtabs(4)
        return len(wide) - len(wide.lstrip())

    @cached_property
    def checkbox(self) -> re.Match[str] | None:
        return None if self.is_code else _CHECKBOX.match(self.raw)

    @cached_property
    def bullet(self) -> re.Match[str] | None:
        return None if self.is_code or self.is_rule else _BULLET.match(self.raw)

    @cached_property
    def heading(self) -> re.Match[str] | None:
        return None if self.is_code else _HEADING.fullmatch(self.raw)

    @property
    def is_rule(self) -> bool:
        return not self.is_code and bool(_RULE.fullmatch(self.raw))

    @property
    def content(self) -> str:
        """Without its bullet, checkbox or hashes."""
        if lead := self.checkbox or self.bullet:
            return self.raw[lead.end() :].strip()
        return self.heading[2] if self.heading else self.raw.strip()

    @cached_property
    def words(self) -> str:
        """The content, without bold type."""
        return " ".join(plain(_BOLD.sub(r"\1", self.content)).split())


@dataclass(frozen=True)
class Task:
    """A line with a checkbox."""

    line: Line
    details: Sequence[Line]
    """What is indented under it, but for other tasks and what is under those."""

    @property
    def is_done(self) -> bool:
        return bool(self.line.checkbox and self.line.checkbox["mark"] in _TICKS)

    @property
    def is_optional(self) -> bool:
        return bool(self.line.checkbox and self.line.checkbox["optional"])

    @property
    def text(self) -> str:
        return joined([self.line, *self.details])

    def mark(self, story: str) -> Mark:
        assert self.line.checkbox
        start, end = self.line.checkbox.span("mark")
        return Mark(self.line.words, story, self.line.start + start, self.line.start + end, self.is_done)


@dataclass(eq=False)
class Section:
    """A heading with all that is under it. The whole document is one of level 0."""

    level: int
    number: int
    title: str
    lines: list[Line] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def outermost(self, wanted: Callable[["Section"], object]) -> list["Section"]:
        found = []
        for child in self.children:
            found += [child] if wanted(child) else child.outermost(wanted)
        return found

    @cached_property
    def tasks(self) -> list[Task]:
        return [Task(line, under(self.lines, at)) for at, line in enumerate(self.lines) if line.checkbox]

    @property
    def first_title(self) -> str:
        return next((child.title for child in self.children if child.level == 1), "")

    def parts_with_tasks(self) -> list["Section"]:
        """The outermost sections that divide its tasks among them, or else the one that holds them all."""
        parts = [child for child in self.children if child.tasks]
        if len(parts) == 1 and len(inner := parts[0].parts_with_tasks()) > 1:
            return inner
        if len(parts) == 1 and parts[0].level == 1:
            return parts[0].parts_with_tasks() or parts
        return parts


def parse(text: str) -> Section:
    open_sections = [Section(0, 1, "")]
    for line in _lines(text):
        starts_section = line.heading and not line.checkbox
        level = len(line.heading[1]) if line.heading else 0
        while starts_section and open_sections[-1].level >= level:
            open_sections.pop()
        for section in open_sections:
            section.lines.append(line)
        if starts_section:
            section = Section(level, line.number, line.words)
            open_sections[-1].children.append(section)
            open_sections.append(section)
    return open_sections[0]


def _lines(text: str) -> Iterator[Line]:
    """Without comments. A fence or a comment that is never closed hides nothing."""
    found = [(match.start(1), match[1].rstrip()) for match in _LINE.finditer(text)]
    raws = [raw for _, raw in found]
    end_of_code = end_of_comment = -1
    for at, (start, raw) in enumerate(found):
        if at > max(end_of_code, end_of_comment):
            if fence := _FENCE.match(raw):
                end_of_code = _first(raws, at + 1, re.compile(rf"^\s*{fence[1]}+$"))
            elif raw.lstrip().startswith("<!--"):
                end_of_comment = _first(raws, at, re.compile("-->"))
        if at > end_of_comment:
            yield Line(at + 1, start, raw, is_code=at <= end_of_code)


def _first(raws: list[str], start: int, pattern: re.Pattern[str]) -> int:
    return next((at for at in range(start, len(raws)) if pattern.search(raws[at])), -1)


def under(lines: Sequence[Line], at: int) -> list[Line]:
    """What is indented under one of the lines, or wrapped from it. A checkbox there keeps its own lines."""
    found: list[Line] = []
    inner: Line | None = None
    for index in range(at + 1, len(lines)):
        line, before = lines[index], lines[index - 1]
        if not _belongs_to(lines[at], line, before):
            break
        if inner and _belongs_to(inner, line, before):
            continue
        inner = line if line.checkbox else None
        if not inner:
            found.append(line)
    return found


def _belongs_to(item: Line, line: Line, before: Line) -> bool:
    if not line.raw or line.indent > item.indent or (line.is_code and before.is_code):
        return True
    goes_on = line.raw[0].islower() or (before.raw.endswith(",") and not (line.bullet or line.heading))
    return bool(before.raw) and goes_on and not line.checkbox


def joined(lines: Sequence[Line]) -> str:
    """A list item or a scenario as one text. Only a nested list, a table or code keeps its lines."""
    first, *rest = lines
    text = first.words
    for line in rest:
        if line.bullet or line.is_code or line.content.startswith("|"):
            text += "\n" + plain(line.raw.expandtabs(4)[min(line.indent, first.indent) :])
        elif line.raw:
            text += " " + line.words
    return text.strip()


def lines_of(tasks: Sequence[Task]) -> list[Line]:
    """In the order of the file."""
    lines = [line for task in tasks for line in (task.line, *task.details)]
    return sorted(lines, key=lambda line: line.number)


def as_text(lines: Sequence[Line]) -> str:
    text = dedent("\n".join("" if line.is_rule else plain(line.raw) for line in lines))
    return _BLANK_LINES.sub("\n\n", text).strip("\n")


def in_no_story(path: Path, line: Line) -> Remark:
    return Remark(path, line.number, f"this task is in no story: {one_line(line.words, 100)}")


def tasks_left_out(path: Path, document: Section, taken: Sequence[Task]) -> list[Remark]:
    numbers = {task.line.number for task in taken}
    return [in_no_story(path, task.line) for task in document.tasks if task.line.number not in numbers]
