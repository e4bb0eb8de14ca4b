"""Reads Python's source. The `ast` module would refuse syntax that is newer than ralph's own Python."""

from ralph.project.languages.python.syntax import functions, names, outline, spelling, tidying
from ralph.project.languages.support import syntax_tree
from ralph.project.languages.support.grammar import Grammar

GRAMMAR = Grammar(
    endings=(".py",),
    parse=lambda path, text: syntax_tree.parse(text, "python"),
    spell=spelling.spell,
    functions=functions.find,
    outline=outline.statements,
    uses=names.used,
    separators=("::", "."),
    case_suffix=r"[\[ @].*",
    unbind=tidying.unbind,
    tidy=tidying.tidy,
    empty_block="pass",
)
