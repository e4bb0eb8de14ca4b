"""Reads the source of JavaScript and TypeScript, with or without JSX."""

from ralph.project.languages.node.syntax import functions, names, outline, parsing, spelling, tidying
from ralph.project.languages.support.grammar import Grammar

GRAMMAR = Grammar(
    endings=tuple(parsing.DIALECTS),
    parse=parsing.parse,
    spell=spelling.spell,
    functions=functions.find,
    outline=outline.statements,
    uses=names.used,
    separators=(" > ", " › ", " "),
    case_suffix=r" > .*|\[[^\[]*\]",  # a subtest of node:test, or a project of Playwright's
    unbind=tidying.unbind,
    tidy=tidying.tidy,
)
