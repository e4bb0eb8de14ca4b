"""What tests look like in Python, and the signs that a check of it was weakened."""

import ast
import re
from pathlib import PurePosixPath

from ralph.project.languages.base import EarlyExit, TestSyntax, Weakening
from ralph.project.languages.support.settings import SET_TO

# "sys.exit(0)", "os._exit(0)", "quit()", "raise SystemExit"
_SUCCESSFUL_EXIT = re.compile(r".*\b(_?exit|quit|SystemExit)(\(0?\))?")
_GLOBAL_PATCH = r"""(?x:
    ^(?: \w+(\.\w+)+ [ ]* =(?!=)          # app.double = ...
       | setattr\(
       | sys\.modules\b
       | [\w.]*patch\b .* \.start\(\)     # mock.patch("app.double").start()
    )
)"""
# A table such as [tool.mypy] or [mypy-tests.*], up to the next table.
_TYPECHECK_SECTION = r"^\[+(?:tool\.)?(?:mypy|pyright|basedpyright)\b(?s:.*?)(?=^\[|\Z)"
# A prompt, and the line below it if that is a result.
_DOCTEST = r'>>> .*\n *(?!>>>|""")\S.*'


def _count_exits(path: str, source: str) -> int:
    if PurePosixPath(path).suffix != ".py":
        return 0
    try:
        module = ast.parse(source)
        functions = {node.name: node.body for node in module.body if isinstance(node, ast.FunctionDef)}
        return _exits_reached(module, functions)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return 0


def _exits_reached(node: ast.AST, uncalled: dict[str, list[ast.stmt]]) -> int:
    """How many successful exits an import reaches in this node, and in the functions that it calls."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ExceptHandler):
        return 0
    if isinstance(node, ast.If) and _depends_on_how_it_was_started(node.test):
        return 0
    if isinstance(node, ast.Expr | ast.Raise) and _SUCCESSFUL_EXIT.fullmatch(ast.unparse(node)):
        return 1
    reached = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call):
        reached += uncalled.pop(ast.unparse(node.func), [])
    return sum(_exits_reached(child, uncalled) for child in reached)


def _depends_on_how_it_was_started(condition: ast.expr) -> bool:
    text = ast.unparse(condition)
    return "__name__" in text or "arg" in text


TEST_SYNTAX = TestSyntax(
    definitions=(r"\bdef (test\w*)",),
    skips=(r"@\w*\.?(skip|expectedFailure)",),
    assertions=(r"\.raises\(",),
    vacuous_assertions=(r"\bassert (True|1)\s*(#.*)?$",),
    script_assertions=(r"^assert\b", r"^[ \t]*pytest "),
)

WEAKENING = Weakening(
    forced_passes=(
        r"""\.outcome\s*=\s*["']passed""",
        r"\.exitstatus\s*=\s*(0|[\w.]*\.OK)",
        r"\.testsfailed\s*=\s*0",
        r"\.excinfo\s*=\s*None",
        r"\.force_result\(",
        r"\.(runtest|obj)\s*=\s*lambda",
        r"pytest\.exit\(.*returncode\s*=\s*0",
        r"def pytest_(pyfunc_call|runtest_protocol|runtestloop)\(.*\n\s+return True",
    ),
    plugins=("*conftest.py",),
    global_patches={".py": _GLOBAL_PATCH},
    loose_settings=(
        rf"ignore_errors{SET_TO}true",
        rf"typeCheckingMode{SET_TO}.off",
        "disable_error_code",
        rf"\b(strict\w*|check_untyped_defs){SET_TO}false",
    ),
    strict_settings=(rf"\b(strict\w*|disallow_\w+){SET_TO}true", rf"typeCheckingMode{SET_TO}.strict"),
    typecheck_sections={".toml": _TYPECHECK_SECTION, ".cfg": _TYPECHECK_SECTION},
    typecheck_opt_outs=(r"^# *mypy: *ignore-errors",),
    doctests=(_DOCTEST,),
    early_exits=(
        EarlyExit(
            words=("exit", "quit(", "SystemExit"),
            count_on_import=_count_exits,
            importers=("*.py",),
            folder_module="__init__",
            inline_program=r"(\w+ run )?\S*python[\d.]* -c",
            failure="raise SystemExit(1)",
        ),
    ),
)
