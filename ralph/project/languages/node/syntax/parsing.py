"""Chooses the parser for a file, and gets it past valid code that it does not know."""

import re
from pathlib import PurePosixPath

from ast_grep_py import SgNode

from ralph.project.languages.support import syntax_tree

DIALECTS = {
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
}
# Each is shown to the parser as a word of the same length.
_READ_AS_A_WORD = re.compile(
    r"""\bimport\(\s*["'][^"'\n]*["']\s*\)"""  # importOriginal<typeof import("./db")>()
    r"|(?<=[\w ])&(?=[A-Za-z]+[=<\"' ])"  # <a href="?a=1&b=2">Q&A</a>
)
# And these as blanks.
_SKIPPED = re.compile(
    r"(?<=\bexport )type(?= \*)|(?<=<)(?:in out|in|out)(?= [A-Z])|(?<=, )(?:in out|in|out)(?= [A-Z])"
)


def parse(path: str, text: str) -> SgNode | None:
    dialect = DIALECTS[PurePosixPath(path).suffix]
    if root := syntax_tree.parse(text, dialect):
        return root
    text = _READ_AS_A_WORD.sub(lambda found: "".join(_in_a_word(each) for each in found[0]), text)
    return syntax_tree.parse(_SKIPPED.sub(lambda found: " " * len(found[0]), text), dialect)


def is_typescript(path: str) -> bool:
    return DIALECTS[PurePosixPath(path).suffix] != "javascript"


def _in_a_word(character: str) -> str:
    return character if character.isalnum() else "_"
