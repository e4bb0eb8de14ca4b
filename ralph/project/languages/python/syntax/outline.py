"""The statements of a file of pytest or unittest tests."""

import re

from ast_grep_py import SgNode

from ralph.project.languages.python.syntax import names
from ralph.project.languages.python.syntax.spelling import decorator_name, decorators, is_docstring
from ralph.project.languages.support.grammar import Binding, Statement, Title
from ralph.project.languages.support.syntax_tree import descendants, field_text, kind_of, parts

# What the runners call or read without being asked to.
_HOOK = re.compile(r"(async)?(set_?up|tear_?down).*|pytest_\w+|pytestmark|load_tests|__\w+__", re.I)
_COMPOUND = ("if_statement", "try_statement", "with_statement", "for_statement")


def statements(block: SgNode | None, in_class: bool = False) -> list[Statement]:
    return [_statement(node, in_class) for node in parts(block)]


def _statement(node: SgNode, in_class: bool) -> Statement:
    definition = node.field("definition") or node
    kind = definition.kind()
    if kind == "function_definition":
        return _function(node, definition, in_class)
    if kind == "class_definition":
        return _class(node, definition, in_class)
    if kind in names.IMPORTS:
        items = node.field_children("name")
        return Statement(
            node, "import", bindings=[Binding(item, (names.imported_name(item),)) for item in items]
        )
    if kind == "future_import_statement":
        return Statement(node, "import")
    if field_text(node, "condition").startswith("__name__"):  # no runner enters it
        return Statement(node, "definition")
    if kind in _COMPOUND:
        blocks = [each for each in descendants(node, not_into=("block",)) if each.kind() == "block"]
        children = [child for block in blocks for child in statements(block, in_class)]
        return Statement(node, "group", children=children, is_scope=False)
    if is_docstring(node) or kind == "pass_statement":
        return Statement(node, "definition")
    return _assignment(node, in_class) or Statement(node, "set-up")


def _function(node: SgNode, definition: SgNode, in_class: bool) -> Statement:
    name = field_text(definition, "name")
    known_as = _known_as(name, in_class)
    fixture = next((each for each in decorators(definition) if decorator_name(each) == "fixture"), None)
    if fixture:
        options = {
            field_text(each, "name"): field_text(each, "value") for each in parts(fixture.field("arguments"))
        }
        known_as += (names.as_fixture(options.get("name", name).strip("\"'")),)
        is_automatic = options.get("autouse", "False") != "False"
        return Statement(node, "set-up" if is_automatic else "definition", bindings=[Binding(node, known_as)])
    bindings = [Binding(node, known_as)]
    if _HOOK.fullmatch(name):
        return Statement(node, "set-up", bindings=bindings)
    return Statement(
        node, "test" if name.startswith("test") else "definition", Title(name, (name,)), bindings
    )


def _class(node: SgNode, definition: SgNode, in_class: bool) -> Statement:
    name = field_text(definition, "name")
    bases = tuple(base.text() for base in parts(definition.field("superclasses")))
    return Statement(
        node,
        "group",
        Title(name, (name,)),
        [Binding(node, _known_as(name, in_class))],
        statements(definition.field("body"), in_class=True),
        includes=bases,
        runs=name.startswith("Test") or bool(set(bases) - {"object", "ABC", "abc.ABC"}),
    )


def _assignment(node: SgNode, in_class: bool) -> Statement | None:
    if node.kind() != "expression_statement" or parts(node)[0].kind() != "assignment":
        return None
    assignment: SgNode | None = parts(node)[0]
    assigned: list[str] = []
    while assignment and kind_of(assignment) == "assignment":
        assigned += [target.text() for target in names.targets(assignment.field("left"))]
        assignment = assignment.field("right")
    if not assigned or any(_HOOK.fullmatch(name) for name in assigned):
        return None
    known_as = tuple(each for name in assigned for each in _known_as(name, in_class))
    return Statement(node, "definition", bindings=[Binding(node, known_as)])


def _known_as(name: str, in_class: bool) -> tuple[str, ...]:
    if in_class:
        return name, names.as_member(name)
    return (name,)
