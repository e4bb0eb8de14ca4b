"""Which names a piece of Python binds, and which it takes from outside."""

import re

from ast_grep_py import SgNode

from ralph.project.languages.support.syntax_tree import descendants, field_text, parts

IMPORTS = ("import_statement", "import_from_statement")
_FUNCTIONS = ("function_definition", "lambda")
_DEFINITIONS = ("function_definition", "class_definition")
_COMPREHENSIONS = (
    "list_comprehension",
    "set_comprehension",
    "dictionary_comprehension",
    "generator_expression",
)
_WORD = re.compile(r"\w+")


def as_member(name: str) -> str:
    return f".{name}"


def as_fixture(name: str) -> str:
    return f".fixture.{name}"


def used(node: SgNode, leave_out: list[SgNode]) -> set[str]:
    """A parameter or a string may ask for a fixture, so they count as uses of one."""
    found: set[str] = set()
    waiting: list[tuple[SgNode, frozenset[str]]] = [(node, frozenset())]
    while waiting:
        current, local = waiting.pop()
        kind = current.kind()
        if current in leave_out or kind in IMPORTS:
            continue
        inside = parts(current)
        if kind == "identifier":
            found |= {current.text()} - local
        elif kind == "string_content":
            found.add(as_fixture(current.text()))
        elif kind == "type":
            for forward_reference in current.find_all(kind="string_content"):
                found.update(_WORD.findall(forward_reference.text()))
        elif kind == "attribute":
            found.add(as_member(inside.pop().text()))
        elif kind in ("keyword_argument", "class_definition"):
            inside = inside[1:]
        elif kind in _COMPREHENSIONS:
            loops = [part for part in inside if part.kind() == "for_in_clause"]
            waiting += [(source, local) for source in loops[0].field_children("right")]
            local = local.union(*(_bound_by(loop) for loop in loops))
        elif kind in _FUNCTIONS:
            parameters = _parameters(current)
            found.update(as_fixture(name) for name in parameters)
            waiting += [(part, local) for part in _signature(current)]
            inside = current.field_children("body")
            local = local | parameters | _locals(inside[0])
        waiting += [(part, local) for part in inside]
    return found


def targets(node: SgNode | None) -> list[SgNode]:
    """The names that an assignment to this node binds."""
    if node is None or node.kind() in ("attribute", "subscript"):
        return []
    if node.kind() == "identifier":
        return [node]
    return [name for part in parts(node) for name in targets(part)]


def imported_name(item: SgNode) -> str:
    return field_text(item, "alias") or item.text().partition(".")[0]


def _parameters(function: SgNode) -> set[str]:
    names = (parameter.find(kind="identifier") for parameter in parts(function.field("parameters")))
    return {name.text() for name in names if name}


def _signature(function: SgNode) -> list[SgNode]:
    """The annotations and defaults, which are evaluated outside the function."""
    found = function.field_children("return_type") + function.field_children("type_parameters")
    for parameter in parts(function.field("parameters")):
        found += filter(None, (parameter.field("type"), parameter.field("value")))
    return found


def _locals(body: SgNode) -> set[str]:
    bound: set[str] = set()
    outer: set[str] = set()
    for node in descendants(body, not_into=(*_DEFINITIONS, "lambda", *_COMPREHENSIONS)):
        bound |= _bound_by(node)
        if node.kind() in ("global_statement", "nonlocal_statement"):
            outer.update(name.text() for name in parts(node))
    return bound - outer


def _bound_by(node: SgNode) -> set[str]:
    kind = node.kind()
    if kind in ("assignment", "for_statement", "for_in_clause"):
        return {name.text() for name in targets(node.field("left"))}
    if kind == "as_pattern_target":
        return {name.text() for name in targets(node)}
    if kind in (*_DEFINITIONS, "named_expression"):
        return {field_text(node, "name")}
    if kind in IMPORTS:
        return {imported_name(item) for item in node.field_children("name")}
    return set()
