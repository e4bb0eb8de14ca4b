"""Small tools for ast-grep's trees, and for editing the text that they were parsed from."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

_LINE_END = re.compile(r"\r\n|\r|\n")
_UNDECODED_BYTE = re.compile("[\ud800-\udfff]")

Spelling = Callable[[SgNode], Sequence[SgNode | str]]
"""What a node consists of once its formatting is set aside: tokens, and nodes that are yet to be spelled."""


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


def parse(text: str, language: str) -> SgNode | None:
    """None if the parser had to skip something or to make something up."""
    root = SgRoot(_UNDECODED_BYTE.sub("_", text), language).root()
    if root.children() and root.find(any=[{"kind": "ERROR"}, {"regex": "^$"}]):
        return None
    return root


def start(node: SgNode) -> int:
    return node.range().start.index


def end(node: SgNode) -> int:
    return node.range().end.index


def own_end(statement: SgNode) -> int:
    """Where a statement ends. In code without semicolons, the one in `;[a, b] = f()` is the next line's."""
    children = [child for child in statement.children() if child.kind() != "comment"]
    if len(children) < 2 or children[-1].kind() != ";":
        return end(statement)
    is_apart = children[-1].range().start.line > children[-2].range().end.line
    return end(children[-2] if is_apart else statement)


def parts(node: SgNode | None) -> list[SgNode]:
    """A node's children, without punctuation, keywords and comments."""
    if node is None:
        return []
    return [child for child in node.children() if child.is_named() and child.kind() != "comment"]


def field_text(node: SgNode, name: str) -> str:
    found = node.field(name)
    return found.text() if found else ""


def kind_of(node: SgNode | None) -> str:
    return node.kind() if node else ""


def descendants(node: SgNode, not_into: Collection[str] = ()) -> Iterator[SgNode]:
    """In the order of the source. Nodes of the kinds `not_into` are given, but not what is in them."""
    waiting = parts(node)[::-1]
    while waiting:
        current = waiting.pop()
        yield current
        if current.kind() not in not_into:
            waiting += parts(current)[::-1]


def tokens(nodes: Sequence[SgNode], spell: Spelling, leave_out: Collection[SgNode] = ()) -> list[str]:
    found = []
    waiting: list[SgNode | str] = [*reversed(nodes)]
    while waiting:
        current = waiting.pop()
        if isinstance(current, str):
            found.append(current)
        elif current not in leave_out:
            waiting += reversed(spell(current))
    return found


def without_trailing_comma(children: list[SgNode]) -> list[SgNode]:
    if len(children) > 1 and children[-2].kind() == "," and children[-1].kind() in (")", "]", "}", ">"):
        return [*children[:-2], children[-1]]
    if children and children[-1].kind() == ",":
        return children[:-1]
    return children


def quoted(content: str) -> str:
    """A string's token, which is the same whichever quotes it was written in."""
    return '"' + content.replace("\\'", "'").replace('\\"', '"').replace("\r\n", "\n") + '"'


def line_ends(text: str) -> str:
    """All that is to stay of a text that is blanked out."""
    return "".join(_LINE_END.findall(text))


def list_without(items: list[SgNode], gone: Collection[SgNode]) -> list[Edit]:
    """Takes items out of a list with commas, and leaves its layout. At least one item must stay."""
    last_kept = max(index for index, item in enumerate(items) if item not in gone)
    edits = [
        Edit(start(item), start(items[index + 1]))
        for index, item in enumerate(items[:last_kept])
        if item in gone
    ]
    return [*edits, Edit(end(items[last_kept]), end(items[-1]))]


def edited(text: str, edits: Iterable[Edit]) -> str:
    for edit in sorted(edits, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text
