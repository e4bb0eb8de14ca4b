"""Markdown as sections of lines and list items, each with its text as the author wrote it.

markdown-it finds fenced code, comments and underlined headings. Other headings and list items are read line
by line, because PRDs bend the rules of markdown: a bullet is "•", a list is indented by four spaces, or a
heading stands straight under an HTML tag. markdown-it would find no story there.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from textwrap import dedent
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

# "- Text", "2) Text" or "* [x] Text"
_LIST_ITEM = re.compile(
    r"""
    \s* (?: [-*+•] | \d{1,4}[.)] ) \s+
    (?: \[ (?P<checkbox>[ xX]?) \] (?:\s+|$) )?
    (?P<text>.*)
    """,
    re.VERBOSE,
)
# "## Title" or "## Title ##"
_HEADING = re.compile(r" {0,3}(?P<hashes>#{1,6})\s+(?P<title>\S.*?)(?:\s#+)?")
# "---" or "* * *"
_RULE = re.compile(r"\s*([-*_=])(\s*\1){2,}\s*")
# YAML between two lines of "---", at the very start
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n\w[\w-]*:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
# "Name: value", "**Name:** value" or "**Name**: value"
_LABELLED_LINE = re.compile(
    r"""
    [*_]{0,2}
    (?P<name> [^\W\d_] [^:：*_`]{0,40}? )   # begins with a letter
    [*_]{0,2} [:：] (?: [*_]{1,2} (?=\s|$) )?
    \s* (?P<value>.*)
    """,
    re.VERBOSE | re.DOTALL,
)
_BOLD_LINE = re.compile(r"(?:\*\*|__)([^*]+?)(?:\*\*|__)")
# "**words**", but not the stars of a pattern such as src/**/test/**
_BOLD_WORDS = re.compile(r"(?<![\w`/*])\*\*(?=\S)([^*]+)\*\*")
_BOLD_STORY_PHRASE = re.compile(r"\*\*(As an?|I want(?: to)?|So that)\*\*")
_COMMENT = re.compile(r"<!--.*?-->")
_START_OF_A_FIELD = re.compile(r"\*\*|Depends|Priority|Status|As an?\b")
_BLANK_LINES = re.compile(r"\n{3,}")


@dataclass
class Block:
    """A line of prose, a line of code, or a list item with all that is indented under it."""

    kind: Literal["prose", "code", "item"]
    line: int
    text: str
    ticked: bool | None = None
    """None unless it is an item with a checkbox."""

    @property
    def has_checkbox(self) -> bool:
        return self.ticked is not None

    @property
    def first_line(self) -> str:
        return self.text.partition("\n")[0].strip()

    @property
    def nested_text(self) -> str:
        """What is indented under an item's first line."""
        return dedent(self.text.partition("\n")[2]).rstrip()

    @property
    def whole_text(self) -> str:
        """An item with what is under it. A line that was only wrapped is joined again."""
        if self.nested_text[:1].isalpha():
            return f"{self.first_line} {self.nested_text}"
        return f"{self.first_line}\n{self.nested_text}".strip()


@dataclass
class OutlineSection:
    """A heading, the blocks straight under it, and the sections of its subheadings."""

    level: int
    line: int
    title: str
    blocks: list[Block] = field(default_factory=list)
    children: list["OutlineSection"] = field(default_factory=list)

    def walk(self) -> Iterator["OutlineSection"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def first_lines(self) -> set[int]:
        """The numbers of the lines on which a heading or a block begins, here or further down."""
        headings = {section.line for section in self.walk()}
        return headings | {block.line for section in self.walk() for block in section.blocks}


class Label(NamedTuple):
    name: str
    value: str


@dataclass
class _SpecialLines:
    """The lines that cannot be understood without their neighbours, by index."""

    code: set[int] = field(default_factory=set)
    comments: set[int] = field(default_factory=set)
    underlined: dict[int, int] = field(default_factory=dict)
    """Each with its heading's level."""


def outline(text: str, first_line: int = 1) -> OutlineSection:
    """The whole text, as a section of level 0."""
    lines = _lines_of(text)
    special = _special_lines(lines)
    builder = _OutlineBuilder(first_line)
    for index, line in enumerate(lines):
        number = first_line + index
        if index in special.code:
            builder.add_code(number, line)
        else:
            visible = "" if index in special.comments else _COMMENT.sub("", line).rstrip()
            builder.add_text(number, visible, special.underlined.get(index))
    return builder.document


def _lines_of(text: str) -> list[str]:
    """Front matter becomes blank lines, so that the other lines keep their numbers."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").replace("\ufeff", "")
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    return [line.rstrip() for line in text.split("\n")]


def _special_lines(lines: list[str]) -> _SpecialLines:
    special = _SpecialLines()
    for token in MarkdownIt("commonmark").disable("inline").parse("\n".join(lines)):
        start, end = token.map or (0, 0)
        if token.type == "fence":
            special.code.update(range(start, end))
        elif token.type == "html_block" and _is_comment(token.content.strip()):
            special.comments.update(range(start, end))
        elif token.type == "heading_open" and token.markup in ("=", "-"):
            above_the_underline = lines[start : end - 1]
            if _is_title(above_the_underline):
                special.underlined[start] = int(token.tag.removeprefix("h"))
    return special


def _is_comment(html: str) -> bool:
    return html.startswith("<!--") and html.endswith("-->")


def _is_title(lines: list[str]) -> bool:
    """A rule straight under a sentence or a field is meant as a rule, whatever markdown makes of it."""
    return len(lines) == 1 and not lines[0].endswith(".") and not _START_OF_A_FIELD.match(lines[0])


class _OutlineBuilder:
    """Takes a document's lines one by one."""

    def __init__(self, first_line: int) -> None:
        self.document = OutlineSection(0, first_line, "")
        self._open_sections = [self.document]
        self._item_indent = 0

    def add_code(self, number: int, line: str) -> None:
        if self._is_under_item(line):
            self._blocks[-1].text += "\n" + line
        else:
            self._blocks.append(Block("code", number, line))

    def add_text(self, number: int, line: str, underlined_level: int | None) -> None:
        if self._is_under_item(line):
            self._blocks[-1].text += "\n" + line
        elif heading := _HEADING.fullmatch(line):
            self._open_section(len(heading["hashes"]), number, heading["title"])
        elif underlined_level:
            self._open_section(underlined_level, number, line)
        elif _RULE.fullmatch(line):
            self._blocks.append(Block("prose", number, ""))
        elif item := _LIST_ITEM.fullmatch(line):
            ticked = None if item["checkbox"] is None else item["checkbox"].lower() == "x"
            self._blocks.append(Block("item", number, item["text"], ticked))
            self._item_indent = _indent_of(line)
        elif self._continues_item(line):
            self._blocks[-1].text += " " + line.strip()
        else:
            self._blocks.append(Block("prose", number, line))

    @property
    def _blocks(self) -> list[Block]:
        return self._open_sections[-1].blocks

    @property
    def _in_item(self) -> bool:
        return bool(self._blocks) and self._blocks[-1].kind == "item"

    def _is_under_item(self, line: str) -> bool:
        return self._in_item and (not line or _indent_of(line) > self._item_indent + 1)

    def _continues_item(self, line: str) -> bool:
        """Whether the last item's sentence was wrapped onto this line, without an indent."""
        if not self._in_item or self._blocks[-1].text.endswith("\n"):
            return False
        return line.lstrip()[0].islower() and not label_of(line)

    def _open_section(self, level: int, number: int, title: str) -> None:
        while self._open_sections[-1].level >= level:
            self._open_sections.pop()
        section = OutlineSection(level, number, unbolded(title))
        self._open_sections[-1].children.append(section)
        self._open_sections.append(section)


def _indent_of(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip())


def label_of(text: str) -> Label | None:
    """The two halves of `**Name:** value`, `Name: value` or a lone `**Name**`."""
    text = text.strip()
    if labelled := _LABELLED_LINE.fullmatch(text):
        return Label(labelled["name"].strip(), labelled["value"])
    if bold := _BOLD_LINE.fullmatch(text):
        return Label(bold[1].strip(), "")
    return None


def unbolded(text: str) -> str:
    return _BOLD_WORDS.sub(r"\1", text).strip()


def as_prose(blocks: list[Block]) -> str:
    """The blocks as one text again."""
    lines = [f"- {block.text}" if block.kind == "item" else block.text for block in blocks]
    text = _BOLD_STORY_PHRASE.sub(r"\1", "\n".join(lines))
    return _BLANK_LINES.sub("\n\n", text).strip()
