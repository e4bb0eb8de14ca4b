"""Finds Python's functions, and says how each is emptied."""

from ast_grep_py import SgNode

from ralph.project.languages.python.syntax.spelling import decorator_name, decorators, is_docstring
from ralph.project.languages.support.grammar import FoundFunction
from ralph.project.languages.support.syntax_tree import (
    Edit,
    descendants,
    end,
    field_text,
    kind_of,
    line_ends,
    parts,
    start,
)

_SCOPES = ("function_definition", "class_definition", "lambda")
_DOES_NOTHING = ("pass", "...", "return", "return None")
_YIELD_ONCE = {"contextmanager", "asynccontextmanager", "fixture"}


def find(root: SgNode, path: str) -> list[FoundFunction]:
    found = []
    for node in root.find_all(any=[{"kind": "function_definition"}, {"kind": "lambda"}]):
        function = _lambda(node) if node.kind() == "lambda" else _definition(node)
        if function:
            found.append(function)
    return found


def _definition(node: SgNode) -> FoundFunction | None:
    body = node.field_children("body")[0]
    marks = {decorator_name(decorator) for decorator in decorators(node)}
    work = [each for each in parts(body) if each.text() not in _DOES_NOTHING and not is_docstring(each)]
    if "overload" in marks:
        return None
    if all(each.kind() == "raise_statement" for each in work) and _is_abstract(node, marks):
        return None
    name = _qualified(node, field_text(node, "name"))
    for accessor in marks & {"setter", "deleter"}:
        name += f".{accessor}"
    decorated = node.ancestors()[0] if marks else node
    return FoundFunction(name, decorated, body, [_emptying(body, marks)] if work else [])


def _is_abstract(node: SgNode, marks: set[str]) -> bool:
    owner = next((each for each in node.ancestors() if each.kind() in _SCOPES), node)
    return "abstractmethod" in marks or "Protocol" in field_text(owner, "superclasses")


def _emptying(body: SgNode, marks: set[str]) -> Edit:
    statements = parts(body)
    if is_docstring(statements[0]):
        statements = statements[1:]  # it stays, as code may read it
    first, last = start(statements[0]), end(statements[-1])
    blank = line_ends(body.text()[first - start(body) : last - start(body)])
    return Edit(first, last, _nothing(body, marks) + blank)


def _nothing(body: SgNode, marks: set[str]) -> str:
    if not any(node.kind() == "yield" for node in descendants(body, not_into=_SCOPES)):
        return "pass"
    if marks & _YIELD_ONCE:  # these raise an error if nothing is yielded
        return "yield"
    return "return; yield"


def _lambda(node: SgNode) -> FoundFunction | None:
    body, parent = node.field("body"), node.parent()
    if not body or not parent or parent.kind() != "assignment" or body.kind() in ("none", "ellipsis"):
        return None
    if kind_of(parent.field("left")) != "identifier":
        return None
    emptying = Edit(start(body), end(body), f"(None{line_ends(body.text())})")
    return FoundFunction(_qualified(node, field_text(parent, "left")), node, body, [emptying])


def _qualified(node: SgNode, name: str) -> str:
    around = [field_text(each, "name") for each in node.ancestors() if each.kind() in _SCOPES]
    return ".".join([*filter(None, reversed(around)), name])
