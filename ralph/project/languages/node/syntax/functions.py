"""Finds the functions of JavaScript and TypeScript, and names each by what holds it."""

from ast_grep_py import SgNode

from ralph.project.languages.node.syntax import emptying
from ralph.project.languages.node.syntax.names import FUNCTIONS
from ralph.project.languages.node.syntax.parsing import is_typescript
from ralph.project.languages.support.grammar import FoundFunction
from ralph.project.languages.support.syntax_tree import field_text, kind_of, parts

_CLASSES = ("class_declaration", "abstract_class_declaration", "class", "internal_module")
_NAME_FIELDS = {
    "variable_declarator": "name",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
    "assignment_expression": "left",
}
_SEE_THROUGH = ("parenthesized_expression", "as_expression", "satisfies_expression", "arguments")
# What these are given is a step of a calculation, and no function in its own right.
_STEPS = {
    *("map", "flatMap", "filter", "reduce", "reduceRight", "forEach", "find", "findIndex", "findLast"),
    *("some", "every", "sort", "toSorted", "from", "replace", "replaceAll", "then", "catch", "finally"),
}


def find(root: SgNode, path: str) -> list[FoundFunction]:
    found = []
    for node in root.find_all(any=[{"kind": kind} for kind in FUNCTIONS]):
        body = node.field("body")
        name = _own_name(node)
        if body and name:
            edits = emptying.edits(node, body, is_typescript(path))
            found.append(FoundFunction(_qualified(node, name), node, body, edits))
    return found


def _qualified(node: SgNode, name: str) -> str:
    names = [name]
    for outer in node.ancestors():
        if outer.kind() in (*FUNCTIONS, *_CLASSES, "object"):
            names.append(_own_name(outer))
    return ".".join(each for each in reversed(names) if each).removeprefix("module.exports.")


def _own_name(node: SgNode) -> str:
    """Empty for a callback in the middle of other code."""
    name = _plain(field_text(node, "name"))
    if node.kind() == "method_definition" and any(child.kind() == "set" for child in node.children()):
        return f"{name}.setter"
    if node.kind().endswith(("_declaration", "_definition")):
        return name
    holder = _holder_name(node)
    if holder in ("", "default", "module.exports"):
        return name or holder
    return holder


def _holder_name(node: SgNode) -> str:
    """Looks through wrappers such as memo(...). A handler is named for the call that takes it."""
    is_nested = any(outer.kind() in FUNCTIONS and not _is_called_at_once(outer) for outer in node.ancestors())
    handler = ""
    for outer in node.ancestors():
        kind = outer.kind()
        if kind in _NAME_FIELDS:
            name = _plain(field_text(outer, _NAME_FIELDS[kind]))
            return handler if name.startswith(("{", "[")) and kind == "variable_declarator" else name
        if kind == "export_statement":
            return "default"
        if kind == "call_expression" and node.kind() == "arguments":
            callee = outer.field("function")
            if not callee or field_text(callee, "property") in _STEPS:
                break
            label = _label(outer)
            if label and callee.kind() == "member_expression":
                return f'{_callee_name(callee)}("{label}")'
            if not is_nested:
                handler = f'{_callee_name(callee)}("{label}")' if label else f"{_callee_name(callee)}()"
        elif kind not in _SEE_THROUGH:
            break
        node = outer
    return handler


def _is_called_at_once(function: SgNode) -> bool:
    """Such a function only wraps a script."""
    holder = next(outer for outer in function.ancestors() if outer.kind() != "parenthesized_expression")
    return holder.kind() == "call_expression"


def _label(call: SgNode) -> str:
    """The route or the event: `/cards`, for `app.post("/cards", f)` and for `app.route("/cards").post(f)`."""
    link: SgNode | None = call
    while link:
        arguments = parts(link.field("arguments"))
        if arguments and kind_of(arguments[0]) in ("string", "template_string"):
            return _plain(arguments[0].text())
        link = link.field("function") or link.field("object")
    return ""


def _callee_name(callee: SgNode) -> str:
    """The first and the last link of a chain of calls."""
    first = callee
    while inner := first.field("function") or first.field("object"):
        first = inner
    names = [first.text() if first.is_leaf() else "", field_text(callee, "property")]
    return ".".join(name for name in names if name)


def _plain(name: str) -> str:
    name = " ".join(name.strip("\"'`").split()).replace(".prototype.", ".")
    return name.removeprefix("module.exports.").removeprefix("exports.").removeprefix("this.")
