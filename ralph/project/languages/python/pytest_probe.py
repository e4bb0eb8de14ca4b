"""Gets pytest to run every test and report on each, as JUnit XML, through PYTEST_ADDOPTS."""

import contextlib
import os
import posixpath
import re
import shlex
import threading
from collections.abc import Mapping
from pathlib import Path

from ralph.project.languages.python import failures, modules
from ralph.project.languages.support.junit import JunitFiles, JunitReader
from ralph.project.languages.support.reading import text_of
from ralph.project.languages.support.reports import Probe, ProbedRun, Report
from ralph.system import xml_outline

_CONFIG_FILES = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
# --junitxml=out.xml on a command line, or "--junit-xml", "out.xml" in a list
_JUNIT_OPTION = re.compile(r"""--junit-?xml["']?[=, ]+["']?([^\s"']+)""")
_XML_START = re.compile(rb"(?=<\?xml )")
# pytest expands variables in the report's path. This one is set only within a test, so it stays as it is
# for the check's own pytest, and a pytest that one of the tests starts writes elsewhere.
_OUTSIDE_A_TEST = "${PYTEST_CURRENT_TEST}"
_LONGEST_VARIABLE = 100_000
_PLUGIN = Path(__file__).with_name("pytest_plugin.py")
_COVERAGE_OPTION = re.compile(r"^[^#\n]*--cov\b", re.M)
_STOP_OPTION = re.compile(r"\s-[a-z]*x|--(maxfail|exitfirst|sw|stepwise)")


class PytestProbe(Probe):
    refusals = (
        "unrecognized arguments:",  # a pytest without its JUnit plugin
        "Error importing plugin",  # a command that sets its own PYTHONPATH
    )

    def __init__(self, run: ProbedRun) -> None:
        self._run = run
        self._reader = JunitReader(run.root, run.trace, [modules.locate], [failures.read_failure])
        self._pipes: dict[Path, _Pipe] = {}
        # pytest writes one report at most, so a project's own is read where it is.
        configured = _JUNIT_OPTION.findall("\n".join(text_of(run.root / name) for name in _CONFIG_FILES))
        self._own_files = JunitFiles([*configured, *self._reports_named_in_commands()], self._reader)
        self._runs = 0
        options = ["--continue-on-collection-errors", "--maxfail=0"]
        variables = {}
        settings = [text_of(run.root / name) for name in _CONFIG_FILES]
        if run.insists and _may_stop_early(run.trace.commands, settings):
            plugin = run.scratch / "plugin" / f"{run.scratch.name}.py"
            plugin.parent.mkdir()
            plugin.write_bytes(_PLUGIN.read_bytes())
            options.append(f"-p{plugin.stem}")
            variables["PYTHONPATH"] = str(plugin.parent)
        if run.wants_reports and not configured:
            options += self._ask_for_reports()
        options += self._narrowing(settings)
        self.variables: Mapping[str, str] = {"PYTEST_ADDOPTS": shlex.join(options), **variables}

    def reports(self, output: str) -> list[Report]:
        reports = self._own_files.reports(output)
        top = self._run.scratch / _OUTSIDE_A_TEST
        for path in sorted(top.glob("**/report.xml")):
            cwd = ("/" / path.parent.relative_to(top)).resolve()
            for document in _XML_START.split(self._written_to(path)):
                report = self._reader.read(document, cwd, output)
                if report is not None:
                    reports.append(report)
        self._runs = len(reports)
        return reports

    def ended(self) -> list[str]:
        return ["pytest"] * self._runs

    def _reports_named_in_commands(self) -> list[str]:
        trace = self._run.trace
        paths = []
        for path in _JUNIT_OPTION.findall("\n".join(trace.commands)):
            paths += [posixpath.join(folder, path) for folder in trace.folders]
        return paths

    def _ask_for_reports(self) -> list[str]:
        """Options for a report whose path tells where pytest ran.

        Where it is known to run, that path is a pipe, so that a second run does not overwrite the first.
        """
        run = self._run
        top = f"{run.scratch}/{_OUTSIDE_A_TEST}"
        for folder in run.trace.folders:
            path = Path(f"{top}{run.root / folder}/report.xml")
            self._pipes[path] = run.cleanup.enter_context(contextlib.closing(_Pipe(path)))
        return [f"--junitxml={top}${{PWD}}/report.xml", "-ojunit_family=xunit1"]

    def _narrowing(self, settings: list[str]) -> list[str]:
        """It is told what to leave out: a file that it was told to run, it would run against its settings."""
        run = self._run
        if not run.narrowing or not any(file.endswith(".py") for file in run.narrowing.files):
            return []  # left with nothing to run, pytest would fail, and stop what comes after it
        others = sorted(set(run.narrowing.known_files) - set(run.narrowing.files))
        options = [f"--ignore={run.root / file}" for file in others if file.endswith(".py")]
        if len("".join(options)) >= _LONGEST_VARIABLE:
            return []
        if any(_COVERAGE_OPTION.search(text) for text in (*run.trace.commands, *settings)):
            options += ["--no-cov", "-Wignore:Coverage disabled"]  # a part of the tests meets no threshold
        return options

    def _written_to(self, path: Path) -> bytes:
        if path in self._pipes:
            return self._pipes[path].finish()
        return xml_outline.of_file(path)


def _may_stop_early(commands: list[str], settings: list[str]) -> bool:
    """For a reason that PYTEST_ADDOPTS cannot override, as it comes before the command line."""
    if any("test" in command and _STOP_OPTION.search(command) for command in commands):
        return True
    return any("--sw" in text or "--stepwise" in text for text in settings)


class _Pipe:
    """A named pipe that collects what any number of writers, one after another, take for a file."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.mkfifo(path)
        reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self._writer = path.open("wb")  # while this is open, the reader sees no end
        os.set_blocking(reader, True)
        self._data = b""
        self._thread = threading.Thread(target=self._read, args=(reader,), daemon=True)
        self._thread.start()

    def finish(self) -> bytes:
        """Close the pipe, and return all that was written to it."""
        self.close()
        return self._data

    def close(self) -> None:
        self._writer.close()
        self._thread.join(10)

    def _read(self, reader: int) -> None:
        with os.fdopen(reader, "rb") as pipe:
            self._data = xml_outline.of_stream(pipe)
