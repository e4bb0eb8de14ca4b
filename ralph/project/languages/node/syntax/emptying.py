"""How a function of JavaScript or TypeScript is made to do nothing.

In TypeScript the body stays, behind a return that is always taken. Without it the function's inferred type
would change and imports would be unused, and ts-jest would fail on that before it ran any test.
"""

from ast_grep_py import SgNode

from ralph.project.languages.node.syntax.names import FUNCTIONS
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

_DOES_NOTHING = ("", "return", "return undefined", "undefined", "void 0")
_NO_VALUE = "undefined as never"
_NEEDS_NO_VALUE = {"?", "!", "static", "abstract", "declare"}


def edits(function: SgNode, body: SgNode, typescript: bool) -> list[Edit]:
    """None are needed if it does nothing already."""
    if body.kind() != "statement_block":
        return _for_expression(body, typescript)
    statements = parts(body)
    first = start(body) + 1
    if _is_constructor(function):  # it would throw if it did not call super()
        for index, statement in enumerate(parts(body)):
            if statement.find(kind="call_expression", has={"field": "function", "kind": "super"}):
                first, statements = end(statement), parts(body)[index + 1 :]
    if all(statement.text().rstrip(";") in _DOES_NOTHING for statement in statements):
        return []
    if not typescript:
        return [Edit(first, end(body) - 1, line_ends(body.text()[first - start(body) :]))]
    value = f" {_NO_VALUE}" if _has_result(function, body) else ""
    separator = ";" if first > start(body) + 1 else ""
    return [Edit(first, first, f"{separator} if (1) return{value};"), *_excuse_fields(function)]


def _for_expression(body: SgNode, typescript: bool) -> list[Edit]:
    if body.text() in _DOES_NOTHING:
        return []
    if typescript:
        return [Edit(start(body), start(body), f"1 ? {_NO_VALUE} : ")]
    return [Edit(start(body), end(body), f"(void 0{line_ends(body.text())})")]


def _is_constructor(function: SgNode) -> bool:
    return kind_of(function.parent()) == "class_body" and field_text(function, "name") == "constructor"


def _has_result(function: SgNode, body: SgNode) -> bool:
    if _is_constructor(function) or any(child.kind() == "set" for child in function.children()):
        return False
    if function.field("return_type") or parts(body)[-1].kind() == "throw_statement":
        return True
    return any(each.kind() == "return_statement" and parts(each) for each in descendants(body, FUNCTIONS))


def _excuse_fields(function: SgNode) -> list[Edit]:
    """Marks with `!` the fields that a constructor no longer assigns."""
    if not _is_constructor(function):
        return []
    marks = []
    for member in parts(function.parent()):
        annotation = member.field("type")
        if member.kind() != "public_field_definition" or not annotation or member.field("value"):
            continue
        if not _NEEDS_NO_VALUE & {child.kind() for child in member.children()}:
            marks.append(Edit(start(annotation), start(annotation), "!"))
    return marks
