"""Gets test runners to report on each test. It works through the environment, which any wrapper passes on."""

import contextlib
import glob
import json
import os
import re
import shlex
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from ralph.project.languages.part import text_of
from ralph.project.languages.shell import CommandTrace
from ralph.system import files
from ralph.verify.checks.test_reports import Report, Row, from_junit, relative

_NODE_PROBE = Path(__file__).with_name("probe.cjs")
_OWN_JUNIT = re.compile(r"""--junit-?xml["']?[=, ]+["']?([^\s"']+)""")
_PYTEST_CONFIGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_OUTSIDE_A_TEST = "${PYTEST_CURRENT_TEST}"
_LONGEST_VARIABLE = 100_000


class JunitFiles:
    """Reports that a command writes by itself. Those that it leaves as they were do not count."""

    def __init__(self, root: Path, patterns: list[str], reach: CommandTrace) -> None:
        self._root, self._patterns, self._reach = root, patterns, reach
        self._before = self._stamps()

    def reports(self, output: str) -> list[Report]:
        reports = []
        for path, stamp in sorted(self._stamps().items()):
            if stamp != self._before.get(path):
                folders = _bases(self._root, path.parent, output, self._reach)
                reports.append(from_junit(files.read(path) or b"", self._root, folders))
        return [report for report in reports if report is not None]

    def _stamps(self) -> dict[Path, tuple[int, int]]:
        paths = []
        for pattern in self._patterns:
            names = glob.glob(pattern, root_dir=self._root, recursive=True)  # noqa: PTH207  (may be absolute)
            paths += [self._root / name for name in (*names, pattern)]
        return {path: (path.stat().st_ctime_ns, path.stat().st_ino) for path in paths if path.is_file()}


class Probes(contextlib.ExitStack):
    """The probes for one run of a check. With `only`, runners leave out the other `known` test files."""

    def __init__(
        self, root: Path, reach: CommandTrace, only: Collection[str] | None, known: Collection[str]
    ) -> None:
        super().__init__()
        self._root, self._reach, self._only = root, reach, only
        self._skip = [] if only is None else sorted(set(known) - set(only) - {""})
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ralph-check-"))).resolve()
        self._pipes: dict[Path, _Pipe] = {}
        self._configured = _OWN_JUNIT.findall("\n".join(text_of(root / name) for name in _PYTEST_CONFIGS))
        named = _OWN_JUNIT.findall("\n".join(reach.commands))
        own = [f"{folder}/{path}" if path[0] != "/" else path for path in named for folder in reach.folders]
        self._own = JunitFiles(root, [*self._configured, *own], reach)

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        ours = {"PYTEST_ADDOPTS": self._pytest_options(), "NODE_OPTIONS": self._node_options()}
        return {name: f"{inherited.get(name, '')} {value}".strip() for name, value in ours.items()}

    def were_refused(self, output: str) -> bool:
        """As by a pytest without its JUnit plugin, or a Node that may not read the probe."""
        folder = re.escape(str(self._folder))
        refusal = rf"(unrecognized arguments:|Cannot find module|Failed to load|resource:).{{0,200}}{folder}"
        return bool(re.search(refusal, output))

    def reports(self, output: str) -> list[Report]:
        reports = [*self._own.reports(output), *self._pytest_reports(output), *self._node_reports()]
        return [report for report in reports if report is not None]

    def _pytest_options(self) -> str:
        options = ["--continue-on-collection-errors"]
        if not self._configured:
            # pytest expands these variables. So the path tells where it ran, and a pytest that one of the
            # tests starts writes elsewhere. Pipes keep a second run from overwriting the first one's report.
            options += [
                f"--junitxml={self._folder}/{_OUTSIDE_A_TEST}${{PWD}}/report.xml",
                "-ojunit_family=xunit1",
            ]
            for folder in self._reach.folders:
                path = self._folder / f"{_OUTSIDE_A_TEST}{self._root / folder}" / "report.xml"
                self._pipes[path] = self.enter_context(contextlib.closing(_Pipe(path)))
        ignored = [f"--ignore={self._root / file}" for file in self._skip if file.endswith(".py")]
        # Left with nothing to run, pytest would fail.
        if (
            any(file.endswith(".py") for file in self._only or ())
            and len("".join(ignored)) < _LONGEST_VARIABLE
        ):
            options += ignored
        return shlex.join(options)

    def _pytest_reports(self, output: str) -> Iterator[Report | None]:
        top = self._folder / _OUTSIDE_A_TEST
        for path in sorted(top.parent.glob(f"{_OUTSIDE_A_TEST}/**/report.xml")):
            data = self._pipes[path].finish() if path in self._pipes else path.read_bytes()
            cwd = ("/" / path.parent.relative_to(top)).resolve()
            for document in filter(None, re.split(rb"(?=<\?xml )", data)):
                yield from_junit(document, self._root, _bases(self._root, cwd, output, self._reach))

    def _node_options(self) -> str:
        probe = self._folder / _NODE_PROBE.name
        probe.write_bytes(_NODE_PROBE.read_bytes())
        preload = f"--require {json.dumps(str(probe), ensure_ascii=False)}"
        settings = {
            "preload": preload,
            "only": None if self._only is None else [str(self._root / file) for file in self._only],
            "skip": [str(self._root / file) for file in self._skip if not file.endswith(".py")],
        }
        (self._folder / "settings.json").write_text(json.dumps(settings))
        return preload

    def _node_reports(self) -> Iterator[Report]:
        for path in sorted(self._folder.glob("*.report")):
            with contextlib.suppress(ValueError):  # cut short by a kill
                rows = json.loads(path.read_bytes())
                yield [
                    Row(relative(Path(file), self._root), name.replace(f"{self._root}/", ""), outcome)
                    for file, name, outcome in rows
                ]


def _bases(root: Path, near: Path, output: str, reach: CommandTrace) -> Iterator[Path]:
    """Where a report's paths may start from. For pytest that is its rootdir, which the report leaves out."""
    yield from (folder for folder in (near, *near.parents) if folder.is_relative_to(root))
    yield from map(Path, re.findall(r"^rootdir: ([^,\n]+)", output, re.M))
    for word in dict.fromkeys(re.findall(r"[\w@./-]{1,200}", " ".join(reach.commands))):
        yield from (folder for folder in (root / word, *(root / word).parents) if root in folder.parents)
    yield from (root / folder for folder in sorted(reach.folders))
    for pattern in ("[!.]*/", "[!.]*/[!.]*/"):
        yield from sorted(root.glob(pattern))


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
        self.close()
        return self._data

    def close(self) -> None:
        self._writer.close()
        self._thread.join(10)

    def _read(self, reader: int) -> None:
        with os.fdopen(reader, "rb") as pipe:
            self._data = pipe.read()
