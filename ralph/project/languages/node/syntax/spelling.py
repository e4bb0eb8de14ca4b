"""The tokens of JavaScript and TypeScript, the same before and after a formatter has run."""

from collections.abc import Sequence

from ast_grep_py import SgNode

from ralph.project.languages.support.syntax_tree import parts, quoted, without_trailing_comma

_IGNORED = ("comment", ";", "empty_statement")
# Written parentheses are dropped, and these get their own, so that only the grouping counts.
_GROUPED = (
    *("binary_expression", "unary_expression", "ternary_expression", "assignment_expression"),
    *("await_expression", "yield_expression", "sequence_expression", "as_expression", "arrow_function"),
    *("function_type", "intersection_type"),
)
_LEFT_OUT = {
    "parenthesized_expression": ("(", ")"),
    "parenthesized_type": ("(", ")"),
    "formal_parameters": ("(", ")"),
    "object_type": (",",),
    "interface_body": (",",),
}


def spell(node: SgNode) -> Sequence[SgNode | str]:
    kind = node.kind()
    if kind in _IGNORED:
        return []
    if kind == "string":
        return [_string(node)]
    if kind == "string_fragment":
        return [quoted(node.text())]
    if kind == "jsx_text":
        return node.text().split()
    if kind == "jsx_expression" and [part.text() for part in parts(node)] in ([], ['" "'], ["' '"]):
        return []
    if kind == "number":
        return [node.text().lower()]
    if node.is_leaf():
        return [node.text()]
    if kind == "for_statement":  # here the semicolons count
        spelled: list[SgNode | str] = ["for"]
        for clause in ("initializer", "condition", "increment", "body"):
            spelled += [*node.field_children(clause), ";"]
        return spelled
    left_out = (*_IGNORED, *_LEFT_OUT.get(kind, ()))
    children = without_trailing_comma([child for child in node.children() if child.kind() not in left_out])
    if kind == "union_type" and children[0].kind() == "|":
        return children[1:]
    if kind == "new_expression" and not node.field("arguments"):
        return [*children, "(", ")"]
    if kind in _GROUPED:
        return ["(", *children, ")"]
    if kind.endswith(("_statement", "_declaration")):
        return [*children, ";"]
    return children


def _string(node: SgNode) -> str:
    content, parent = node.text()[1:-1], node.parent()
    if parent and parent.field("key") == node and (content.isidentifier() or content.isdigit()):
        return content
    return quoted(content)
