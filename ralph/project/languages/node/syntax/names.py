"""Which names a piece of JavaScript or TypeScript binds, and which it takes from outside."""

from ast_grep_py import SgNode

from ralph.project.languages.support.syntax_tree import kind_of, parts

FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("function_expression", "generator_function", "arrow_function"),
)
VARIABLES = ("lexical_declaration", "variable_declaration")
_REFERENCES = ("identifier", "type_identifier", "shorthand_property_identifier")


def used(node: SgNode, leave_out: list[SgNode]) -> set[str]:
    """To assign to a variable is not to use it, as linters see it."""
    found: set[str] = set()
    waiting: list[tuple[SgNode, frozenset[str]]] = [(node, frozenset())]
    while waiting:
        current, local = waiting.pop()
        kind = current.kind()
        if current in leave_out or kind == "import_statement":
            continue
        inside = parts(current)
        if kind in _REFERENCES:
            found |= {current.text()} - local
        elif kind in ("jsx_opening_element", "jsx_self_closing_element"):
            found.add("React")  # the classic JSX transform calls it
        elif assigned_variable(current):
            inside = inside[0].field_children("right")
        local = local.union(name.text() for name in _bound_within(current, inside))
        waiting += [(part, local) for part in inside]
    return found


def assigned_variable(statement: SgNode) -> str | None:
    """`cart`, for the statement `cart = new Cart();`."""
    if statement.kind() != "expression_statement" or parts(statement)[0].kind() != "assignment_expression":
        return None
    left = parts(statement)[0].field("left")
    return left.text() if left and left.kind() == "identifier" else None


def declared(statement: SgNode) -> list[SgNode]:
    if statement.kind() in VARIABLES:
        return [name for declarator in parts(statement) for name in targets(declarator.field("name"))]
    if statement.kind().endswith("_declaration"):
        return statement.field_children("name")
    return []


def targets(pattern: SgNode | None) -> list[SgNode]:
    """The names that a parameter, or the left side of a declaration, binds."""
    if pattern is None:
        return []
    kind = pattern.kind()
    if kind in ("identifier", "shorthand_property_identifier_pattern"):
        return [pattern]
    if kind in ("object_pattern", "array_pattern", "rest_pattern", "formal_parameters"):
        return [name for part in parts(pattern) for name in targets(part)]
    return targets(pattern.field("pattern") or pattern.field("left") or pattern.field("value"))


def _bound_within(node: SgNode, inside: list[SgNode]) -> list[SgNode]:
    kind = node.kind()
    if kind in FUNCTIONS or kind == "catch_clause":
        return targets(node.field("parameters") or node.field("parameter"))
    if kind in ("statement_block", "for_statement"):
        return [name for statement in inside for name in declared(statement)]
    if kind == "for_in_statement" and kind_of(node.field("kind")):
        return targets(node.field("left"))
    return []
