"""Reads an exception, and the file that raised it, from a traceback in pytest's form or in Python's own."""

import re
import textwrap

from ralph.project.languages.support.failures import Failure, FailureKind, FailureSite, first_capture

_CHAINED = re.compile(r"^(?:During handling of the above exception|The above exception was the).*", re.M)
_TRACEBACK = "Traceback (most recent call last):\n"
_MARKED_LINES = re.compile(r"(?:^E(?: .*)?(?:\n|\Z))+", re.M)  # pytest's, for the exception itself
_UNINDENTED = re.compile(r"^\S", re.M)
# `  File "app.py", line 3`, or pytest's "app.py:3: in total"
_FRAME = re.compile(r'^ *File "(.+)", line \d|^(\S.*?\.py):\d+:(?: |$)', re.M)
_LIBRARY = re.compile(r"(site|dist)-packages/|lib/python\d")
_CONFTEST_FAILED = "ImportError while loading conftest"  # whatever the exception was

# The first that matches the start of the exception counts.
_KINDS: list[tuple[str, FailureKind]] = [
    (r"ImportError|ModuleNotFoundError", "missing-name"),
    (r"AttributeError: <?module ", "missing-name"),
    (r"TypeError: .*(unexpected keyword argument|takes .* (was|were) given|takes no argum)", "missing-name"),
    (r"AttributeError: '(NoneType|bool|int|float|str|bytes|list|tuple|dict|set)' object", "other"),
    (r"AttributeError", "missing-member"),
    (r"(AssertionError: )?assert False\n.* where False = hasattr\(", "missing-member"),
    (r"NameError|UnboundLocalError|fixture '.*' not found|(Failed: )?async def functions", "bad-code"),
    (r"Failed: Timeout", "other"),
    (r"assert |AssertionError|Failed\b", "assertion"),
]
_MISSING_NAMES = (
    r"(?:import name|No module named|(?:no|the) attribute|keyword argument) '(?:[\w.]+\.)?(\w+)'",
    r"hasattr\(.*, '(\w+)'\)",
)


def read_failure(text: str, site: FailureSite) -> Failure | None:
    if not site.file.endswith(".py"):
        return None
    return failure_in(text, site)


def read_conftest_failure(output: str, site: FailureSite) -> Failure | None:
    _, found, text = output.partition(_CONFTEST_FAILED)
    return failure_in(text, site) if found else None


def failure_in(text: str, site: FailureSite) -> Failure:
    stack, exception = _stack_and_exception(_CHAINED.split(text)[-1])
    kind: FailureKind = next((kind for start, kind in _KINDS if re.match(start, exception)), "other")
    frames = [native or short for native, short in _FRAME.findall(stack)]
    raised_in = site.first_in_project(path for path in reversed(frames) if not _LIBRARY.search(path))
    if not raised_in and (site.is_loading or exception.startswith("fixture ")):
        raised_in = site.file  # it is pytest itself that finds fault with the file
    return Failure(kind, site.shortened(exception), raised_in, first_capture(_MISSING_NAMES, exception))


def _stack_and_exception(text: str) -> tuple[str, str]:
    marked = _MARKED_LINES.findall(text)
    if marked:
        around, rest = _MARKED_LINES.sub("", text), textwrap.dedent(re.sub(r"(?m)^E", "", marked[-1]))
    else:
        around, rest = "", text.split(_TRACEBACK, 1)[-1]
    start = _UNINDENTED.search(rest)
    index = start.start() if start else 0
    return f"{around}\n{rest[:index]}", rest[index:]
