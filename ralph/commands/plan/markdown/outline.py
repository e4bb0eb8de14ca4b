"""Markdown as sections of lines and list items, each with its text as the author wrote it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from textwrap import dedent
from typing import Literal

from markdown_it import MarkdownIt

_BULLET = re.compile(r"(\s*)(?:[-*+•]|\d{1,4}[.)])\s+(?:\[([ xX]?)\](?:\s+|$))?(.*)")
_RULE = re.compile(r"\s*([-*_=])(\s*\1){2,}\s*")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n\w[\w-]*:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r" {0,3}(#{1,6})\s*(?<=\s)(\S.*?)(?:\s#+)?")
_LABEL = re.compile(
    r"[*_]{0,2}([^\W\d_][^:：*_`]{0,40}?)[*_]{0,2}[:：](?:[*_]{1,2}(?=\s|$))?\s*(.*)", re.DOTALL
)
_BOLD = re.compile(r"(?:\*\*|__)([^*]+?)(?:\*\*|__)")
_COMMENT = re.compile(r"<!--.*?-->")


@dataclass
class Block:
    """A line of prose, a line of code, or a list item with all that is indented under it."""

    kind: Literal["prose", "code", "item"]
    line: int
    text: str
    ticked: bool | None = None
    """None unless it is an item with a checkbox."""


@dataclass
class Section:
    level: int
    line: int
    title: str
    blocks: list[Block] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()


def outline(text: str, first_line: int = 1) -> Section:
    """The whole document, as a section of level 0."""
    text = re.sub(r"\r\n?", "\n", text).replace("\xa0", " ").replace("\ufeff", "")
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text)
    lines = [line.rstrip() for line in text.split("\n")]
    code, hidden, underlined = _special_lines(lines)
    path = [Section(0, first_line, "")]
    item_indent = 0
    for index, line in enumerate(lines):
        number, blocks = first_line + index, path[-1].blocks
        line = line if index in code else "" if index in hidden else _COMMENT.sub("", line).rstrip()
        item = blocks[-1] if blocks and blocks[-1].kind == "item" else None
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        if item and (not line or indent > item_indent + 1):
            item.text += "\n" + line
        elif index in code:
            blocks.append(Block("code", number, line))
        elif (heading := _HEADING.fullmatch(line)) or index in underlined:
            level, title = (len(heading[1]), heading[2]) if heading else (underlined[index], line)
            while path[-1].level >= level:
                path.pop()
            path[-1].children.append(section := Section(level, number, unbolded(title)))
            path.append(section)
        elif _RULE.fullmatch(line):
            blocks.append(Block("prose", number, ""))
        elif bullet := _BULLET.fullmatch(line):
            ticked = None if bullet[2] is None else bullet[2].lower() == "x"
            blocks.append(Block("item", number, bullet[3], ticked))
            item_indent = indent
        elif item and not item.text.endswith("\n") and line.lstrip()[0].islower() and not label_of(line):
            item.text += " " + line.strip()
        else:
            blocks.append(Block("prose", number, line))
    return path[0]


def split_item(item: Block) -> tuple[str, str]:
    """An item's first line, and what is indented under it."""
    first, _, rest = item.text.partition("\n")
    return first.strip(), dedent(rest).rstrip()


def label_of(text: str) -> tuple[str, str] | None:
    """The two halves of `**Name:** value`, `Name: value` or a lone `**Name**`."""
    text = text.strip()
    if found := _LABEL.fullmatch(text):
        return found[1].strip(), found[2]
    return (found[1].strip(), "") if (found := _BOLD.fullmatch(text)) else None


def unbolded(text: str) -> str:
    return re.sub(r"(?<![\w`/*])\*\*(?=\S)([^*]+)\*\*", r"\1", text).strip()


def _is_title(lines: list[str]) -> bool:
    """A rule straight under a sentence or a field is meant as a rule, whatever markdown makes of it."""
    return len(lines) == 1 and not re.search(r"\.$|^\*\*|^(Depends|Priority|Status|As an?\b)", lines[0])


def _special_lines(lines: list[str]) -> tuple[set[int], set[int], dict[int, int]]:
    """Which lines are fenced code, which are comments, and the levels of those that are underlined."""
    code: set[int] = set()
    hidden: set[int] = set()
    underlined = {}
    for token in MarkdownIt("commonmark").disable("inline").parse("\n".join(lines)):
        start, end = token.map or (0, 0)
        if token.type == "fence":
            code.update(range(start, end))
        elif token.type == "html_block" and token.content.strip().startswith("<!--"):
            hidden.update(range(start, end) if token.content.strip().endswith("-->") else ())
        elif token.type == "heading_open" and token.markup in "=-" and _is_title(lines[start : end - 1]):
            underlined[start] = int(token.tag[1])
    return code, hidden, underlined
