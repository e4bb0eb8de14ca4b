"""Python's tokens, the same before and after a formatter has run."""

from collections.abc import Sequence

from ast_grep_py import SgNode

from ralph.project.languages.support.syntax_tree import kind_of, parts, quoted, without_trailing_comma

_IGNORED = ("comment", "line_continuation", ";")
# Written parentheses are dropped, and these get their own, so that only the grouping counts.
_GROUPED = (
    *("binary_operator", "boolean_operator", "comparison_operator", "not_operator", "unary_operator"),
    *("conditional_expression", "lambda", "await", "named_expression", "expression_list", "pattern_list"),
)
_OPTIONAL_PARENTHESES = ("parenthesized_expression", "import_from_statement", "with_clause")


def spell(node: SgNode) -> Sequence[SgNode | str]:
    kind = node.kind()
    if kind in _IGNORED or is_docstring(node):
        return []
    if kind in ("string", "concatenated_string"):
        return _string(node)
    if kind == "format_specifier":
        return [node.text()]
    if kind in ("integer", "float"):
        return [node.text().lower()]
    children = [child for child in node.children() if child.kind() not in _IGNORED]
    if not children:
        return [node.text()]
    if kind != "subscript":
        children = without_trailing_comma(children)
    if kind in _OPTIONAL_PARENTHESES:
        return [child for child in children if child.kind() not in ("(", ")")]
    if kind in _GROUPED:
        return ["(", *children, ")"]
    if kind == "block":
        return ["{", *children, "}"]
    if kind.endswith("_statement"):
        return [*children, ";"]
    return children


def is_docstring(node: SgNode) -> bool:
    if node.kind() != "expression_statement":
        return False
    [first, *others] = parts(node)
    is_text = first.kind() in ("string", "concatenated_string") and not first.find(kind="interpolation")
    return is_text and not others


def decorators(definition: SgNode) -> list[SgNode]:
    parent = definition.parent()
    if kind_of(parent) != "decorated_definition":
        return []
    return [parts(part)[0] for part in parts(parent) if part.kind() == "decorator"]


def decorator_name(decorator: SgNode) -> str:
    """`fixture`, for `pytest.fixture(scope="module")`."""
    return decorator.text().partition("(")[0].rpartition(".")[2].strip()


def _string(node: SgNode) -> list[SgNode | str]:
    """Formatters split and join adjacent strings, so they count as one."""
    strings = [node] if node.kind() == "string" else parts(node)
    spelled: list[SgNode | str] = []
    prefix = content = ""
    for string in strings:
        opening, *pieces, _ = string.children()
        prefix += opening.text().lower()
        for piece in pieces:
            if piece.kind() == "interpolation":
                spelled += [quoted(content), piece]
                content = ""
            else:
                content += piece.text()
    return [*spelled, "".join(letter for letter in "br" if letter in prefix) + quoted(content)]
