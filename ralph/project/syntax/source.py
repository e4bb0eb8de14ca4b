"""A file's text, parsed by the grammar of its language."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from ast_grep_py import SgNode

from ralph.project.languages import LANGUAGES
from ralph.project.languages.support import syntax_tree
from ralph.project.languages.support.grammar import Grammar


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    grammar: Grammar
    root: SgNode

    def tokens(self, node: SgNode, leave_out: Collection[SgNode] = ()) -> list[str]:
        return syntax_tree.tokens([node], self.grammar.spell, leave_out)


def parse(path: str, text: str) -> Source | None:
    for language in LANGUAGES:
        grammar = language.grammar
        if grammar and PurePosixPath(path).suffix in grammar.endings and (root := grammar.parse(path, text)):
            return Source(path, text, grammar, root)
    return None
