"""Chooses the parser for a file, and gets it past valid code that it does not know."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from ast_grep_py import SgNode

from ralph.project.languages.support import syntax_tree

DIALECTS = {
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
}
# importOriginal<typeof import("./db")>()
_IMPORTED_TYPE = re.compile(r"""(?:(?<=typeof )|(?<=<))import\(\s*["'][^"'\n]*["']\s*\)""")
# <a href="?a=1&b=2">Q&A & more</a>
_JSX_TEXT = re.compile(r"""(?<==)"[^"\n]*"|(?<=[>}])(?:(?!\(["'`])[^<>{}])+(?=[<{])""")
# export type * from "./a", and Box<in out T>
_NEWER_KEYWORD = re.compile(r"(?<=\bexport )type(?= \*)|(?:(?<=<)|(?<=, ))(?:in out|in|out)(?= [A-Z])")
# In a type without semicolons, the indent of a line such as <T>(value: T): T
_BEFORE_SIGNATURE = re.compile(r"(?<=[\w)\]}>/])(?<!=>)(\s*\n[ \t]*)[ \t](?=<\s*\w+(?: extends |,| =|>\())")
_DISGUISES: tuple[tuple[re.Pattern[str], Callable[[re.Match[str]], str]], ...] = (
    (_IMPORTED_TYPE, lambda found: "".join(each if each.isalnum() else "_" for each in found[0])),
    (_NEWER_KEYWORD, lambda found: " " * len(found[0])),
    (_BEFORE_SIGNATURE, lambda found: found[1] + ";"),
    (_JSX_TEXT, lambda found: found[0].replace("&", "|")),
)
"""What the parser is shown in place of each, if it fails. The length stays, and with it every position."""


def parse(path: str, text: str) -> SgNode | None:
    dialect = DIALECTS[PurePosixPath(path).suffix]
    root = syntax_tree.parse(text, dialect)
    for pattern, disguise in _DISGUISES:
        if root is None and pattern.search(text):
            text = pattern.sub(disguise, text)
            root = syntax_tree.parse(text, dialect)
    return root


def is_typescript(path: str) -> bool:
    return DIALECTS[PurePosixPath(path).suffix] != "javascript"
