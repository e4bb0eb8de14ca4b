"""The measures. Each public method of `Benchmark` gives the rows of one target."""

import shlex
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from statistics import median

from . import apps, browser, peers, real_stories, size
from .project import RALPH, Project, Run, git_floor, run_ralph
from .results import Row

NAMES = (
    "stories",
    "floor",
    "peers",
    "suite",
    "scale",
    "parallel",
    "browser",
    "startup",
    "memory",
    "size",
    "growth",
)

# Each run of pytest adds a line, with the test files that it collected.
CONFTEST = """import pathlib
def pytest_collection_finish(session):
    with open(pathlib.Path.home() / "suites", "a") as log:
        print(*sorted({item.path.name for item in session.items}), file=log)
"""
ADD_TESTED_CODE = r"""name=story_${RALPH_STORY_ID#US-}
echo "$name = True" >> app.py
printf 'def test_%s():\n    assert app.%s\n' "$name" "$name" >> test_app.py"""


@dataclass
class Sizes:
    rounds: int = 3
    stories: int = 20
    real_stories: int = 10
    """Those of the row `stories`, which have real checks and a review."""
    many_files: int = 50_000
    long_prd: int = 1000
    agent_seconds: float = 3
    shrink: int = 1
    """Divides the sizes in the rows `size` and `growth`."""


QUICK = Sizes(rounds=1, stories=5, real_stories=2, many_files=1000, long_prd=30, agent_seconds=0.5, shrink=50)


def interleaved(rounds: int, *sides: Callable[[], list[float]]) -> list[float]:
    """Each side's median. They take turns, in an order that flips, so that drift falls on all alike."""
    samples: list[list[float]] = [[] for _ in sides]
    turns = list(zip(sides, samples, strict=True))
    for _ in range(rounds):
        for side, seconds in turns:
            seconds += side()
        turns.reverse()
    return [median(seconds) for seconds in samples]


def compared(ours: float, theirs: float) -> str:
    return f"{ours / theirs:.2f}x ({ours * 1000:.0f} ms / {theirs * 1000:.0f} ms)"


def at_most(limit: float, measure: str, ours: float, theirs: float) -> Row:
    return Row(measure, compared(ours, theirs), f"at most {limit}x", ours <= limit * theirs)


