"""Runs of only some test files: what they leave out, and when the whole check has to run after all."""

import re
from collections.abc import Collection
from pathlib import Path

from ralph.project import file_kinds
from ralph.project.languages.support.patterns import any_of
from ralph.project.languages.support.reports import Narrowing
from ralph.project.languages.support.steps import Step, each_step
from ralph.project.steps import steps_of, tool_of
from ralph.verify.checks.chain import Chain
from ralph.verify.checks.results import CheckResult
from ralph.verify.checks.rules import failing, file_of, found_no_tests

_PATTERN = re.compile(r"[*?[{$`|]")


def command_for(narrowing: Narrowing, command: str, root: Path) -> str:
    """For the tests only, that is `a && b` without the links that merely analyze the code."""
    if not narrowing.tests_only:
        return command
    chain, kept = Chain.of(command), []
    for index, link in enumerate(chain.links):
        if not only_analyzes(chain.part(index, index + 1).text, root):
            kept.append(link)
    return Chain(kept or chain.links).text


def only_analyzes(command: str, root: Path) -> bool:
    """Whether it runs nothing but linters, typecheckers and their like."""
    steps = list(each_step(steps_of(command, root)))
    return bool(steps) and all(map(_is_an_analyzer, steps))


def _is_an_analyzer(step: Step) -> bool:
    tool = tool_of(step)
    return tool is not None and not tool.runs_tests and not any_of(tool.builds).search(step.text)


def lints_file_by_file(command: str, root: Path) -> bool:
    """Whether it only analyzes the code, and a probe can keep one of its tools to some files."""
    tools = [tool_of(step) for step in each_step(steps_of(command, root))]
    return only_analyzes(command, root) and any(tool and tool.can_skip_files for tool in tools)


def only_runs_tests(command: str, root: Path) -> bool:
    tools = [tool_of(step) for step in each_step(steps_of(command, root))]
    return bool(tools) and all(tool and tool.runs_tests for tool in tools)


def passes_over(paths: Collection[str], command: str, result: CheckResult, root: Path) -> bool:
    """Whether these are files of tests that it would not run, as it names each file that it does run."""
    reported = {file_of(test) for test in result.tests or ()}
    if not reported or not all(map(file_kinds.is_test_case, paths)) or not only_runs_tests(command, root):
        return False
    steps = list(each_step(steps_of(command, root)))
    words = {file_of(word).removeprefix("./") for word in steps[0].words[1:]}
    may_select_one = any(_PATTERN.search(word) or word in path for word in words for path in paths)
    return len(steps) == 1 and reported <= words and not may_select_one


def can_be_trusted(result: CheckResult, narrowing: Narrowing) -> bool:
    """Not if the narrowing itself may have made it crash, or fail without a test that is to blame."""
    if result.timed_out:  # the whole check would take no less
        return True
    if result.tests is None:
        return narrowing.is_for_a_linter and result.code == 0
    if result.unfinished and not set(narrowing.files) <= {file_of(test) for test in result.tests}:
        return False
    return result.code == 0 or bool(failing(result)) or found_no_tests(result)
