"""The title of a test or a describe block, as far as the source tells it."""

import re

from ast_grep_py import SgNode

from ralph.project.languages.support.grammar import Title
from ralph.project.languages.support.syntax_tree import field_text, parts

# What `it.each` fills in: %s, $name, $user.name, $0
_PLACEHOLDER = re.compile(r"%[sdifjoOpc#$%]|\$[\w#]+(?:\.\w+)*")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "b": "\b", "f": "\f", "v": "\v", "\n": "", "\r": ""}
_UNKNOWN = "\uffff"


def of(node: SgNode, has_table: bool) -> Title:
    value = _value(node).encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins \ud83d\ude00
    text = value
    if _UNKNOWN in value:
        text = node.text().strip("`")
    if has_table:
        value = _PLACEHOLDER.sub(_UNKNOWN, value)
    return Title(text, tuple(re.split(f"{_UNKNOWN}+", value)))


def _value(node: SgNode) -> str:
    kind = node.kind()
    if kind == "string_fragment":
        return node.text().replace("\r\n", "\n")
    if kind == "escape_sequence":
        return _unescaped(node.text())
    is_sum = kind == "binary_expression" and field_text(node, "operator") == "+"
    if is_sum or kind in ("string", "template_string", "parenthesized_expression"):
        return "".join(_value(part) for part in parts(node))
    return _UNKNOWN


def _unescaped(sequence: str) -> str:
    letter, digits = sequence[1], sequence[2:].strip("{}")
    if letter in "ux" and digits:
        return chr(min(int(digits, 16), 0x10FFFF))
    return _ESCAPES.get(letter, letter)
