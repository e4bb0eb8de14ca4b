"""In which order checks run, and which of them side by side."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ralph.model.config import Check
from ralph.project.languages.support.steps import each_step
from ralph.project.steps import steps_of, tool_of
from ralph.verify.checks.narrowing import only_analyzes, only_runs_tests
from ralph.verify.checks.spare_time import SpareTime

Batch = dict[str, Check]
"""By name."""


class Turn(NamedTuple):
    """Checks that start together."""

    checks: Batch
    suite: str | None = None
    """The one of them, if any, in whose spare time the others run."""


def turns(
    checks: Mapping[str, Check], detected: Mapping[str, Check], root: Path, spare: SpareTime
) -> list[Turn]:
    """The batches, with analyzers joined to the suite after them. Configured checks are never joined."""
    found: list[Turn] = []
    for batch in batches(checks, root):
        analyzers = found[-1].checks if found else {}
        if analyzers and {*analyzers, *batch} <= detected.keys() and _can_join(analyzers, batch, root, spare):
            found[-1] = Turn(analyzers | batch, suite=next(iter(batch)))
        else:
            found.append(Turn(batch))
    return found


def _can_join(analyzers: Batch, suites: Batch, root: Path, spare: SpareTime) -> bool:
    return all(
        spare.is_left_by(each) and only_runs_tests(each.run, root) for each in suites.values()
    ) and all(spare.is_of_use_to(each) and _needs_only_the_source(each, root) for each in analyzers.values())


def batches(checks: Mapping[str, Check], root: Path) -> list[Batch]:
    """Neighbours that both say `parallel` share a batch. The cheap ones come first, where that is safe."""
    found: list[Batch] = []
    for name, check in checks.items():
        if check.parallel and found and all(other.parallel for other in found[-1].values()):
            found[-1][name] = check
        else:
            found.append({name: check})
    return _cheap_first(found, root)


def _cheap_first(found: list[Batch], root: Path) -> list[Batch]:
    """Linters and typecheckers overtake runs of tests, but nothing that may prepare their files."""
    ordered: list[Batch] = []
    for batch in found:
        place = len(ordered)
        if ordered and all(_needs_only_the_source(check, root) for check in batch.values()):
            while place and all(only_runs_tests(check.run, root) for check in ordered[place - 1].values()):
                place -= 1
        ordered.insert(place, batch)
    return ordered


def _needs_only_the_source(check: Check, root: Path) -> bool:
    tools = [tool_of(step) for step in each_step(steps_of(check.run, root))]
    return only_analyzes(check.run, root) and not any(tool and tool.follows_tests for tool in tools)
