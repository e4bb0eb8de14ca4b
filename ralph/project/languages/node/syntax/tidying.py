"""Leaves a file as Prettier, ESLint and tsc would have it, after something was taken out."""

from ast_grep_py import SgNode

from ralph.project.languages.node.syntax import names, outline
from ralph.project.languages.support.grammar import Statement
from ralph.project.languages.support.layout import removal
from ralph.project.languages.support.syntax_tree import (
    Edit,
    edited,
    end,
    line_ends,
    list_without,
    parts,
    start,
)

_LISTS = ("import_clause", "named_imports", "object_pattern", *names.VARIABLES)
_USUAL_WIDTHS = (80, 100, 120)


def unbind(statement: Statement, gone: list[SgNode], text: str) -> list[Edit]:
    node = statement.node
    kept = [binding.node for binding in statement.bindings if binding.node not in gone]
    edits = _without_items(node, kept, gone)
    shorter = edited(text[: end(node)], edits)[start(node) :]
    return [Edit(start(node), end(node), _on_one_line(shorter, node, text) or shorter)]


def tidy(root: SgNode, text: str, removed: set[str]) -> list[Edit]:
    """Takes out the assignments to variables that are gone. A call stays, for what else it may do."""
    for statement in root.find_all(kind="expression_statement"):
        name = names.assigned_variable(statement)
        if name not in removed or _is_declared_around(statement, name):
            continue
        value = parts(parts(statement)[0])[-1]
        if outline.call_in(value):
            return [Edit(start(statement), start(value))]
        block = statement.ancestors()[0]
        if len(parts(block)) == 1:
            statement = _hook_around(block) or statement
        return [removal(statement, text)]
    return []


def _without_items(node: SgNode, kept: list[SgNode], gone: list[SgNode]) -> list[Edit]:
    items = parts(node)
    dropped = [item for item in items if _holds(item, gone) and not _holds(item, kept)]
    edits = []
    if node.kind() == "array_pattern":  # the others keep their places
        last = max(index for index, item in enumerate(items) if item not in dropped)
        edits = [Edit(start(item), end(item)) for item in items[:last] if item in dropped]
        edits.append(Edit(end(items[last]), end(items[-1])))
    elif node.kind() in _LISTS and not any(item.kind() == "rest_pattern" for item in items):
        edits = list_without(items, dropped)
    for item in items:
        if _holds(item, gone) and _holds(item, kept):
            edits += _without_items(item, kept, gone)
    return edits


def _holds(node: SgNode, others: list[SgNode]) -> bool:
    return any(start(node) <= start(other) < end(node) for other in others)


def _on_one_line(shorter: str, node: SgNode, text: str) -> str | None:
    """Prettier joins the lines of a list of names once it fits."""
    head, _, rest = shorter.partition("{")
    listed, _, tail = rest.partition("}")
    if not line_ends(listed) or line_ends(head + tail) or "{" in listed or node.find(kind="comment"):
        return None
    items = " ".join(listed.split()).removesuffix(",")
    space = "" if _has_tight_braces(text) else " "
    line = f"{head}{{{space}{items}{space}}}{tail}"
    is_lone_import = node.kind() == "import_statement" and "," not in head + items
    if is_lone_import or node.range().start.column + len(line) <= _width(text):
        return line
    return None


def _has_tight_braces(text: str) -> bool:
    return any(after[:1].isalpha() for after in text.split("import {")[1:])


def _width(text: str) -> int:
    """The project's line width, judged by the longest line that Prettier could have broken."""
    breakable = [
        line
        for line in text.splitlines()
        if line.endswith((");", ")")) or (line.startswith("import") and "," in line)
        if not line.lstrip().startswith(("/", "*"))
    ]
    longest = max(map(len, breakable), default=0)
    return next((width for width in _USUAL_WIDTHS if longest <= width), _USUAL_WIDTHS[0])


def _is_declared_around(statement: SgNode, name: str | None) -> bool:
    for outer in statement.ancestors():
        bound = names.targets(outer.field("parameters") or outer.field("parameter"))
        bound += [each for part in parts(outer) for each in names.declared(part)]
        if any(each.text() == name for each in bound):
            return True
    return False


def _hook_around(block: SgNode) -> SgNode | None:
    """The statement `beforeEach(() => block)`."""
    for outer in block.ancestors()[3:4]:
        call = outline.call_in(outer)
        if call and outline.HOOKS.intersection(outline.callee_words(call)):
            return outer
    return None
