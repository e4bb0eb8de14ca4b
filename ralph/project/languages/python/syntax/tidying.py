"""Leaves a Python file as ruff would have it, after something was taken out."""

from itertools import pairwise

from ast_grep_py import SgNode

from ralph.project.languages.python.syntax.names import IMPORTS
from ralph.project.languages.support.grammar import Statement
from ralph.project.languages.support.syntax_tree import Edit, end, list_without, parts, start

_DEFINITIONS = ("function_definition", "class_definition", "decorated_definition")


def unbind(statement: Statement, gone: list[SgNode], text: str) -> list[Edit]:
    lines = [Edit(text.rfind("\n", 0, start(item)) + 1, text.find("\n", end(item)) + 1) for item in gone]
    on_own_lines = all(
        text[line.start : line.end].partition("#")[0].strip() == f"{item.text()},"
        for item, line in zip(gone, lines, strict=True)
    )
    if on_own_lines:
        return lines
    return list_without([binding.node for binding in statement.bindings], gone)


def tidy(root: SgNode, text: str, removed: set[str]) -> list[Edit]:
    """The imports are followed by one blank line, unless a function or a class comes next."""
    for before, after in pairwise(parts(root)):
        if before.kind() not in (*IMPORTS, "future_import_statement") or after.kind() in _DEFINITIONS:
            continue
        lines = text[end(before) : start(after)].splitlines(keepends=True)
        if len(lines) > 2 and not lines[1].strip() and not lines[2].strip():
            return [Edit(end(before), start(after), "".join([lines[0], *lines[2:]]))]
    return []
