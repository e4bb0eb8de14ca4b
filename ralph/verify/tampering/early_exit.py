"""Code that ends a check with success before the check has looked at anything."""

import ast
import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from ralph.model.text import listed
from ralph.verify.stage_results import Dispute
from ralph.verify.tampering.checked_work import CheckedWork

_WORDS = ("exit", "quit(", "SystemExit")
_ANY_EXIT = re.compile("[eE]xit|quit")
_NODE_EXIT = re.compile(r"^process\.exit\(0?\)", re.M)
_PYTHON_EXIT = re.compile(r".*\b(_?exit|quit|SystemExit)(\(0?\))?")
_INLINE_PROGRAM = re.compile(r"((?:\w+ run )?\S*python[\d.]* -c|node (?:-e|--eval)) ('.*assert.*')", re.S)


def early_exits(work: CheckedWork) -> Iterator[Dispute]:
    """A story check that is a little program of assertions must fail once a failure is added to its end."""
    diff = work.diff
    for name, check in work.own_checks.items() if diff.mentions(*_WORDS) else ():
        if not (doomed := _doomed(check.run)) or work.results[name].code:
            continue
        if suspects := [path for path in diff.changes if diff.growth(_ANY_EXIT, path) > 0]:
            result = work.run_with({}, check.model_copy(update={"run": doomed}), f"{name} end")
            if not result.code:
                yield Dispute(f"{listed(suspects)} ends `{check.run}` before its assertions do", suspects)


def _doomed(command: str) -> str | None:
    try:
        found = _INLINE_PROGRAM.fullmatch(shlex.join(words := shlex.split(command)))
    except ValueError:
        return None
    if not found or shlex.quote(words[-1]) != found[2] or re.search(r"[eE]xit|=>|\.then", words[-1]):
        return None
    failure = "raise SystemExit(1)" if "python" in found[1] else "process.exit(1)"
    return shlex.join([*words[:-1], f"{words[-1]}\n{failure}"])


def exits_on_import(work: CheckedWork, path: str) -> bool:
    """A module that ends its importer with success. A script that nobody imports may end as it likes."""
    diff, file = work.diff, PurePosixPath(path)
    if not diff.mentions(*_WORDS):
        return False
    old, new = (
        _python_exits(text) if file.suffix == ".py" else len(_NODE_EXIT.findall(text))
        for text in diff.texts(path)
    )
    if new <= old:
        return False
    module = re.escape(file.parent.name if file.stem in ("__init__", "index") else file.stem)
    imported = rf"""(import|from|require)[ (]([^#]*[ ,./"'])?{module}([^A-Za-z0-9_]|$)"""
    if any(re.search(imported, check.run) for check in work.checks.values()):
        return True
    sources = ["*.py"] if file.suffix == ".py" else ["*js", "*ts", "*sx"]
    return bool(diff.git.grep(diff.new_tree, imported, [*sources, f":!{path}"]))


def _python_exits(source: str) -> int:
    """How many successful exits an import can reach. Those that depend on how it was started do not count."""

    def exits(node: ast.AST) -> int:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ExceptHandler):
            return 0
        if isinstance(node, ast.If) and re.search("__name__|arg", ast.unparse(node.test)):
            return 0
        if isinstance(node, ast.Expr | ast.Raise) and _PYTHON_EXIT.fullmatch(ast.unparse(node)):
            return 1
        called = functions.pop(ast.unparse(node.func), []) if isinstance(node, ast.Call) else []
        return sum(map(exits, [*ast.iter_child_nodes(node), *called]))

    try:
        module = ast.parse(source)
        functions = {node.name: node.body for node in module.body if isinstance(node, ast.FunctionDef)}
        return exits(module)
    except (SyntaxError, ValueError, RecursionError):
        return 0
