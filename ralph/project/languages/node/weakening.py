"""What tests look like in JavaScript and TypeScript, and the signs that a check of them was weakened."""

import re

from ralph.project.languages.base import EarlyExit, TestSyntax, Weakening
from ralph.project.languages.support.settings import SET_TO

_TOP_LEVEL_EXIT = re.compile(r"^process\.exit\(0?\)", re.M)


def _count_exits(path: str, source: str) -> int:
    """Any source but Python's is looked at, since JavaScript also stands in pages and components."""
    if path.endswith(".py"):
        return 0
    return len(_TOP_LEVEL_EXIT.findall(source))


TEST_SYNTAX = TestSyntax(
    definitions=(r"""\b(?:it|test)(?:\.\w+)?\(\s*["'`](.+?)["'`]""",),  # it.only("adds"
    vacuous_assertions=(r"expect\((true|1)\)",),
    script_assertions=(r"""["'](node:)?assert\b""",),  # require("node:assert")
)

WEAKENING = Weakening(
    loose_settings=(rf"noCheck{SET_TO}true", rf"\b(strict\w*|noImplicit\w+){SET_TO}false"),
    strict_settings=(rf"\b(strict\w*|noImplicit\w+){SET_TO}true", "extends"),
    typecheck_opt_outs=("@ts-nocheck",),
    early_exits=(
        EarlyExit(
            words=("exit",),
            count_on_import=_count_exits,
            importers=("*js", "*ts", "*sx"),
            folder_module="index",
            inline_program="node (-e|--eval)",
            failure="process.exit(1)",
        ),
    ),
)