class Benchmark:
    def __init__(self, folder: Path, sizes: Sizes, only: str = "") -> None:
        self.folder, self.sizes, self.project = folder, sizes, Project(folder)
        self.only = only

    def stories(self) -> Iterator[Row]:
        for app in (apps.PYTHON, apps.TYPESCRIPT):
            if self.only.lower() in app.name.lower():
                yield real_stories.row(self.folder, app, self.sizes.real_stories)

    def floor(self) -> Iterator[Row]:
        yield self._floor(100, self.sizes.stories)
        yield self._floor(self.sizes.many_files, self.sizes.stories // 2)

    def peers(self) -> Iterator[Row]:
        project, stories = self.project, self.sizes.stories
        measures = [
            ("Story / ralph-tui, which commits", "under 1x"),
            ("Story / ralphy-cli, whose agent commits", "aim: under 1x"),
            ("Story / ralphy-cli, with no commits", "aim: under 1x"),
        ]
        if reason := peers.obstacle(project):
            yield from (Row(measure, f"not measured: {reason}", target) for measure, target in measures)
            return
        ours, *others = interleaved(
            self.sizes.rounds,
            lambda: run_ralph(project, stories, jail=peers.jail(project)).story_seconds,
            lambda: peers.run_ralph_tui(project, stories).story_seconds,
            lambda: peers.run_ralphy(project, stories, commit=True).story_seconds,
            lambda: peers.run_ralphy(project, stories, commit=False).story_seconds,
        )
        for (measure, target), theirs in zip(measures, others, strict=True):
            yield Row(measure, compared(ours, theirs), target, ours < theirs)
        ours, tui, ralphy = interleaved(
            self.sizes.rounds,
            lambda: [run_ralph(project, stories, jail=peers.jail(project)).seconds / stories],
            lambda: [peers.run_ralph_tui(project, stories).seconds / stories],
            lambda: [peers.run_ralphy(project, stories, commit=True).seconds / stories],
        )
        for peer, theirs in (("ralph-tui", tui), ("ralphy-cli", ralphy)):
            yield Row(f"Story / {peer}, start-up of {stories} stories included", compared(ours, theirs))

    def suite(self) -> Iterator[Row]:
        stories, log = self.sizes.stories, self.project.home / "suites"
        run_ralph(self.project, stories, check=f"echo run >> {shlex.quote(str(log))}")
        runs = len(log.read_text().splitlines())
        yield Row(
            f"Suite runs for {stories} stories", str(runs), f"at most {stories + 2}", runs <= stories + 2
        )

        test = "import app\ndef test_app():\n    assert app\n"
        files = {"app.py": "", "test_app.py": test, "test_other.py": test, "conftest.py": CONFTEST}
        check = shlex.join([sys.executable, "-m", "pytest", "-q"])
        run = run_ralph(self.project, 2, "--json", check=check, then=ADD_TESTED_CODE, files=files)
        crosses = sum('"stage_started"' in line and '"cross-run"' in line for line in run.output.splitlines())
        narrow = log.read_text().splitlines().count("test_app.py")
        yield Row(
            "Cross-runs of the affected file only", f"{narrow} of {crosses}", "all", narrow == crosses > 0
        )

    def scale(self) -> Iterator[Row]:
        long, short = self.sizes.long_prd, self.sizes.long_prd // 10
        ours, theirs = (median(seconds) for seconds in (self._long_run[0].story_seconds, self._long_run[1]))
        yield at_most(1.5, f"Story among {long:,} / among {short:,}", ours, theirs)

    def parallel(self) -> Iterator[Row]:
        def seconds(jobs: str) -> float:
            return run_ralph(
                self.project, 8, "--jobs", jobs, then=f"sleep {self.sizes.agent_seconds}"
            ).seconds

        before, serial, after = seconds("4"), seconds("1"), seconds("4")
        together = median([before, after])
        measure = f"8 stories of {self.sizes.agent_seconds} s: serial / --jobs 4"
        result = f"{serial / together:.2f}x ({serial:.1f} s / {together:.1f} s)"
        yield Row(measure, result, "at least 3.5x", serial >= 3.5 * together)

    def browser(self) -> Iterator[Row]:
        return browser.rows(self.project, self.sizes.rounds)

    def startup(self) -> Iterator[Row]:
        def seconds(*argv: str) -> list[float]:
            return [self.project.run(*argv).seconds]

        run_ralph(self.project, self.sizes.stories)  # gives the status a journal to read
        # The packages `rich` and `pydantic` load next to nothing until their main class is asked for.
        base = "import typer; from rich.console import Console"
        for command, names, imports in [
            ("--help", "Typer, Rich", base),
            ("status", "Typer, Rich, Pydantic", f"{base}; from pydantic import BaseModel"),
        ]:
            sides = partial(seconds, RALPH, command), partial(seconds, sys.executable, "-c", imports)
            ours, theirs = interleaved(5 * self.sizes.rounds, *sides)
            yield at_most(1.5, f"ralph {command} / importing {names}", ours, theirs)

    def memory(self) -> Iterator[Row]:
        peak = self._long_run[0].peak_bytes / 1e6
        yield Row(
            f"Peak memory over {self.sizes.long_prd:,} stories", f"{peak:.0f} MB", "under 150 MB", peak < 150
        )

    def size(self) -> Iterator[Row]:
        return size.memory(self.folder, self.sizes.shrink, self.only)

    def growth(self) -> Iterator[Row]:
        return size.growth(self.folder, self.sizes.shrink, self.only)

    def _floor(self, files: int, stories: int) -> Row:
        project = Project(self.folder, files)
        ours, theirs = interleaved(
            self.sizes.rounds,
            lambda: run_ralph(project, stories).story_seconds,
            lambda: git_floor(project, stories),
        )
        return at_most(4, f"Story / git's floor, {files:,} files", ours, theirs)

    @cached_property
    def _long_run(self) -> tuple[Run, list[float]]:
        """A run of the long PRD, and the stories' times in runs of a tenth of it, before and after."""
        long = self.sizes.long_prd
        before, run, after = (run_ralph(Project(self.folder), n) for n in (long // 10, long, long // 10))
        return run, before.story_seconds + after.story_seconds
